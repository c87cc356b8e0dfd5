"""Which names index each axis of MuJoCo's arrays."""

import re
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.models import layout

# A field's columns have names if its own name ends in one of these.
_COLUMNS = {
    r"(pos|poscom|dir|axis|anchor|size|inertia|vert|normal|_com|linvel|angmom)0?$": "x y z",
    r"quat$": "qw qx qy qz",
    r"(xi?mat|_mat0)$": "xx xy xz yx yy yz zx zy zz",
    r"rgba$": "r g b a",
}

# Axes on which an element owns a run of entries: its kind, and the field of the runs' starts.
_RUNS = {
    "nq": ("njnt", "jnt_qposadr"),
    "nv": ("njnt", "jnt_dofadr"),
    "nsensordata": ("nsensor", "sensor_adr"),
    "nnumericdata": ("nnumeric", "numeric_adr"),
}
_ACTUATOR_RUNS = {"na": "act", "nu": "ctrl", "nout": "out"}


class Axis:
    """Turns the names along one axis into NumPy indices. Other indices pass through."""

    def __init__(
        self, kind: str = "", names: Sequence[str] = (), places: Sequence[int | slice] | None = None
    ) -> None:
        self.names = list(names)
        self._kind = kind
        pairs = zip(names, range(len(names)) if places is None else places, strict=True)
        self.places = {name: place for name, place in pairs if name}

    def convert_key_item(self, item: Any) -> Any:
        """The NumPy index for a name, a list or array of names, or an ordinary index."""
        if item is None or item is Ellipsis:
            raise IndexError(f"named indexing does not take {item}: give one index an axis")
        if isinstance(item, str):
            return self._place(item)
        if not isinstance(item, list | np.ndarray):
            return item
        items = np.asarray(item)
        if not items.size:
            return items.astype(int)
        if not isinstance(items.flat[0], str):
            return items
        places = [self._place(str(name)) for name in items.flat]
        if all(isinstance(place, int) for place in places):
            return np.reshape(np.array(places), items.shape)
        return np.r_[tuple(places)].astype(int)

    def _place(self, name: str) -> int | slice:
        if not name:
            raise IndexError("an empty name indexes nothing")
        if name not in self.places:
            if not self._kind:
                raise IndexError(f"{name!r} cannot index this axis, which has no names")
            raise KeyError(unknown(self._kind, name, self.places))
        return self.places[name]


def element_names(model: mujoco.MjModel, size: str) -> list[str]:
    """The names of the elements that `size` counts ("nbody"), with "" for an unnamed one."""
    names = model.names
    starts = getattr(model, f"name_{size[1:]}adr").tolist()
    return [names[start : names.index(0, start)].decode() for start in starts]


def control_names(model: mujoco.MjModel) -> list[str]:
    """One name for each entry of `ctrl`: "hip", "3" if unnamed, "servo:pos" if one of several."""
    names = [""] * model.nu
    for actuator, name in enumerate(element_names(model, "nactuator")):
        name = name or str(actuator)
        start, count = model.actuator_ctrladr[actuator], model.actuator_ctrlnum[actuator]
        for i in range(count):
            part = mujoco.mj_actuatorInputName(model, actuator, i) or i
            names[start + i] = name if count == 1 else f"{name}:{part}"
    return names


def _kind(size: str) -> str:
    long = {"jnt": "joint", "cam": "camera", "mat": "material", "tex": "texture", "eq": "equality"}
    return long.get(size[1:], size[1:])


def _actuator_axis(model: mujoco.MjModel, size: str) -> Axis:
    starts = getattr(model, f"actuator_{_ACTUATOR_RUNS[size]}adr").tolist()
    counts = getattr(model, f"actuator_{_ACTUATOR_RUNS[size]}num").tolist()
    places = [
        start if count == 1 else slice(max(start, 0), max(start, 0) + count)
        for start, count in zip(starts, counts, strict=True)
    ]
    axis = Axis("actuator", element_names(model, "nactuator"), places)
    if size == "nu":
        axis.places = axis.places | {
            name: i for i, name in enumerate(control_names(model)) if name not in axis.places
        }
    return axis


def make_axis(model: mujoco.MjModel, size: str | int) -> Axis:
    """The axis whose length is the model's `size`."""
    if size in _RUNS:
        owner, field = _RUNS[str(size)]
        edges = [*getattr(model, field).tolist(), getattr(model, str(size))]
        return Axis(_kind(owner), element_names(model, owner), [*map(slice, edges, edges[1:])])
    if size in _ACTUATOR_RUNS:
        return _actuator_axis(model, str(size))
    if size == "nmocap":
        bodies = zip(model.body_mocapid.tolist(), element_names(model, "nbody"), strict=True)
        return Axis("mocap body", [name for mocap, name in sorted(bodies) if mocap >= 0])
    if isinstance(size, str) and f"name_{size[1:]}adr" in layout.array_extents("mjModel"):
        return Axis(_kind(size), element_names(model, size))
    return Axis()


def column_axis(field: str, width: str | int) -> Axis | None:
    """The named columns of a field of fixed `width`, if it has them."""
    for pattern, columns in _COLUMNS.items():
        names = columns.split()
        if re.search(pattern, field) and isinstance(width, int) and width >= len(names):
            return Axis("column", names)
    return None
