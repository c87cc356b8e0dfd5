"""The list of geoms, lights and cameras that both renderers draw."""

from typing import cast

import mujoco
import numpy as np

from physics_tasks.models.fields import memory
from physics_tasks.models.layout import record_type
from physics_tasks.objects import address

DEFAULT_FLAGS = bytes(int(default) for _, default, _ in mujoco.mjRNDSTRING)

_EVERYTHING = int(mujoco.mjtCatBit.mjCAT_ALL)
_SPARE_GEOMS = 1000  # for contacts, decorations, and what a callback adds
_GEOMS_PER_TENDON = 40  # A slack one is drawn as a chain of capsules.
_GEOM, _LIGHT, _CAMERA = map(record_type, ("mjvGeom", "mjvLight", "mjvGLCamera"))


def default_option() -> mujoco.MjvOption:
    """MuJoCo's defaults without the rangefinders' rays, as in dm_control."""
    option = mujoco.MjvOption()
    option.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
    return option


_DEFAULT_OPTION = default_option()


def check_option(scene_option: mujoco.MjvOption | None) -> mujoco.MjvOption:
    if scene_option is None:
        return _DEFAULT_OPTION
    if not isinstance(scene_option, mujoco.MjvOption):
        raise TypeError(f"scene_option is {scene_option!r}; give a mujoco.MjvOption")
    return scene_option


def make_viewpoint(model: mujoco.MjModel, camera: int) -> mujoco.MjvCamera:
    viewpoint = mujoco.MjvCamera()
    if camera < 0:
        mujoco.mjv_defaultFreeCamera(model, viewpoint)
    else:
        viewpoint.type, viewpoint.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
    return viewpoint


def _address(first: mujoco.MjvGeom | mujoco.MjvLight | mujoco.MjvGLCamera, layout: np.dtype) -> int:
    """The bindings give no address for an array of structs, but do for a field of the first."""
    return address(first.pos) - layout.fields["pos"][1]  # type: ignore[index]


class Scene(mujoco.MjvScene):
    """An `MjvScene`, with its geoms also as the NumPy record array `records`."""

    geoms_address: int
    lights_address: int
    cameras_address: int
    flags_address: int
    records: np.ndarray
    _eyes: np.ndarray

    def __init__(self, model: mujoco.MjModel, max_geom: int | None = None) -> None:
        if max_geom is None:
            parts = model.nbody + model.ngeom + model.nsite + model.njnt + model.nu + model.nsensor
            max_geom = _SPARE_GEOMS + 8 * parts + _GEOMS_PER_TENDON * model.ntendon
        elif max_geom < 1:
            raise ValueError(f"max_geom is {max_geom}; it must be at least 1")
        super().__init__(model, max_geom)
        self._slots = super().geoms  # The bindings build this tuple anew on each access.
        Scene.adopt(self)

    @staticmethod
    def adopt(other: mujoco.MjvScene) -> "Scene":
        """Notes on any `MjvScene` where its parts lie, which is all that drawing it needs."""
        scene = cast(Scene, other)
        if "records" not in vars(scene):
            first = getattr(scene, "_slots", None) or mujoco.MjvScene.geoms.fget(scene)
            scene.geoms_address = start = _address(first[0], _GEOM)
            scene.lights_address = _address(scene.lights[0], _LIGHT)
            scene.cameras_address = _address(scene.camera[0], _CAMERA)
            scene.flags_address = address(scene.flags)
            # With the scene as their owner, these would form a cycle that is never collected.
            scene._eyes = memory(None, scene.cameras_address, 2 * _CAMERA.itemsize)
            scene.records = memory(None, start, scene.maxgeom * _GEOM.itemsize).view(_GEOM)
        return scene

    @property
    def ptr(self) -> "Scene":
        return self

    @property
    def geoms(self) -> tuple[mujoco.MjvGeom, ...]:
        """The geoms in use. To add one, raise `ngeom` and fill in the last."""
        return self._slots[: self.ngeom]

    def fill(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        option: mujoco.MjvOption,
        viewpoint: mujoco.MjvCamera,
    ) -> bool:
        """Describes the model as posed in `data`. Returns whether all its geoms fitted."""
        # MuJoCo lays infinite planes out around the last frame's camera. No frame may depend on
        # the one before.
        self._eyes.fill(0)
        self.status = 0
        mujoco.mjv_updateScene(model, data, option, None, viewpoint, _EVERYTHING, self)
        return not self.status

    def clear_spare_geoms(self) -> None:
        """`mjv_initGeom` leaves some fields alone, so a callback's geoms would inherit old ones."""
        spare = self.records[self.ngeom :]
        spare.view(np.uint8).fill(0)
        spare["objid"], spare["segid"] = -1, np.arange(self.ngeom, self.maxgeom)

    def restore_settings(self) -> None:
        """Undoes what a callback may have set that `fill` leaves alone."""
        self.flags[:] = np.frombuffer(DEFAULT_FLAGS, np.uint8)
        self.stereo = self.framewidth = self.enabletransform = 0
