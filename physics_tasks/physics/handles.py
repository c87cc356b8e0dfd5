"""The parts of a physics that a program may keep hold of, such as a view of `data.qpos`.

A copy or a snapshot of the holder must lead to the same part of its own physics.
"""

import dataclasses
import functools
import operator
import re
from typing import TYPE_CHECKING, TypeVar

import mujoco
import numpy as np

from physics_tasks import copies, objects
from physics_tasks.arrays import Array
from physics_tasks.backends.data_fields import FIXED_SIZE
from physics_tasks.backends.single import SingleBackend
from physics_tasks.models import fields, layout
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.named import FieldIndexer

if TYPE_CHECKING:
    from physics_tasks.physics.physics import Physics

T = TypeVar("T")

_PATH = re.compile(r"((named|model|data)(\.[a-zA-Z]\w*)*)?")
_PARTS = ("model", "data", "named", "named.model", "named.data", "model.opt", "model.ptr")


@dataclasses.dataclass(frozen=True)
class Place(objects.Handle):
    """The attributes that lead from a physics to a part and, for a view, where it lies in that."""

    path: str
    offset: int | None = None
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()

    def find(self, physics: "Physics") -> object:
        """The part in this physics."""
        if not _PATH.fullmatch(self.path):  # It may come from a file.
            raise ValueError(f"{self.path!r} is no part of a physics")
        part: Array = operator.attrgetter(self.path)(physics) if self.path else physics
        if self.offset is None:
            return part
        return np.ndarray(tuple(self.shape), part.dtype, part, self.offset, tuple(self.strides))


def views_mujoco(array: np.ndarray) -> bool:
    """Whether an array's memory is that of some model or data."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return type(array.base).__name__ == "PyCapsule"


def locate(physics: "Physics", value: object) -> Place | None:
    """Where in one simulation's physics an object lies, if it does."""
    backend = physics.backend
    if not isinstance(backend, SingleBackend):
        return None
    if isinstance(value, FieldIndexer):
        whole = locate(physics, value.view())
        return whole and Place(f"named.{whole.path}")
    if isinstance(value, np.ndarray) and value.size and views_mujoco(value):
        start = objects.address(value)
        for path, first, size in _arrays(physics.model, backend.raw):
            if first <= start < first + size:
                return Place(path, start - first, value.shape, value.strides)
    if value is physics:
        return Place("")
    if value is backend.raw:
        return Place("data.ptr")
    paths = _PARTS if objects.is_handle(value) else ()
    return next((Place(p) for p in paths if operator.attrgetter(p)(physics) is value), None)


@per_model
def _arrays(model: Model, data: mujoco.MjData) -> list[tuple[str, int, int]]:
    """The path, address and size of each array that stays where it is."""
    named = {f"model.{n}": fields.read(model.ptr, n) for n in layout.array_extents("mjModel")}
    named |= {f"model.{name}": fields.read(model.ptr, name) for name in fields.settings()}
    named |= {f"data.{name}": getattr(data, name) for name in FIXED_SIZE}
    arrays = {path: value for path, value in named.items() if isinstance(value, np.ndarray)}
    return [(path, objects.address(array), array.nbytes) for path, array in arrays.items()]


def held(physics: "Physics", holder: object) -> dict[str, Place]:
    """The parts of a physics that an object holds, by the paths to them."""
    found = objects.walk(holder, "", {})
    return {path: place for path, part in found if (place := locate(physics, part))}


def detached(physics: "Physics", holder: T, *kept: object) -> T:
    """`holder`, or a copy in which the parts of this physics are `Place`s. `kept` is not copied."""
    if not held(physics, holder):
        return holder
    memo = {id(part): part for part in kept}
    return copies.deep_copy(holder, memo, functools.partial(locate, physics))


def attached(physics: "Physics", holder: T, *kept: object) -> T:
    """The reverse of `detached`, for this physics."""
    if not any(isinstance(part, Place) for _, part in objects.walk(holder, "", {})):
        return holder
    memo = {id(part): part for part in kept}
    return copies.deep_copy(
        holder, memo, lambda part: part.find(physics) if isinstance(part, Place) else None
    )


def moved(source: "Physics", target: "Physics", holder: T, memo: dict[int, object]) -> T:
    """A deep copy that holds the parts of `target` where `holder` holds those of `source`."""
    return copies.deep_copy(
        holder, memo, lambda part: place.find(target) if (place := locate(source, part)) else None
    )
