"""The physics' part of a snapshot: a back end's `Row`, and what a program keeps on the physics."""

from collections.abc import Iterable

from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.table import Table


def _not_state(physics: Physics) -> set[str]:
    return {"legacy_step", *vars(physics).keys() - physics.own_attributes().keys()}


def capture(physics: Physics, declared: Iterable[str] = ()) -> Table:
    """A record for each row, or for the one simulation. It has the `declared` model fields."""
    backend = physics.backend
    rows = backend.read_rows(backend.saved_fields(not physics.legacy_step), declared)
    attributes = encoding.capture(physics, _not_state(physics), physics, "physics")
    return rows.joined(attributes=attributes)


def restore(physics: Physics, records: Table) -> None:
    """The reverse of `capture`."""
    if (attributes := records.part("attributes")[0]) is not None:
        decoding.restore(physics, attributes, _not_state(physics), physics, "physics")
    physics.backend.write_rows(records)
