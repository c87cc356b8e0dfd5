"""`Snapshot`: everything that the future of an environment or a batch depends on."""

import dataclasses
from collections.abc import Sequence
from typing import Self

from physics_tasks.models.files import FilePath
from physics_tasks.snapshots import snapshot_file
from physics_tasks.snapshots.leaves import Record
from physics_tasks.table import Repeated, Table


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """What `env.snapshot()` returns and `env.restore()` takes. Use it any number of times.

    Attributes:
        identity: Tells the model and task that it fits.
        rows: A record for each environment, with its wrappers' state under "wrappers".
        batched: Whether it came from a batch.
        shared: The state of other people's wrappers around a batch, which has no rows.
    """

    identity: Record
    rows: Sequence[Record]
    batched: bool = False
    shared: list[Record] = dataclasses.field(default_factory=list)

    def row(self, index: int) -> Self:
        """One environment of a batch's snapshot, for a single environment to restore."""
        record = self.rows[index]
        identity = record.get("identity", self.identity)  # Rows may have models of their own.
        return dataclasses.replace(self, identity=identity, rows=[record], batched=False)

    def rows_for(self, num_envs: int | None) -> Table:
        """A record for each row of a batch, or with None for a single environment."""
        if not self.batched:
            return Repeated(self.rows[0], num_envs or 1)
        if num_envs != len(self.rows):
            target = f"a batch of {num_envs}" if num_envs else "one environment"
            raise ValueError(
                f"the snapshot is of a batch of {len(self.rows)}, and this is {target}: "
                "snapshot.row(i) gives one row"
            )
        return Table.of(self.rows)

    def save(self, path: FilePath) -> None:
        """Writes it to a file. If that fails, any old file stays as it was."""
        snapshot_file.write(path, vars(self) | {"rows": list(self.rows)})

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads a file. It runs no code from it, and refuses a damaged one with `ValueError`."""
        return cls(**snapshot_file.read(path))

    def __repr__(self) -> str:
        size = f"a batch of {len(self.rows)}" if self.batched else "one environment"
        return f"<Snapshot of {size}: {self.identity['task']} on {self.identity['model']!r}>"


def check_type(snapshot: object) -> None:
    """Raises `TypeError` unless it is a snapshot."""
    if not isinstance(snapshot, Snapshot):
        raise TypeError(
            f"restore takes a Snapshot, not a {type(snapshot).__name__}: see env.snapshot() and "
            "Snapshot.load(path)"
        )
