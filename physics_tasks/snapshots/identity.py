"""Tells whether a snapshot belongs to an environment's model and task."""

import dataclasses
import hashlib
import math

import mujoco

from physics_tasks.backends.data_fields import lives_outside_state
from physics_tasks.physics import axes
from physics_tasks.physics.physics import Physics
from physics_tasks.snapshots.leaves import Record
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.task.task import Task

_SIZES = ("nq", "nv", "na", "nu", "nbody", "ngeom", "nsite", "nmocap", "nsensordata", "nhfielddata")
_NAMED = ("nbody", "njnt", "ngeom", "nsite", "nactuator")
# Stored snapshots may be of a scene whose keyframes did not follow their entities.
_PLACED = ("key_qpos", "key_qvel", "key_mpos", "key_mquat")


def task_settings(task: Task) -> Record:
    """The numbers and strings that a dataclass task was built with."""
    if not dataclasses.is_dataclass(task):
        return {}
    values = {f.name: getattr(task, f.name) for f in dataclasses.fields(task) if f.init}
    plain = (bool, int, float, str)
    return {k: v for k, v in values.items() if type(v) in plain and k not in ("random", "seed")}


def identify(physics: Physics, task: Task, settings: Record) -> Record:
    """What a snapshot records of its origin."""
    model = physics.model.ptr
    if lives_outside_state(model):
        raise NotImplementedError(
            "a model with sleep or IPC enabled keeps state that MuJoCo cannot export, so it has "
            "no snapshots: use copy.deepcopy or pickle"
        )
    names = "\n".join("\t".join(axes.element_names(model, size)) for size in _NAMED)
    return {
        "model": physics.model.name,
        "sizes": {size: getattr(model, size) for size in _SIZES},
        "names": hashlib.sha256(names.encode()).hexdigest(),
        "mujoco": mujoco.__version__,
        "checksums": physics.baseline.checksums,
        "task": type(task).__name__,
        "settings": settings,
    }


def fitted(snapshot: Snapshot, own: Record) -> Snapshot:
    """The snapshot to restore where the identity is `own`, or else a `ValueError`."""
    saved, width = snapshot.identity, own["sizes"]["nsensordata"]
    if saved.get("may_lack_sensors") and saved["sizes"]["nsensordata"] < width:
        snapshot = _without_sensors(snapshot)
    _check(snapshot.identity, own)
    return snapshot


def _without_sensors(snapshot: Snapshot) -> Snapshot:
    """Leaves out what it says of sensors. Restoring then computes their readings."""

    def without(record: Record, part: str, *prefixes: str) -> Record:
        return record | {
            part: {k: v for k, v in record[part].items() if not k.startswith(prefixes)}
        }

    saved = without(snapshot.identity, "sizes", "nsensordata")
    saved = without(saved, "checksums", "sensor_", "name")  # Later names move in their table.
    rows = [r | {"physics": without(r["physics"], "derived", "sensordata")} for r in snapshot.rows]
    return dataclasses.replace(snapshot, identity=saved, rows=rows)


def _check(saved: Record, own: Record) -> None:
    if saved == own:
        return
    if difference := _model_difference(saved, own):
        raise ValueError(f"the snapshot is from another model, {saved['model']!r}: {difference}")
    if saved["task"] != own["task"]:
        raise ValueError(f"the snapshot is from another task: {saved['task']}, not {own['task']}")
    for name, value in saved["settings"].items():
        if (mine := own["settings"].get(name, value)) != value:
            raise ValueError(f"the snapshot is from another task: {name} is {value}, not {mine}")


def _model_difference(saved: Record, own: Record) -> str | None:
    for size, value in saved["sizes"].items():
        if own["sizes"][size] != value:
            return f"its {size} is {value}, and this model's is {own['sizes'][size]}"
    if saved["names"] != own["names"]:
        return "its elements have other names"
    # Another release of MuJoCo may compile the same file to other numbers.
    if saved["mujoco"] == own["mujoco"]:
        differing = [
            field
            for field, value in saved["checksums"].items()
            if field not in _PLACED
            and not math.isclose(value, own["checksums"].get(field, 0), rel_tol=1e-9, abs_tol=1e-9)
        ]
        if differing:
            return f"it differs in {', '.join(differing)}"
    return None
