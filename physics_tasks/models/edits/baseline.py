"""A model as it was loaded, which later edits are measured from."""

import copy
from typing import Self

import mujoco
import numpy as np

from physics_tasks.caching import cached_property
from physics_tasks.models import fields
from physics_tasks.models.edits import conventions, markers
from physics_tasks.models.edits.conventions import Convention

Elements = dict[str, np.ndarray]  # For each field that was written, a mask of its elements.


class Baseline:
    """What a model held when it was loaded. Copies of a physics share one.

    Attributes:
        values: The small fields, the height fields, and each other asset that a program has read.
        of_source: The conventions that its file or spec asked for.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self.values: dict[str, np.ndarray] = {}
        for name in sorted(fields.small() | {"hfield_data"}):
            self.remember(model, name)
        self.of_source = conventions.OF_SOURCE.get(model, [])
        self._of_model: list[Convention] | None = None
        self._markers: Elements | None = None

    def remember(self, model: mujoco.MjModel, name: str) -> None:
        """Keeps a field's value, unless it has one. Call it before the field can be written."""
        if name not in self.values and (value := fields.read(model, name)).size:
            self.values[name] = value.copy()

    def conventions_after(self, model: mujoco.MjModel, edited: Elements) -> list[Convention]:
        """The conventions that some writes reach, each after those that it needs."""
        if self._of_model is None:
            self._of_model = list(conventions.of_model(model, self.values))
        reached, found = dict(edited), []
        for convention in self._of_model + self.of_source if edited else ():
            if any(
                reached[name][convention.sources].any()
                for name in convention.inputs & reached.keys()
            ):
                reached[convention.field] = np.ones(len(self.values[convention.field]), bool)
                found.append(convention)
        return found

    def split_markers(self, model: mujoco.MjModel, edited: Elements) -> tuple[list[str], Elements]:
        """The fields in which some writes only move markers, and the other writes."""
        if self._markers is None:
            self._markers = markers.find(model)
        known = self._markers
        moved = [name for name in edited if name in known and known[name][edited[name]].all()]
        return moved, {name: elements for name, elements in edited.items() if name not in moved}

    def edited(self, views: fields.Views) -> list[str]:
        """The names of the fields in which a model now differs."""
        return [n for n, old in self.values.items() if views[n].tobytes() != old.tobytes()]

    def detached(self) -> Self:
        """A copy for a variant of the model, whose assets may be other ones."""
        other = copy.copy(self)
        other.values = dict(self.values)
        return other

    @cached_property
    def checksums(self) -> dict[str, float]:
        """One number a field, which rounding on another processor moves only in its last digits."""
        return {n: _checksum(value) for n, value in self.values.items() if _identifies(n)}


def _identifies(name: str) -> bool:
    is_physical = not (fields.is_asset(name) or name.startswith(("vis.", "stat.")))
    return is_physical or name in ("hfield_data", "hfield_size")


def _checksum(value: np.ndarray) -> float:
    flat = np.arcsinh(np.nan_to_num(value.astype(float).ravel()))
    return float(flat @ (2 + np.sin(np.arange(flat.size))))
