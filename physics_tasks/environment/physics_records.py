"""The physics' part of a snapshot, in one form for a single environment and a batch's row.

"state" holds the integration state by component, "derived" what the state does not determine,
and "model" the fields that differ from the model as it was loaded.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from mujoco import batch

from physics_tasks.environment.snapshot import Record
from physics_tasks.models import fields, layout
from physics_tasks.physics.batched import BatchSimulation
from physics_tasks.physics.data import force_fields
from physics_tasks.physics.physics import Physics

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
        "mocap_pos",
        "mocap_quat",
        "userdata",
        "plugin_state",
        "plastic",
    ]
)


def derived_fields(physics: Physics) -> Sequence[str]:
    """The data fields to save. Without `legacy_step` all of them lag the state."""
    model = physics.model.ptr
    if physics.legacy_step:
        return force_fields(model)
    arrays = batch.DATA_FIELDS.intersection(layout.array_extents("mjData")) - _STATE_FIELDS
    return [name for name in sorted(arrays) if getattr(physics.data, name).dtype.kind == "f"]


def _edits(physics: Physics, declared: Iterable[str]) -> dict[str, np.ndarray]:
    model = physics.model.ptr
    names = {*physics.baseline.edited(model), *declared}
    return {name: fields.read(model, name).copy() for name in sorted(names)}


def _split(physics: Physics, state: np.ndarray) -> dict[str, np.ndarray]:
    return {name: state[part] for name, part in physics.simulation.components.items()}


def capture(physics: Physics, declared: Iterable[str]) -> Record:
    """The record of a single physics."""
    return {
        "state": _split(physics, physics.simulation.read_state()),
        "derived": {name: getattr(physics.data, name).copy() for name in derived_fields(physics)},
        "model": _edits(physics, declared),
    }


def restore(physics: Physics, record: Record) -> None:
    """Puts a record into a single physics."""
    model, simulation = physics.model.ptr, physics.simulation
    for name in physics.baseline.edited(model):
        fields.write(model, name, physics.baseline.values[name])
    for name, value in record["model"].items():
        fields.write(model, name, value)
    fields.enable(model, record["model"])
    simulation.clear(-1)
    state = simulation.read_state()
    for name, value in record["state"].items():
        state[simulation.components[name]] = value
    simulation.write_state(state)
    with physics.suppress_physics_errors():
        simulation.forward()
    for name, value in record["derived"].items():
        getattr(physics.data, name)[...] = value


def capture_rows(physics: Physics, simulation: BatchSimulation) -> list[Record]:
    """A record for each row of a batch."""
    states = simulation.read_state()
    derived = {name: simulation.outputs[name].copy() for name in derived_fields(physics)}
    shared = _edits(physics, ())
    own = {name: values.copy() for name, values in simulation.rows.values.items()}
    return [
        {
            "state": _split(physics, state),
            "derived": {name: values[row] for name, values in derived.items()},
            "model": shared | {name: values[row, ...] for name, values in own.items()},
        }
        for row, state in enumerate(states)
    ]


def restore_rows(physics: Physics, simulation: BatchSimulation, records: list[Record]) -> None:
    """Puts a record into each row of a batch."""
    model, loaded = simulation.compiled, physics.baseline.values
    edited = {name for record in records for name in record["model"]}
    for name in sorted(edited.union(physics.baseline.edited(model), simulation.rows.values)):
        shared = fields.read(model, name)
        values = [record["model"].get(name, loaded.get(name, shared)) for record in records]
        if name in simulation.rows.values or any(not np.array_equal(v, shared) for v in values):
            simulation.expand(name)
            for row, value in enumerate(values):
                simulation.rows.store(row, name, value)
    simulation.clear(-1)
    for name in records[0]["state"]:
        states = [record["state"][name] for record in records]
        simulation.engine.state[:, simulation.components[name]] = states
    simulation.forward()
    for name in simulation.outputs.keys() & records[0]["derived"].keys():
        simulation.outputs[name][...] = [record["derived"][name] for record in records]
