"""The list of geoms, lights and cameras that both renderers draw."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import cast

import mujoco
import numpy as np

from physics_tasks.caching import cached_property
from physics_tasks.models.fields import memory
from physics_tasks.models.layout import offset_of, record_type
from physics_tasks.objects import address

DEFAULT_FLAGS = bytes(int(default) for _, default, _ in mujoco.mjRNDSTRING)

NEAREST = 1e-12  # the least distance to the near plane
EVERYTHING = int(mujoco.mjtCatBit.mjCAT_ALL)
_FIXED = int(mujoco.mjtCamera.mjCAMERA_FIXED)
_SPARE_GEOMS = 1000  # for contacts, decorations, and what a callback adds
_GEOMS_PER_TENDON = 40  # A slack one is drawn as a chain of capsules.
_GEOM, _SCENE = record_type("mjvGeom"), record_type("mjvScene")
_offset = functools.partial(offset_of, "mjvScene")
_NO_EYES = bytes(_SCENE["camera"].itemsize)
PLAIN_SETTINGS = (bytes(4) + DEFAULT_FLAGS).ljust(_offset("framergb") - _offset("stereo"), b"\0")


def _bytes_of(scene: mujoco.MjvScene) -> np.ndarray:
    """The bindings give no address for the struct, but do for an array that lies within it.

    With the scene as its owner, the view would form a cycle that is never collected.
    """
    return memory(None, address(scene.flags) - _offset("flags"), _SCENE.itemsize)


def default_option() -> mujoco.MjvOption:
    """MuJoCo's defaults without the rangefinders' rays, as in dm_control."""
    option = mujoco.MjvOption()
    option.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
    return option


DEFAULT_OPTION = default_option()


def check_option(scene_option: mujoco.MjvOption | None) -> mujoco.MjvOption:
    if scene_option is None:
        return DEFAULT_OPTION
    if not isinstance(scene_option, mujoco.MjvOption):
        raise TypeError(f"scene_option is {scene_option!r}; give a mujoco.MjvOption")
    return scene_option


def aim(viewpoint: mujoco.MjvCamera, model: mujoco.MjModel, camera: int) -> None:
    """Makes it one of the model's cameras, or for -1 the free camera where the model starts it."""
    if camera < 0:
        mujoco.mjv_defaultFreeCamera(model, viewpoint)
    else:
        viewpoint.type, viewpoint.fixedcamid = _FIXED, camera


@contextlib.contextmanager
def overriding_flags(scene: mujoco.MjvScene, flags: Mapping[int, bool]) -> Iterator[None]:
    """Sets some render flags, by their indices, for the length of the block."""
    before = scene.flags.copy()
    try:
        for flag, on in flags.items():
            scene.flags[flag] = on
        yield
    finally:
        scene.flags[:] = before


class Scene(mujoco.MjvScene):
    """An `MjvScene`, with its geoms also as the NumPy record array `records`.

    Attributes:
        settings: The bytes of its stereo, flags and frame, to compare with `PLAIN_SETTINGS`.
    """

    address: int
    geoms_address: int
    records: np.ndarray
    settings: memoryview
    _eyes: memoryview

    def __init__(self, model: mujoco.MjModel, max_geom: int | None = None) -> None:
        if max_geom is None:
            parts = model.nbody + model.ngeom + model.nsite + model.njnt + model.nu + model.nsensor
            max_geom = _SPARE_GEOMS + 8 * parts + _GEOMS_PER_TENDON * model.ntendon
        elif max_geom < 1:
            raise ValueError(f"max_geom is {max_geom}; it must be at least 1")
        super().__init__(model, max_geom)
        Scene.adopt(self)

    @staticmethod
    def adopt(other: mujoco.MjvScene) -> "Scene":
        """Notes on any `MjvScene` where its parts lie, which is all that drawing it needs."""
        scene = cast(Scene, other)
        if "records" not in vars(scene):
            whole = _bytes_of(scene)
            scene.address = address(whole)
            scene.settings = whole[_offset("stereo") : _offset("framergb")].data
            scene.geoms_address = start = int(whole.view(_SCENE)["geoms"][0])
            scene._eyes = whole[_offset("camera") :][: len(_NO_EYES)].data
            scene.records = memory(None, start, scene.maxgeom * _GEOM.itemsize).view(_GEOM)
        return scene

    @property
    def ptr(self) -> "Scene":
        return self

    @property
    def geoms(self) -> tuple[mujoco.MjvGeom, ...]:
        """The geoms in use. To add one, raise `ngeom` and fill in the last."""
        return self._slots[: self.ngeom]

    @cached_property
    def _slots(self) -> tuple[mujoco.MjvGeom, ...]:
        return super().geoms  # The bindings build this tuple anew on each access.

    def fill(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        option: mujoco.MjvOption,
        viewpoint: mujoco.MjvCamera,
    ) -> bool:
        """Describes the model as posed in `data`. Returns whether all its geoms fitted."""
        if not (near := model.vis.map.znear * model.stat.extent) > NEAREST:  # MuJoCo would exit.
            raise ValueError(f"vis.map.znear * stat.extent is {near}; make both of them positive")
        # MuJoCo lays infinite planes out around the last frame's camera. No frame may depend on
        # the one before.
        self._eyes[:] = _NO_EYES
        self.status = 0
        mujoco.mjv_updateScene(model, data, option, None, viewpoint, EVERYTHING, self)
        return not self.status

    def camera_reset(self) -> tuple[int, int, int, int]:
        """The `layout.Copy` that clears the last frame's cameras, as `fill` does first."""
        zeros = address(np.frombuffer(_NO_EYES, np.uint8))
        return self.address + _offset("camera"), zeros, 0, len(_NO_EYES)

    def clear_spare_geoms(self) -> None:
        """`mjv_initGeom` leaves some fields alone, so a callback's geoms would inherit old ones."""
        spare = self.records[self.ngeom :]
        spare.view(np.uint8).fill(0)
        spare["objid"], spare["segid"] = -1, np.arange(self.ngeom, self.maxgeom)

    def restore_settings(self) -> None:
        """Undoes what a callback may have set that `fill` leaves alone."""
        self.flags[:] = np.frombuffer(DEFAULT_FLAGS, np.uint8)
        self.stereo = self.framewidth = self.enabletransform = 0
