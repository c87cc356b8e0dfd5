"""What the ids such as `physics_tasks/Hopper-v5` make: stand-ins for Gymnasium's `MujocoEnv`."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, cast

import mujoco
import numpy as np

from physics_tasks import suite
from physics_tasks.adapters.gymnasium import base
from physics_tasks.adapters.gymnasium.single import GymnasiumEnv
from physics_tasks.adapters.gymnasium.vector import GymnasiumVectorEnv
from physics_tasks.arrays import Array
from physics_tasks.environment.base import core_of
from physics_tasks.environment.single import Environment
from physics_tasks.errors import require_count
from physics_tasks.seeds import as_seed, as_whole
from physics_tasks.suite.gymnasium import TASKS, GymnasiumTask
from physics_tasks.task.row_streams import RowStreams
from physics_tasks.task.task import set_stream
from physics_tasks.tree import Tree

_MODES = ["rgb_array", "depth_array", "rgbd_tuple"]
_OPTIONS = ("observation", "float32", "render_mode", "render_kwargs", "autoreset_mode")
_VIEW = ("width", "height", "camera_id", "camera_name", "visual_options", "max_geom")


class _RenderModes(base.Adapter):
    """Draws in Gymnasium's three modes."""

    render_modes = _MODES

    def render(self) -> Tree:
        if self.render_mode == "depth_array":
            return self._depth()
        colour = base.Adapter.render(self)
        return (colour, self._depth()) if self.render_mode == "rgbd_tuple" else colour

    def _depth(self) -> np.ndarray:
        """As OpenGL's buffer: from 0 at the near plane to 1 at the far, linear in 1 / distance."""
        model = self._adapted.physics.model.ptr
        near, far = model.stat.extent * model.vis.map.znear, model.stat.extent * model.vis.map.zfar
        return (1 - near / self._adapted.render(**self._view, depth=True)) / (1 - near / far)


class MujocoEnv(_RenderModes, GymnasiumEnv):
    """It has the attributes that programs use of Gymnasium's own, such as `model` and `data`."""

    metadata = {"render_modes": _MODES}  # noqa: RUF012 - Each instance has its own.

    @property
    def _core(self) -> Environment:
        return cast(Environment, core_of(self._adapted))

    @property
    def _task(self) -> GymnasiumTask:
        return cast(GymnasiumTask, self._core.task)

    @property
    def _np_random(self) -> np.random.Generator:
        """Gymnasium keeps `np_random` here. It is the task's own stream."""
        return cast(np.random.Generator, self._task.random)

    @_np_random.setter
    def _np_random(self, stream: np.random.Generator) -> None:
        set_stream(self._task, stream, self._task.seeded_with)

    def step(self, action: Tree) -> tuple[Tree, float, bool, bool, dict[str, Tree]]:
        result = super().step(action)
        if result[2]:  # Gymnasium's own go on, if they are asked to.
            self._core.resume()
            self._running = True
        return result

    @property
    def model(self) -> mujoco.MjModel:
        return self._core.physics.model.ptr

    @property
    def data(self) -> mujoco.MjData:
        return self._core.physics.data.ptr

    @property
    def dt(self) -> float:
        """The time between actions, in seconds."""
        return self._core.control_timestep()

    @property
    def frame_skip(self) -> int:
        return self._core.physics_steps

    @property
    def init_qpos(self) -> np.ndarray:
        return self._task.init_qpos

    @init_qpos.setter
    def init_qpos(self, qpos: Array) -> None:
        self._task.init_qpos[:] = qpos

    @property
    def init_qvel(self) -> np.ndarray:
        return self._task.init_qvel

    @init_qvel.setter
    def init_qvel(self, qvel: Array) -> None:
        self._task.init_qvel[:] = qvel

    @property
    def observation_structure(self) -> dict[str, int]:
        return self._task.observation_structure(self._core.physics)

    def set_state(self, qpos: Array, qvel: Array) -> None:
        """Sets the positions and velocities, and computes what follows from them."""
        physics = self._core.physics
        shapes, wanted = (np.shape(qpos), np.shape(qvel)), ((self.model.nq,), (self.model.nv,))
        if shapes != wanted:
            raise ValueError(f"qpos and qvel have the shapes {shapes}, not {wanted}")
        physics.data.qpos[:], physics.data.qvel[:] = qpos, qvel
        physics.forward()

    def state_vector(self) -> np.ndarray:
        """`qpos` and `qvel`, end to end."""
        return np.concatenate([self._core.physics.data.qpos, self._core.physics.data.qvel])

    def get_body_com(self, body_name: str) -> np.ndarray:
        """Where a body's frame is."""
        return self._core.physics.named.data.xpos[body_name]

    def _get_obs(self) -> Tree:
        """Programs call Gymnasium's method of this name after `set_state`."""
        return self._observation(self._core.observe())


