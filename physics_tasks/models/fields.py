"""Reads, writes and watches the model fields that a program may edit.

A field is named as in `MjModel` ("body_mass"), and an option as "opt.gravity".
"""

import functools
import operator
from collections.abc import Iterable, Mapping

import mujoco
import numpy as np
from mujoco import batch

from physics_tasks.errors import unknown
from physics_tasks.models import layout

# Meshes and textures are too large to compare, so they count as edited only where a task says so.
WATCHED = tuple(sorted(batch.MODEL_FIELDS | {"hfield_data", "hfield_size"}))

_OPTION = "opt."
# MuJoCo skips these fields unless their flag is set, and the rows of a batch share the flags.
_FLAGS = {
    "body_gravcomp": "flg_gravcomp",
    "geom_surfacevel": "flg_surfacevel",
    "geom_adhesion": "flg_adhesion",
    "pair_adhesion": "flg_adhesion",
}


def check_name(name: str) -> None:
    """Raises `ValueError` unless `name` is an array of a model, or an option."""
    arrays = layout.array_extents("mjModel")
    if name not in arrays and name not in WATCHED:
        raise ValueError(unknown("model field", name, [*WATCHED, *arrays]))


def read(model: mujoco.MjModel, name: str) -> np.ndarray:
    """The field's value: a live view, except for an option that is a single number."""
    if name.startswith(_OPTION):
        return np.asarray(getattr(model.opt, name.removeprefix(_OPTION)))
    if name == "bvh_aabb":  # As in a Batch: the bodies' volumes, without the meshes' after them.
        return model.bvh_aabb[: max(0, (model.body_bvhadr + model.body_bvhnum).max())]
    return getattr(model, name)


def write(model: mujoco.MjModel, name: str, value: np.ndarray) -> None:
    """Sets the field."""
    current = read(model, name)
    if current.ndim:
        current[...] = value
    else:
        setattr(model.opt, name.removeprefix(_OPTION), np.asarray(value, current.dtype).item())


def enable(model: mujoco.MjModel, names: Iterable[str]) -> None:
    """Sees that edits to these fields take effect, even if they were all zero when compiled."""
    for name in _FLAGS.keys() & set(names):
        setattr(model, _FLAGS[name], 1)


class Watch:
    """Tells within microseconds whether any of a model's fields changed since it was made."""

    def __init__(self, model: mujoco.MjModel, names: Iterable[str]) -> None:
        self._model = model
        live = {name: value for name in names if (value := read(model, name)).size}
        self._views = [value for value in live.values() if value.ndim]
        numbers = [name for name, value in live.items() if not value.ndim]
        self._numbers = operator.attrgetter("nq", *numbers)
        self._values = {name: value.copy() for name, value in live.items()}
        self._summary = self._summarise()

    def _summarise(self) -> object:
        return b"".join(self._views), self._numbers(self._model)  # type: ignore[arg-type]

    def changed(self) -> list[str]:
        """The names of the fields that differ now."""
        if self._summarise() == self._summary:
            return []
        return _differing(self._model, self._values)


def _differing(model: mujoco.MjModel, values: Mapping[str, np.ndarray]) -> list[str]:
    return [name for name, old in values.items() if read(model, name).tobytes() != old.tobytes()]


class Baseline:
    """A model's fields as they were loaded, which later edits are measured from."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.values = {name: v.copy() for name in WATCHED if (v := read(model, name)).size}

    def edited(self, model: mujoco.MjModel) -> list[str]:
        """The names of the fields in which `model` now differs."""
        return _differing(model, self.values)

    @functools.cached_property
    def checksums(self) -> dict[str, float]:
        """One number a field, which rounding on another processor moves only in its last digits."""
        return {name: _checksum(value) for name, value in self.values.items()}


def _checksum(value: np.ndarray) -> float:
    flat = np.arcsinh(np.nan_to_num(value.astype(float).ravel()))
    return float(flat @ (2 + np.sin(np.arange(flat.size))))
