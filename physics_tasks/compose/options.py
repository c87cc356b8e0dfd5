"""Settles the one set of physics options that the models of a scene must share.

MuJoCo's own policies for `attach` either drop an entity's options or blend them, with a warning.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from physics_tasks.errors import unknown
from physics_tasks.models import layout

_ROOM = ("memory", "nuserdata", "nconmax", "njmax", "nstack")
_USER_DATA = ("body", "jnt", "geom", "site", "cam", "tendon", "actuator", "sensor")


def _names() -> tuple[str, ...]:
    """The options, in the order of their bits in `MjSpec.authored`."""
    return layout.record_type("mjOption").names or ()


def _stated(spec: mujoco.MjSpec) -> dict[str, Any]:
    """The options that a file writes out, or that differ from MuJoCo's defaults."""
    defaults = mujoco.MjSpec().option
    return {
        name: np.array(getattr(spec.option, name)).tolist()
        for bit, name in enumerate(_names())
        if spec.authored.option >> bit & 1
        or not np.array_equal(getattr(spec.option, name), getattr(defaults, name))
    }


class Options:
    """Takes each option from whichever model states it, unless the scene overrules them."""

    def __init__(self, scene: mujoco.MjSpec, overrides: Mapping[str, Any]) -> None:
        self._scene = scene
        self._overruled = set(overrides)
        self._owners = dict.fromkeys(_stated(scene), "the arena")
        for name, value in overrides.items():
            if name not in _names():
                raise TypeError(unknown("physics option", name, _names()))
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
        wanted = {k: v for k, v in _stated(entity).items() if k not in self._overruled}
        for name, value in wanted.items():
            current = np.array(getattr(scene.option, name)).tolist()
            if name in self._owners and value != current:
                raise ValueError(
                    f"{owner} sets the option {name} to {value}, and {self._owners[name]} to "
                    f"{current}. A scene has one value: choose it with Scene(arena, {name}=...)"
                )
        for name, value in wanted.items():
            setattr(scene.option, name, value)
            self._owners.setdefault(name, owner)
        entity.option, entity.visual = scene.option, scene.visual
        for name in (*_ROOM, *(f"nuser_{kind}" for kind in _USER_DATA)):
            most = max(getattr(scene, name), getattr(entity, name))
            setattr(scene, name, most)
            setattr(entity, name, most)
