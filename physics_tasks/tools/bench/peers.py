"""The other libraries that `bench` times. Each is imported only here, when asked for."""

import copy
import functools
import importlib
import os
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from unittest import mock

import dm_env
import mujoco
import numpy as np

from physics_tasks.adapters.make import domain_and_task
from physics_tasks.models import log
from physics_tasks.physics.physics import Physics
from physics_tasks.render.opengl import backends

# Takes up the present state of the physics, which is not timed, and returns what draws it.
Poser = Callable[[], Callable[[], object]]


def _optional_module(name: str) -> ModuleType | None:
    """The module, or None if it is missing or, as after `pip install --no-deps`, incomplete."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # GLFW's, about the display.
            return importlib.import_module(name)
    except ModuleNotFoundError:
        return None


def dm_control_env(task: str) -> dm_env.Environment | None:
    """dm_control's environment for the task, or None."""
    pair = domain_and_task(task)
    suite = _optional_module("dm_control.suite") if pair else None
    if pair is None or suite is None or pair not in suite.ALL_TASKS:
        return None
    with log.ignoring("settotalmass"):
        env = suite.load(*pair, {"random": 0})
    if task == "quadruped-escape":  # Spares it an upload to OpenGL at each reset.
        env.physics.__class__ = type("Physics", (type(env.physics),), {"contexts": None})
    return env


def envpool_envs(task: str, num_envs: int, num_threads: int) -> dm_env.Environment | None:
    """EnvPool's synchronous batch for the task, or None."""
    pair = domain_and_task(task)
    if pair is None or (envpool := _optional_module("envpool")) is None:
        return None
    wanted = f"{pair[0]}{pair[1]}-v1".replace("_", "").lower()
    for name in envpool.list_all_envs():
        if name.lower() == wanted:
            return envpool.make_dm(name, num_envs=num_envs, num_threads=num_threads, seed=0)
    return None


@functools.cache
def _dm_control_that_draws() -> ModuleType | None:
    backend, _ = backends.choose()
    if backend is None:
        return None
    with mock.patch.dict(os.environ, MUJOCO_GL=backend):  # It reads this once, on import.
        engine = _optional_module("dm_control.mujoco")
    if engine is None:
        return None
    settled = sys.modules["dm_control._render"].BACKEND  # A user's module may have come first.
    return engine if settled and backends.probe(settled)[0] else None


def dm_control_poser(physics: Physics, height: int, width: int, camera_id: int) -> Poser | None:
    """dm_control's `Physics.render` on the same model, if it is installed and can draw."""
    if (engine := _dm_control_that_draws()) is None:
        return None
    model = copy.copy(physics.model.ptr)
    buffer = model.vis.global_  # It refuses a picture that is larger than this.
    buffer.offheight, buffer.offwidth = max(buffer.offheight, height), max(buffer.offwidth, width)
    theirs = engine.Physics.from_model(engine.wrapper.MjModel(model))

    def pose() -> Callable[[], object]:
        mujoco.mj_copyData(theirs.data.ptr, physics.model.ptr, physics.data.ptr)
        return functools.partial(theirs.render, height, width, camera_id)

    return pose


def warp_poser(physics: Physics, height: int, width: int, camera_id: int) -> Poser | None:
    """MuJoCo Warp's renderer on the CPU, with shadows and textures, if it can take the model."""
    library, warp = _optional_module("mujoco_warp"), _optional_module("warp")
    source = physics.model.ptr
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
