"""`physics.model`: an `MjModel` with dm_control's additions."""

import contextlib
import copy
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends import SingleBackend
from physics_tasks.errors import unknown
from physics_tasks.models import binary
from physics_tasks.models.edits.conventions import OF_SOURCE
from physics_tasks.physics.struct_view import StructView

T = TypeVar("T")

HOME = "home"  # The name of the keyframe that a robot starts from.

_DISABLE_BITS = {
    name.removeprefix("mjDSBL_").lower(): int(bit)
    for name, bit in mujoco.mjtDisableBit.__members__.items()
    if name.startswith("mjDSBL_")
}
# The views by element, as in `model.hfield("ground").data`, that reach into an asset.
_ASSET_VIEWS = {"hfield": "hfield_data", "tex": "tex_data", "texture": "tex_data"}


def type_number(kind: str | int) -> int:
    """MuJoCo's number for a kind of element, given as "body" or as an `mjtObj`."""
    if not isinstance(kind, str):
        return int(kind)
    if number := mujoco.mju_str2Type(kind):
        return int(number)
    kinds = (mujoco.mju_type2Str(i) for i in range(int(mujoco.mjtObj.mjNOBJECT)))
    raise ValueError(unknown("element type", kind, kinds))


class Model(StructView):
    """Every field of an `MjModel`, and look-ups between names and ids."""

    _owner: SingleBackend | None

    def __init__(
        self, model: mujoco.MjModel, owner: SingleBackend | None = None, **private: object
    ) -> None:
        """`owner` simulates it, and learns of each array before a program can write to it."""
        super().__init__(model, _owner=owner, **private)

    def _read(self, name: str) -> Array:
        value = getattr(self._struct, name)
        if self._owner and (isinstance(value, np.ndarray) or name in _ASSET_VIEWS):
            self._owner.upkeep.watch_asset(_ASSET_VIEWS.get(name, name))
        if isinstance(value, np.ndarray) or name == "opt":
            vars(self)[name] = value
        return value

    @property
    def ptr(self) -> mujoco.MjModel:
        """The model itself, for MuJoCo's functions."""
        return self._struct

    @property
    def name(self) -> str:
        """The model's own name."""
        return self._struct.names.partition(b"\0")[0].decode()

    def name2id(self, name: str, object_type: str | int) -> int:
        """The id of the element called `name`."""
        kind = type_number(object_type)
        found = mujoco.mj_name2id(self._struct, kind, name)
        if found < 0:
            # No kind has more elements than the model has bytes of names.
            names = (self.id2name(i, kind) for i in range(self._struct.nnames))
            raise ValueError(unknown(mujoco.mju_type2Str(kind), name, names))
        return found

    def id2name(self, object_id: int, object_type: str | int) -> str:
        """The name of an element, or "" if it has none."""
        return mujoco.mj_id2name(self._struct, type_number(object_type), object_id) or ""

    @contextlib.contextmanager
    def disable(self, *flags: str | int) -> Iterator[None]:
        """Switches off parts of the simulation ("contact", "gravity", ...) within the block."""
        mask = 0
        for flag in flags:
            if isinstance(flag, str) and flag.lower() not in _DISABLE_BITS:
                raise ValueError(unknown("flag", flag, _DISABLE_BITS))
            mask |= _DISABLE_BITS[flag.lower()] if isinstance(flag, str) else int(flag)
        before = copy.copy(self.opt.disableflags)
        self.opt.disableflags = before | mask
        try:
            yield
        finally:
            self.opt.disableflags = before

    def _consistent(self) -> mujoco.MjModel:
        if self._owner:
            self._owner.follow_edits()
        return self._struct

    def to_bytes(self) -> bytes:
        """The model in MuJoCo's binary form."""
        return binary.to_bytes(self._consistent())

    def save_binary(self, binary_path: str) -> None:
        """Writes the model to an MJB file."""
        mujoco.mj_saveModel(self._consistent(), str(binary_path), None)

    def copy(self) -> "Model":
        """An independent copy."""
        other = copy.copy(self._consistent())
        OF_SOURCE[other] = OF_SOURCE.get(self._struct, [])
        return Model(other)

    def __reduce__(self) -> tuple[object, ...]:
        return Model, (self._struct,)


def per_model(function: Callable[..., T]) -> Callable[..., T]:
    """Remembers `function(model, *args)` for as long as the model lives: for ids and addresses."""

    @functools.wraps(function)
    def remembered(model: Model, *args: Hashable) -> T:
        memo = vars(model).setdefault("_memo", {})
        key = (function, args)
        if key not in memo:
            memo[key] = function(model, *args)
        return memo[key]

    return remembered
