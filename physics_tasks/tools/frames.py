"""`iter_frames`: pictures of seeded random play."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from physics_tasks import render
from physics_tasks.environment.adapted import EnvLike, adapt, is_environment
from physics_tasks.environment.base import core_of, default_camera
from physics_tasks.errors import require_count
from physics_tasks.physics.action_specs import action_spec
from physics_tasks.physics.physics import Physics
from physics_tasks.seeds import as_seed
from physics_tasks.tools.policies import UniformActions

# A camera's name or number, or any of `Physics.render`'s keywords.
View = int | str | Mapping[str, object]


def iter_frames(
    physics_or_env: Physics | mujoco.MjModel | EnvLike,
    num_frames: int,
    steps_per_frame: int = 1,
    cameras: View | Iterable[View] | None = None,
    seed: int | None = None,
    **render_kwargs: Any,
) -> Iterator[tuple[np.ndarray, ...]]:
    """Acts uniformly at random, and yields each camera's picture every `steps_per_frame` steps.

    Args:
        physics_or_env: A physics or an `MjModel` is copied, and the copy takes physics steps. An
            environment or a batch is reset, and takes control steps through as many episodes as
            it needs. A batch's pictures have its axis in front.
        num_frames: How many times it yields.
        steps_per_frame: The steps before each of those.
        cameras: Names or numbers, or for each camera a mapping of `Physics.render`'s keywords.
            The default is camera 0, or the free camera if the model has none.
        seed: Of the actions and the environment. An unlimited control is drawn from -1 to 1.
        render_kwargs: For every camera, such as `height` and `width`.
    """
    require_count("num_frames", num_frames)
    require_count("steps_per_frame", steps_per_frame)
    seed = None if seed is None else as_seed(seed)
    source = physics_or_env
    if isinstance(source, mujoco.MjModel):
        source = Physics.from_model(source)
    is_physics = hasattr(source, "set_control")  # Ours, or dm_control's.
    play: Callable[..., _Play] = _play_physics if is_physics else _play_environment
    step, draw, model = play(source, seed)
    if cameras is None:
        cameras = render_kwargs.get("camera_id", default_camera(model))
    views = [render_kwargs | keywords for keywords in _keywords(cameras)]

    def frames() -> Iterator[tuple[np.ndarray, ...]]:
        for _ in range(num_frames):
            for _ in range(steps_per_frame):
                step()
            yield tuple(draw(**view) for view in views)

    return frames()


def _keywords(cameras: object) -> list[dict[str, object]]:
    """Those of `Physics.render`, for each of one or several cameras."""
    if isinstance(cameras, str | Mapping) or not isinstance(cameras, Iterable):
        cameras = [cameras]
    return [dict(view) if isinstance(view, Mapping) else {"camera_id": view} for view in cameras]


_Play = tuple[Callable[[], object], Callable[..., np.ndarray], mujoco.MjModel | None]


def _play_physics(original: Physics, seed: int | None) -> _Play:
    if isinstance(original, Physics) and original.batch_shape:
        raise TypeError("iter_frames cannot copy a batch's physics: give it the batch itself")
    physics = original.copy()
    actions = UniformActions(action_spec(physics), seed)

    def step() -> None:
        physics.set_control(actions.draw())
        physics.step()

    return step, functools.partial(render.render, physics), physics.model.ptr


def _play_environment(given: EnvLike, seed: int | None) -> _Play:
    if not is_environment(given):
        raise TypeError(
            f"iter_frames takes a physics, an MjModel, an environment or a batch, got {given!r}"
        )
    env = adapt(given)
    if seed is not None:
        env.reseed(seed)
    env.reset()
    actions, model = UniformActions(env.action_spec(), seed), core_of(env).mujoco_model
    return lambda: env.step(actions.draw(*env.batch_shape)), env.render, model
