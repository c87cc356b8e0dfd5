"""What a snapshot holds of one environment, in one form for a single one and for a batch's row.

A record has "physics", "task" and "step_count". Of the task, "random", "seed", "variables" and
"ranges" are what this package keeps, and "attributes" is all else, by the names that it has.
"""

from collections.abc import Sequence

from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import physics_records
from physics_tasks.snapshots.decoding import Decoder
from physics_tasks.snapshots.encoding import STREAM, Encoder
from physics_tasks.snapshots.leaves import Record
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


def capture(
    task: Task, physics: Physics, seeds: Sequence[int | None], steps: Sequence[int]
) -> list[Record]:
    """A record for each row, or for the one environment."""
    encoder, (variables, own) = Encoder(task, "self", physics), _declared(task)
    if isinstance(random := task.random, RowStreams):
        streams = [{"kind": "RandomState", "state": random.get_row(i)} for i in range(len(seeds))]
    else:
        streams = [encoder.encode(random, STREAM)]
    encoder.declare(variables, _VARIABLES)
    shared = {"ranges": dict(task.varied_ranges), "attributes": encoder.capture(own)}
    tasks = [
        {"random": stream, "seed": seed, "variables": row, **shared}
        for stream, seed, row in zip(streams, seeds, state.save(variables), strict=True)
    ]
    parts = zip(physics_records.capture(physics, task.edited_fields()), tasks, steps, strict=True)
    return [{"physics": p, "task": task, "step_count": count} for p, task, count in parts]


def check(task: Task, records: Sequence[Record]) -> None:
    """Raises if restoring would switch off some of what `pt.randomize` was asked for."""
    randomization.require_kept(task.varied_ranges, records[0]["task"]["ranges"])


def restore(task: Task, physics: Physics, records: Sequence[Record]) -> None:
    """The reverse of `capture`."""
    first, (variables, own) = records[0]["task"], _declared(task)
    decoder = Decoder(task, "self", physics, first["attributes"])
    if isinstance(random := task.random, RowStreams):
        for row, record in enumerate(records):
            random.set_row(row, record["task"]["random"]["state"])
    elif first["random"] is not None:
        set_stream(task, decoder.decode(first["random"], random, STREAM), first["seed"])
    state.load(variables, [record["task"]["variables"] for record in records])
    decoder.declare(variables, _VARIABLES)
    if first["ranges"]:
        randomization.set_ranges(task, dict(first["ranges"]))
    decoder.restore(own)
    physics_records.restore(physics, [record["physics"] for record in records])
