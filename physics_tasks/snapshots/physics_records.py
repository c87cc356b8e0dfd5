"""The physics' part of a snapshot, in one form for a single environment and a batch's row.

"state" holds the integration state by component, "derived" what the state does not determine,
"attributes" what a program keeps on the physics, and "model" the fields that differ from the model
as it was loaded. A record is "stale" if those may lack what follows from them.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from mujoco import batch

from physics_tasks.errors import ImpossibleEditError
from physics_tasks.models import layout
from physics_tasks.models.edits.upkeep import Upkeep
from physics_tasks.physics.batched import BatchSimulation
from physics_tasks.physics.data import force_fields
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots import decoding, encoding
from physics_tasks.snapshots.snapshot import Record

_STATE_FIELDS = frozenset(
    [
        "qpos",
        "qvel",
        "act",
        "history",
        "qacc_warmstart",
        "ctrl",
        "qfrc_applied",
        "xfrc_applied",
        "eq_active",
        "mocap_pos",
        "mocap_quat",
        "userdata",
        "plugin_state",
        "plastic",
    ]
)


def derived_fields(physics: Physics) -> Sequence[str]:
    """The data fields to save. Without `legacy_step` all of them lag the state."""
    left_out = physics.simulation.on_demand.left_out()  # Those follow from the state.
    if physics.legacy_step:
        return [name for name in force_fields(physics.model.ptr) if name not in left_out]
    arrays = batch.DATA_FIELDS & layout.arrays_of_reals("mjData")
    return sorted(arrays - _STATE_FIELDS - left_out)


def _split(physics: Physics, state: np.ndarray) -> dict[str, np.ndarray]:
    return {name: state[part] for name, part in physics.simulation.components.items()}


def _not_state(physics: Physics) -> set[str]:
    return {"legacy_step", *vars(physics).keys() - physics.own_attributes().keys()}


def _capture_attributes(physics: Physics) -> Record:
    return encoding.capture(physics, _not_state(physics), physics, "physics")


def _restore_attributes(physics: Physics, record: Record) -> None:
    if "attributes" in record:
        decoding.restore(physics, record["attributes"], _not_state(physics), physics, "physics")


def capture(physics: Physics, declared: Iterable[str]) -> Record:
    """The record of a single physics."""
    simulation = physics.single("a snapshot")
    simulation.follow_edits()
    views = simulation.upkeep.views
    return {
        "state": _split(physics, simulation.read_state()),
        "derived": {name: getattr(physics.data, name).copy() for name in derived_fields(physics)},
        "attributes": _capture_attributes(physics),
        "model": {n: views[n].copy() for n in sorted({*physics.baseline.edited(views), *declared})},
    }


def _restore_model(upkeep: Upkeep, record: Record, names: Iterable[str]) -> None:
    """Sets the fields of a record, and the others among `names` to their loaded values."""
    for name in names:
        upkeep.views.write(name, upkeep.baseline.values[name])
    upkeep.accept()
    for name, value in record["model"].items():
        upkeep.watch_asset(name)
        upkeep.views.write(name, value)
    if record.get("stale"):
        try:
            upkeep.refresh(checked=False)
        except ImpossibleEditError:  # It opens all the same, as it was saved.
            _restore_model(upkeep, {"model": record["model"]}, ())
    upkeep.accept()


def restore(physics: Physics, record: Record) -> None:
    """Puts a record into a single physics."""
    simulation = physics.single("a snapshot")
    _restore_attributes(physics, record)
    _restore_model(simulation.upkeep, record, physics.baseline.edited(simulation.upkeep.views))
    simulation.clear(-1)
    state = simulation.read_state()
    for name, value in record["state"].items():
        state[simulation.components[name]] = value
    simulation.write_state(state)
    with physics.suppress_physics_errors():
        simulation.forward()
    for name in record["derived"].keys() - simulation.on_demand.left_out():
        getattr(physics.data, name)[...] = record["derived"][name]


def capture_rows(physics: Physics, simulation: BatchSimulation) -> list[Record]:
    """A record for each row of a batch."""
    simulation.follow_edits()
    states, views = simulation.read_state(), simulation.rows.shared
    derived = {name: getattr(physics.data, name).copy() for name in derived_fields(physics)}
    shared = {name: views[name].copy() for name in physics.baseline.edited(views)}
    own = {name: values.copy() for name, values in simulation.rows.values.items()}
    attributes = _capture_attributes(physics)
    return [
        {
            "state": _split(physics, state),
            "derived": {name: values[row] for name, values in derived.items()},
            "attributes": attributes,
            "model": shared | {name: values[row, ...] for name, values in own.items()},
        }
        for row, state in enumerate(states)
    ]


def _refreshed(simulation: BatchSimulation, record: Record) -> Record:
    """A stale record, with all that follows from its edits."""
    upkeep = simulation.rows.scratch.upkeep
    small = {name: value for name, value in record["model"].items() if not name.startswith("tex_")}
    loaded = [name for name in upkeep.baseline.values if not name.startswith("tex_")]
    before = {name: upkeep.views[name].copy() for name in loaded}
    _restore_model(upkeep, {"model": small, "stale": True}, loaded)
    followed = {name: upkeep.views[name].copy() for name in upkeep.followed}
    _restore_model(upkeep, {"model": before}, ())
    return record | {"model": record["model"] | followed}


def restore_rows(physics: Physics, simulation: BatchSimulation, records: list[Record]) -> None:
    """Puts a record into each row of a batch."""
    if records[0].get("stale"):
        distinct = {id(record): record for record in records}
        refreshed = {key: _refreshed(simulation, record) for key, record in distinct.items()}
        records = [refreshed[id(record)] for record in records]
    _restore_attributes(physics, records[0])
    rows, loaded = simulation.rows, physics.baseline.values
    edited = {name for record in records for name in record["model"]}
    for name in sorted(edited.union(physics.baseline.edited(rows.shared), rows.values)):
        shared = rows.shared[name]
        values = [record["model"].get(name, loaded.get(name, shared)) for record in records]
        if name in rows.values or any(not np.array_equal(v, shared) for v in values):
            rows.make_room(name)
            for row, value in enumerate(values):
                rows.store(row, name, value)
    simulation.clear(-1)
    for name in records[0]["state"]:
        states = [record["state"][name] for record in records]
        simulation.engine.state[:, simulation.components[name]] = states
    simulation.forward()
    for name in simulation.outputs.keys() & records[0]["derived"].keys():
        simulation.outputs[name][...] = [record["derived"][name] for record in records]
