"""Names, reads and writes the fields of a model.

An array is named as in `MjModel` ("body_mass"). A setting, which lies in one of the model's own
structs, is named by its path ("opt.gravity", "vis.headlight.diffuse", "stat.extent").
"""

import functools
import operator
import types
from collections.abc import Iterator

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.models import layout
from physics_tasks.objects import address

# Each struct of settings, and an array in it, whose address tells where the struct lies.
_STRUCTS = {
    "opt": ("mjOption", "opt.gravity"),
    "vis": ("mjVisual", "vis.rgba.fog"),
    "stat": ("mjStatistic", "stat.center"),
}
_ASSET_COUNTS = ("nmesh", "nhfield", "ntex", "nskin")
_ASSET_PREFIXES = ("mesh_", "hfield_", "tex_", "skin_", "bvh_", "oct_")
_ASSET_ARRAYS = ("text_data", "names", "paths")

# MuJoCo skips each of these fields unless its flag is set.
FLAGS = {
    "body_gravcomp": "flg_gravcomp",
    "geom_surfacevel": "flg_surfacevel",
    "geom_adhesion": "flg_adhesion",
    "pair_adhesion": "flg_adhesion",
}


def _members(path: str, kind: np.dtype, offset: int) -> Iterator[tuple[str, tuple[int, np.dtype]]]:
    if kind.fields is None:
        yield path, (offset, kind)
        return
    for name, (member, start, *_) in kind.fields.items():
        yield from _members(f"{path}.{name}", member, offset + start)


@functools.cache
def settings() -> dict[str, tuple[int, np.dtype]]:
    """Each setting's offset in its struct, and its type."""
    structs = ((root, layout.record_type(struct)) for root, (struct, _) in _STRUCTS.items())
    return {path: place for root, kind in structs for path, place in _members(root, kind, 0)}


@functools.cache
def small_arrays() -> frozenset[str]:
    """The arrays that are cheap to compare: all but the points and pixels of assets."""
    counts = {name: extent[0] for name, extent in layout.array_extents("mjModel").items()}
    return frozenset(name for name in counts if counts[name] in _ASSET_COUNTS or not is_asset(name))


@functools.cache
def small() -> frozenset[str]:
    """The small arrays and the settings."""
    return small_arrays().union(settings())


def check_name(name: str) -> None:
    """Raises `ValueError` unless `name` is an array or a setting of a model."""
    arrays = layout.array_extents("mjModel")
    if name not in arrays and name not in settings():
        raise ValueError(unknown("model field", name, [*arrays, *settings()]))


def is_asset(name: str) -> bool:
    """Whether rows can differ in a field only if each has a whole model of its own."""
    return name in _ASSET_ARRAYS or (name.startswith(_ASSET_PREFIXES) and name != "bvh_aabb")


def memory(owner: object, start: int, size: int) -> np.ndarray:
    """A live view of `size` bytes from an address, which keeps their `owner` alive."""
    interface = {"data": (start, False), "shape": (size,), "typestr": "|u1", "version": 3}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=owner))


def struct_bytes(model: mujoco.MjModel, root: str) -> np.ndarray:
    """A live view of all the settings in "opt", "vis" or "stat"."""
    struct, anchor = _STRUCTS[root]
    start = address(operator.attrgetter(anchor)(model)) - settings()[anchor][0]
    return memory(model, start, layout.record_type(struct).itemsize)


def read(model: mujoco.MjModel, name: str) -> np.ndarray:
    """A live view of the field."""
    if name in settings():
        (offset, kind), struct = settings()[name], struct_bytes(model, name.partition(".")[0])
        return struct[offset : offset + kind.itemsize].view(kind.base).reshape(kind.shape)
    if name == "bvh_aabb":  # As in a Batch: the bodies' volumes, without the meshes' after them.
        return model.bvh_aabb[: max(0, (model.body_bvhadr + model.body_bvhnum).max())]
    value = getattr(model, name)
    return np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value


class Views(dict[str, np.ndarray]):
    """The fields of one model by name, each read once."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model

    def __missing__(self, name: str) -> np.ndarray:
        self[name] = read(self._model, name)
        return self[name]

    def write(self, name: str, value: np.ndarray) -> None:
        """Sets a field, and the flag without which MuJoCo would skip it."""
        self[name][...] = value
        if name in FLAGS and self[name].any():
            setattr(self._model, FLAGS[name], True)


def by_element(differs: np.ndarray) -> np.ndarray:
    """A mask over a field's entries, as one over its elements."""
    return np.asarray(differs.any(axis=1)) if differs.ndim > 1 else differs
