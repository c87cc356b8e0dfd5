"""Settles the one set of physics options that the models of a scene must share.

MuJoCo's own policies for `attach` either drop an entity's options or blend them, with a warning.
"""

from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.models import layout

_ROOM = ("memory", "nuserdata", "nconmax", "njmax", "nstack")
_USER_DATA = ("body", "jnt", "geom", "site", "cam", "tendon", "actuator", "sensor")
# Each of their bits is an option of its own.
_FLAGS = {"disableflags": mujoco.mjtDisableBit, "enableflags": mujoco.mjtEnableBit}


class _Option(NamedTuple):
    """A field of `mjOption` or, with a mask, one bit of it."""

    field: str
    mask: int = 0

    def __str__(self) -> str:
        return _FLAGS[self.field](self.mask).name if self.mask else self.field

    def read(self, spec: mujoco.MjSpec) -> object:
        value = getattr(spec.option, self.field)
        return bool(value & self.mask) if self.mask else np.array(value).tolist()

    def write(self, spec: mujoco.MjSpec, value: object) -> None:
        if self.mask:
            value = getattr(spec.option, self.field) & ~self.mask | self.mask * bool(value)
        setattr(spec.option, self.field, value)


def _fields() -> tuple[str, ...]:
    """Those of `mjOption`, in the order of their bits in `MjSpec.authored.option`."""
    return layout.record_type("mjOption").names or ()


def _stated(spec: mujoco.MjSpec) -> dict[_Option, object]:
    """The options that a file writes out, or that differ from MuJoCo's defaults."""
    is_written: dict[_Option, int] = {}
    for place, field in enumerate(_fields()):
        if field in _FLAGS:
            written = getattr(spec.authored, field)
            is_written |= {_Option(field, 1 << bit): written >> bit & 1 for bit in range(31)}
        else:
            is_written[_Option(field)] = spec.authored.option >> place & 1
    defaults = mujoco.MjSpec()
    return {
        option: option.read(spec)
        for option, written in is_written.items()
        if written or option.read(spec) != option.read(defaults)
    }


class Options:
    """Takes each option from whichever model states it, unless the scene overrules them."""

    def __init__(self, scene: mujoco.MjSpec, overrides: Mapping[str, object]) -> None:
        self._scene = scene
        self._overruled = set(overrides)
        self._owners = dict.fromkeys(_stated(scene), "the arena")
        for name, value in overrides.items():
            if name not in _fields():
                raise TypeError(unknown("physics option", name, _fields()))
            try:
                setattr(scene.option, name, value)
            except TypeError:
                raise TypeError(
                    f"the option {name} takes a value like {getattr(scene.option, name)} (for a "
                    f"choice, a member of its enum in mujoco), got {value!r}"
                ) from None

    def merge(self, entity: mujoco.MjSpec, owner: str) -> None:
        """Gives the scene an entity's options, and the entity the scene's, so that they agree."""
        scene = self._scene
        wanted = {k: v for k, v in _stated(entity).items() if k.field not in self._overruled}
        for option, value in wanted.items():
            if option in self._owners and value != (current := option.read(scene)):
                raise ValueError(
                    f"{owner} sets the option {option} to {value}, and {self._owners[option]} to "
                    f"{current}. A scene has one value: choose it with "
                    f"Scene(arena, {option.field}=...)"
                )
        for option, value in wanted.items():
            option.write(scene, value)
            self._owners.setdefault(option, owner)
        entity.option, entity.visual = scene.option, scene.visual
        for name in (*_ROOM, *(f"nuser_{kind}" for kind in _USER_DATA)):
            most = max(getattr(scene, name), getattr(entity, name))
            setattr(scene, name, most)
            setattr(entity, name, most)
