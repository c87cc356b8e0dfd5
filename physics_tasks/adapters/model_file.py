"""`load_model`: a model file as an environment."""

from collections.abc import Mapping
from typing import Any, cast

import dm_env
import mujoco
import numpy.typing as npt

from physics_tasks.adapters.model_physics import ModelPhysics, add_sensors, custom_numbers
from physics_tasks.adapters.model_task import Function, ModelTask
from physics_tasks.environment.adapted import EnvLike, adapt
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.loop_batch import LoopBatch
from physics_tasks.environment.single import Environment
from physics_tasks.errors import require_count, require_flags, require_positive
from physics_tasks.models.files import Source, TemplateArgs, opened
from physics_tasks.physics.axes import element_names
from physics_tasks.physics.model import HOME
from physics_tasks.task.task import Seed
from physics_tasks.wrappers import action_noise as noise

DEFAULT_STEPS = 1000


class ModelEnv(Env):
    """What type checkers know of the result of `load_model`."""

    physics: ModelPhysics


def load_model(
    path: Source,
    template_args: TemplateArgs = None,
    *,
    reward: Function | None = None,
    termination: Function | None = None,
    observation: Function | None = None,
    keyframe: str | int | bool | None = None,
    frame_skip: int | None = None,
    action_noise: float = 0.0,
    reset_noise: bool = False,
    time_limit: float | None = None,
    random: Seed = None,
    environment_kwargs: Mapping[str, object] | None = None,
    backend: str | None = None,
) -> ModelEnv:
    """Makes an environment of an MJCF, URDF or `.mako` file. `pt.batch` runs it on the fast path.

    Each function takes a `ModelPhysics`. To serve a batch it must index from the end and reduce
    over `axis=-1`.

    Args:
        path: The file, an `MjSpec`, or a model of dm_control's PyMJCF. Its `<custom><numeric>`
            entries `frame_skip` and `init_qpos` give the physics steps in a control step and the
            first pose.
        template_args: For a template.
        reward: Gives a number, or a mapping of named parts to add up. By default the reward is 0.
        termination: Tells whether the episode is over, with a discount of 0.
        observation: Gives an array or a mapping of them, in place of the full observation.
        keyframe: The name or number of the one that episodes start from, or False for none. By
            default it is "home", if the model has that and no `init_qpos`.
        frame_skip: In place of the file's, which is 1 by default.
        action_noise: The deviation of Gaussian noise on each action, as a share of half its range.
        reset_noise: Whether to add Gaussian noise of 0.01 to the first `qpos`, and 0.1 to `qvel`.
        time_limit: The length of an episode in seconds, or `math.inf`. By default, 1,000 steps.
        random: A seed or a `RandomState`.
        environment_kwargs: Any of `Environment`'s settings.
        backend: "mujoco", which is the default, or "compiled". See `pt.batch`.

    Returns:
        An `Environment`, within `wrappers.action_noise` if there is action noise.
    """
    functions = {"reward": reward, "termination": termination, "observation": observation}
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function of the physics, got {function!r}")
    require_positive("action_noise", action_noise, or_zero=True)
    require_flags(reset_noise=reset_noise)

    file = opened(path, template_args)
    spec = file.spec()
    add_sensors(spec, distances=observation is None)
    physics = ModelPhysics(mujoco.MjData(file.compile(spec)))
    if (key := _keyframe(physics, keyframe)) is not None:
        physics.keyframe = key
        physics.reset(key)
    if len(physics.init_qpos) != physics.model.nq:
        raise ValueError(
            f"{file.path}: init_qpos has {len(physics.init_qpos)} numbers, and the model's qpos "
            f"has {physics.model.nq}: correct that <numeric> entry, or remove it"
        )
    settings: dict[str, Any] = dict(environment_kwargs or {})
    if frame_skip is not None and settings.keys() & {"n_sub_steps", "control_timestep"}:
        raise ValueError("frame_skip and environment_kwargs both set the control step: give one")
    if frame_skip is None:
        frame_skip = _frame_skip(physics, file.path)

    task = ModelTask(bool(reset_noise), **functions)
    task.random = random
    env = Environment(physics, task, n_sub_steps=require_count("frame_skip", frame_skip))
    if time_limit is not None and settings.setdefault("time_limit", time_limit) != time_limit:
        raise ValueError("time_limit and environment_kwargs give different time limits")
    env.configure(**settings)
    env.configure(backend=backend)
    if "time_limit" not in settings:
        env.configure(time_limit=DEFAULT_STEPS * env.control_timestep())
    return cast(ModelEnv, noise.Wrapper(env, scale=action_noise / 2) if action_noise else env)


def reset_to(env: EnvLike, state: npt.ArrayLike, **kwargs: Any) -> dm_env.TimeStep:
    """Resets what `load_model` made, batched or wrapped or not, to a state, without noise.

    Args:
        env: The environment.
        state: `qpos`, `qvel`, `qacc` and `ctrl` joined, or the first of them: the rest start at
            0. A batch takes one state, or one for each row.
        **kwargs: For `env.reset`: `seed`, and a batch's `mask`.
    """
    core = core_of(env := adapt(env, "reset_to"))
    if isinstance(core, LoopBatch) or not isinstance(task := core.defined_by, ModelTask):
        raise TypeError("reset_to takes an environment from load_model, or a fast batch of one")
    with task.starting_from(cast(ModelPhysics, core.physics), state):
        return env.reset(**kwargs)


def _keyframe(physics: ModelPhysics, given: str | int | bool | None) -> int | None:
    model = physics.model
    if given is None:
        has_home = HOME in element_names(model.ptr, "nkey")
        given = HOME if has_home and custom_numbers(model, "init_qpos") is None else False
    if isinstance(given, str):
        return model.name2id(given, "key")
    return None if given is False else require_count("keyframe", given, least=0)


def _frame_skip(physics: ModelPhysics, path: object) -> int:
    given = custom_numbers(physics.model, "frame_skip")
    if given is None:
        return 1
    if given.shape != (1,) or given[0] < 1 or given[0] % 1 != 0:
        raise ValueError(
            f"{path}: frame_skip must be one whole number from 1 up, got {given.tolist()}"
        )
    return int(given[0])
