"""The other renderers that `bench render` times. Each is imported only here, when asked for."""

import functools
import os
from collections.abc import Callable
from unittest import mock

import mujoco
import numpy as np

from physics_tasks.physics.physics import Physics
from physics_tasks.render.opengl import backends
from physics_tasks.tools.bench.peers import optional_module

# Takes up the present state of the physics, which is not timed, and returns what draws it.
Poser = Callable[[], Callable[[], object]]


def dm_control(physics: Physics, height: int, width: int, camera_id: int) -> Poser | None:
    """dm_control's `Physics.render` on the same model, if it is installed and OpenGL works."""
    backend, _ = backends.choose()
    if backend is None:
        return None
    with mock.patch.dict(os.environ, MUJOCO_GL=backend):  # It reads this once, on import.
        engine = optional_module("dm_control.mujoco")
    if engine is None:
        return None
    theirs = engine.Physics.from_model(engine.wrapper.MjModel(physics.model.ptr))

    def pose() -> Callable[[], object]:
        mujoco.mj_copyData(theirs.data.ptr, physics.model.ptr, physics.data.ptr)
        return functools.partial(theirs.render, height, width, camera_id)

    return pose


def mujoco_warp(physics: Physics, height: int, width: int, camera_id: int) -> Poser | None:
    """MuJoCo Warp's renderer on the CPU, with shadows and textures, if it can take the model."""
    library, warp, source = (
        optional_module("mujoco_warp"),
        optional_module("warp"),
        physics.model.ptr,
    )
    if library is None or warp is None or camera_id < 0:
        return None
    warp.config.log_level = warp.LOG_ERROR  # It would print on standard output.
    warp.set_device("cpu")
    try:
        model, data = library.put_model(source), library.make_data(source)
    except NotImplementedError:
        return None
    context = library.create_render_context(
        source,
        cam_res=(width, height),
        render_rgb=True,
        use_shadows=True,
        cam_active=[index == camera_id for index in range(source.ncam)],
    )

    def draw() -> None:
        library.refit_bvh(model, data, context)
        library.render(model, data, context)

    def pose() -> Callable[[], object]:
        data.qpos.assign(physics.data.qpos[None].astype(np.float32))
        for stage in (library.kinematics, library.com_pos, library.camlight):
            stage(model, data)
        return draw

    return pose