class MujocoVectorEnv(_RenderModes, GymnasiumVectorEnv):
    """As under Gymnasium's `TimeLimit`, a row can be both terminated and truncated."""

    def _truncated(self, ended: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        return ended & self._batch.at_time_limit

    def _reseed(self, seed: Array, rows: np.ndarray) -> None:
        """A batch hashes a seed of over 32 bits, and Gymnasium takes it whole."""
        super()._reseed(seed, rows)
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int) else np.ravel(seed)
        large = {
            row: as_whole(one)
            for row, one in enumerate(seeds)
            if rows[row] and isinstance(one, int | np.integer) and as_seed(one) != one
        }
        if large:
            cast(RowStreams, self._batch.task.random).seed_rows(large)

    def render(self) -> tuple[Tree, ...]:
        pictures = super().render()
        return tuple(zip(*pictures, strict=True) if self.render_mode == "rgbd_tuple" else pictures)


def _setting(name: str) -> property:
    return property(
        lambda env: getattr(env._task, name), lambda env, value: setattr(env._task, name, value)
    )


# Gymnasium keeps each keyword under a private name, which programs read and set.
for _name in {field.name for kind in TASKS.values() for field in dataclasses.fields(kind)}:
    setattr(MujocoEnv, f"_{_name}", _setting(_name))


def make_env(task_name: str, backend: str | None = None, **keywords: Any) -> MujocoEnv:
    """What `gymnasium.make` calls. It adds the time limit itself."""
    options, settings = _take_options(keywords)
    return MujocoEnv(
        suite.load("gymnasium", task_name, keywords, settings, backend=backend), **options
    )


make_env.metadata = MujocoEnv.metadata  # type: ignore[attr-defined]


def make_vector_env(
    task_name: str,
    num_envs: int,
    max_episode_steps: int | None = None,
    num_threads: int | None = None,
    backend: str | None = None,
    disable_env_checker: bool | None = None,
    **keywords: Any,
) -> MujocoVectorEnv:
    """What `gymnasium.make_vec` calls. A batch has no checker to disable."""
    options, settings = _take_options(keywords)
    steps = TASKS[task_name].episode_steps if max_episode_steps is None else max_episode_steps
    if steps != -1:
        with suite.load("gymnasium", task_name, keywords, settings) as env:
            seconds = require_count("max_episode_steps", steps) * env.control_timestep()
        settings["time_limit"] = seconds
    arguments = (num_envs, None, num_threads, keywords, settings)
    envs = suite.load_batch("gymnasium", task_name, *arguments, backend=backend)
    return MujocoVectorEnv(envs, **options)


def _take_options(keywords: dict[str, Any]) -> tuple[dict[str, Any], dict[str, object]]:
    """Takes out what is for the adapter and for the environment, and leaves the task's."""
    options = {name: keywords.pop(name) for name in _OPTIONS if name in keywords}
    keywords |= keywords.pop("task_kwargs", None) or {}
    settings = dict(keywords.pop("environment_kwargs", None) or {})
    if "time_limit" in keywords or "time_limit" in settings:
        raise ValueError("this id's time limit is Gymnasium's max_episode_steps: pass that instead")
    view = _view(**{name: keywords.pop(name) for name in _VIEW if name in keywords})
    if options.setdefault("observation", "flat") != "pixels":
        view = {"height": 480, "width": 480} | view
    options["render_kwargs"] = view | dict(options.get("render_kwargs") or {})
    return options, settings | {"time_limit": math.inf}


def _view(
    camera_id: int | None = None,
    camera_name: str | None = None,
    visual_options: Mapping[int, bool] | None = None,
    max_geom: int | None = None,
    **size: int,
) -> dict[str, object]:
    """Gymnasium's keywords as those of `Physics.render`, whose scene has room for every geom."""
    if camera_id is not None and camera_name is not None:
        raise ValueError("give camera_id or camera_name, not both")
    option = mujoco.MjvOption()
    for flag, shown in (visual_options or {}).items():
        option.flags[flag] = shown
    camera = camera_name or (-1 if camera_id is None else camera_id)
    return {**size, "camera_id": camera, **({"scene_option": option} if visual_options else {})}
