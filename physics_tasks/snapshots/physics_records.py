"""The physics' part of a snapshot: a back end's `Row`, and what a program keeps on the physics."""

from collections.abc import Iterable, Sequence
from typing import cast

from physics_tasks.backends.base import Row
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.snapshots.leaves import Record


def _not_state(physics: Physics) -> set[str]:
    return {"legacy_step", *vars(physics).keys() - physics.own_attributes().keys()}


def capture(physics: Physics, declared: Iterable[str] = ()) -> list[Record]:
    """A record for each row, or for the one simulation. It has the `declared` model fields."""
    backend = physics.backend
    rows = backend.read_rows(backend.saved_fields(not physics.legacy_step), declared)
    attributes = encoding.capture(physics, _not_state(physics), physics, "physics")
    return [{**row, "attributes": attributes} for row in rows]


def restore(physics: Physics, records: Sequence[Record]) -> None:
    """The reverse of `capture`."""
    if "attributes" in records[0]:
        decoding.restore(physics, records[0]["attributes"], _not_state(physics), physics, "physics")
    physics.backend.write_rows(cast(Sequence[Row], records))
