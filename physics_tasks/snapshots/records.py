"""What a snapshot holds of one environment, in one form for a single one and for a batch's row.

A record has "physics", "task" and "step_count". Of the task, "random", "seed", "variables" and
"ranges" are what this package keeps, and "attributes" is all else, by the names that it has.
"""

from collections.abc import Sequence

from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import physics_records
from physics_tasks.snapshots.decoding import Decoder
from physics_tasks.snapshots.encoding import STREAM, Encoder
from physics_tasks.table import Columns, Table
from physics_tasks.task import randomization, state
from physics_tasks.task.row_streams import RowStreams
from physics_tasks.task.state import State
from physics_tasks.task.task import OWN_ATTRIBUTES, Task, set_stream

_VARIABLES = "self.episode"


def _declared(task: Task) -> tuple[State, set[str]]:
    """Its variables, and the attributes to leave out. A task may have an `episode` of its own."""
    if isinstance(task.episode, State):
        return task.episode, set(OWN_ATTRIBUTES)
    return State(), set(OWN_ATTRIBUTES) - {"episode"}


def capture(task: Task, physics: Physics, seeds: Sequence[int | None], steps: list[int]) -> Table:
    """A record for each row, or for the one environment."""
    encoder, (variables, own) = Encoder(task, "self", physics), _declared(task)
    count = len(seeds)
    if isinstance(random := task.random, RowStreams):
        streams: object = random.get_states()
    else:
        streams = encoder.encode(random, STREAM)
    encoder.declare(variables, _VARIABLES)
    parts = {"random": streams, "seed": Table.of(list(seeds)), "variables": state.save(variables)}
    parts |= {"ranges": dict(task.varied_ranges), "attributes": encoder.capture(own)}
    rows = physics_records.capture(physics, task.edited_fields())
    return Columns(
        {"physics": rows, "task": Columns(parts, count), "step_count": Table.of(steps)}, count
    )


def check(task: Task, records: Table) -> None:
    """Raises if restoring would switch off some of what `pt.randomize` was asked for."""
    randomization.require_kept(task.varied_ranges, records.part("task").part("ranges")[0])


def restore(task: Task, physics: Physics, records: Table) -> None:
    """The reverse of `capture`."""
    tasks, (variables, own) = records.part("task"), _declared(task)
    decoder = Decoder(task, "self", physics, (first := tasks[0])["attributes"])
    if isinstance(random := task.random, RowStreams):
        random.set_states(tasks.part("random"))
    elif first["random"] is not None:
        set_stream(task, decoder.decode(first["random"], random, STREAM), first["seed"])
    state.load(variables, tasks.part("variables"))
    decoder.declare(variables, _VARIABLES)
    if first["ranges"]:
        randomization.set_ranges(task, dict(first["ranges"]))
    decoder.restore(own)
    physics_records.restore(physics, records.part("physics"))
