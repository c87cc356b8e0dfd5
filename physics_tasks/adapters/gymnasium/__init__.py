"""Environments and batches behind Gymnasium's interfaces.

Importing this registers the tasks that `suite.register` has added, as `DOMAIN-TASK-v0`.
"""

from collections.abc import Mapping
from typing import Any

from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.errors import needs_extra, require_count

with needs_extra("gymnasium"):
    import gymnasium
    from gymnasium.vector import AutoresetMode

from physics_tasks import suite
from physics_tasks.adapters import gymnasium_ids
from physics_tasks.adapters.gymnasium.single import GymnasiumEnv
from physics_tasks.adapters.gymnasium.vector import GymnasiumVectorEnv

__all__ = ["register_tasks", "to_gymnasium"]


def to_gymnasium(
    env: EnvLike,
    *,
    observation: str = "dict",
    float32: bool = False,
    render_mode: str | None = None,
    render_kwargs: Mapping[str, object] | None = None,
    autoreset_mode: AutoresetMode | str | None = None,
) -> Any:  # No type tells a wrapped batch from one environment, and a union would need casts.
    """A `gymnasium.Env` over one `dm_env` environment, or a `VectorEnv` over a batch.

    Args:
        env: The result steps this very one, keeps it as `.env`, and closes it when closed.
        observation: "dict" for the environment's own, "flat" for one vector, or "pixels" for one
            picture.
        float32: Whether observations and actions have single precision.
        render_mode: None or "rgb_array".
        render_kwargs: For `Physics.render`, in `render()` and in pixel observations. By default
            the camera is the model's first, and an observed picture is 84 by 84.
        autoreset_mode: For a batch: a `gymnasium.vector.AutoresetMode`, or its value. By default
            `NEXT_STEP`.
    """
    options: dict[str, Any] = {"observation": observation, "float32": float32}
    options |= {"render_mode": render_mode, "render_kwargs": render_kwargs}
    if adapt(env, "to_gymnasium").batch_shape:
        mode = AutoresetMode.NEXT_STEP if autoreset_mode is None else autoreset_mode
        return GymnasiumVectorEnv(env, autoreset_mode=mode, **options)
    if autoreset_mode is not None:
        raise TypeError("autoreset_mode is for a batch: leave it out, or make one with pt.batch")
    return GymnasiumEnv(env, **options)


def make_env(
    domain_name: str,
    task_name: str,
    task_kwargs: Mapping[str, object] | None = None,
    environment_kwargs: Mapping[str, object] | None = None,
    visualize_reward: bool = False,
    backend: str | None = None,
    **options: Any,
) -> gymnasium.Env:
    """What `gymnasium.make` calls, with the arguments of `suite.load` and `to_gymnasium`."""
    arguments = (task_kwargs, environment_kwargs, visualize_reward)
    return to_gymnasium(suite.load(domain_name, task_name, *arguments, backend=backend), **options)


# From this, gymnasium.make knows that it can add the modes "rgb_array_list" and "human".
make_env.metadata = GymnasiumEnv.metadata  # type: ignore[attr-defined]


def make_vector_env(
    domain_name: str,
    task_name: str,
    num_envs: int,
    num_threads: int | None = None,
    task_kwargs: Mapping[str, object] | None = None,
    environment_kwargs: Mapping[str, object] | None = None,
    visualize_reward: bool = False,
    max_episode_steps: int | None = None,
    backend: str | None = None,
    **options: Any,
) -> gymnasium.vector.VectorEnv:
    """What `gymnasium.make_vec` calls. As in `make`, `max_episode_steps` can only shorten."""
    kwargs, settings = dict(task_kwargs or {}), dict(environment_kwargs or {})
    if max_episode_steps not in (None, -1):
        with suite.load(domain_name, task_name, kwargs, settings) as env:
            if require_count("max_episode_steps", max_episode_steps) < env.step_limit:
                kwargs.pop("time_limit", None)
                settings["time_limit"] = max_episode_steps * env.control_timestep()
    arguments = (num_envs, None, num_threads, kwargs, settings, visualize_reward)
    envs = suite.load_batch(domain_name, task_name, *arguments, backend=backend)
    return to_gymnasium(envs, **options)


def register_tasks() -> None:
    """Gives each task an id. Call it again for tasks that `suite.register` has added since."""
    gymnasium_ids.register(gymnasium)


register_tasks()
