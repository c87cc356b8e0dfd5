"""A Gymnasium environment, or one with the old gym's interface."""

import copyreg
import inspect
import math
import sys
from typing import Any, Protocol, SupportsFloat

import dm_env
import mujoco
import numpy as np

from physics_tasks import copies, objects
from physics_tasks.adapters.foreign import base
from physics_tasks.adapters.foreign.specs import to_native, to_spec
from physics_tasks.backends.pickling import portable
from physics_tasks.physics import controls

# The old gym has one flag for the end, and Gymnasium two.
Step = tuple[object, SupportsFloat, *tuple[bool, ...], dict[str, object]]


class GymEnv(Protocol):
    """What the environments and wrappers of Gymnasium and of the old gym have in common."""

    action_space: object
    observation_space: object
    render_mode: str | None  # Only Gymnasium's have it.

    def reset(self, *, seed: int = ...) -> object: ...

    def step(self, action: object) -> Step: ...


def chain(env: GymEnv) -> list[GymEnv]:
    """The wrappers, outermost first, and then the environment within them."""
    is_wrapper = hasattr(vars(env).get("env"), "action_space")
    return [env, *chain(vars(env)["env"])] if is_wrapper else [env]


class GymEnvironment(base.ForeignEnvironment):
    """A real end has discount 0, and a truncation discount 1.

    Attributes:
        info: What the source gave with its latest step or reset.
    """

    def __init__(self, source: GymEnv) -> None:
        core = chain(source)[-1]
        name = getattr(getattr(core, "spec", None), "id", type(core).__name__)
        super().__init__(source, name, to_spec(source.observation_space))
        self._spec.update({path: spec.replace(name=path) for path, spec in self._spec.items()})
        self._set_action_spec(to_spec(source.action_space), controls.telling_names)
        self.info: dict[str, object] = {}
        limits = (vars(layer).get("_max_episode_steps") for layer in chain(source))
        self.step_limit = min(filter(None, limits), default=math.inf)
        self._drawable = False  # Most sources have nothing to draw before a reset.

        parameters = inspect.signature(core.reset).parameters
        self._reset_takes_seed = "seed" in parameters or (
            base.comes_from(core, "gymnasium.core") and "kwargs" in parameters
        )
        self._reset_gives_info = self._reset_takes_seed and "return_info" not in parameters

    @property
    def _core(self) -> GymEnv:
        return chain(self.source)[-1]

    @property
    def defined_by(self) -> object:
        return self._core

    def _start(self, seed: int | None) -> dm_env.TimeStep:
        match self._reset_source(seed):
            case tuple((observation, dict() as info)) if self._reset_gives_info:
                self.info = info
            case observation:
                self.info = {}
        return dm_env.restart(self._convert(observation))

    def _reset_source(self, seed: int | None) -> object:
        self._drawable = True
        if seed is not None and self._reset_takes_seed:
            return self.source.reset(seed=seed)
        if seed is not None and hasattr(self.source, "seed"):
            self.source.seed(seed)
        return self.source.reset()

    def _advance(self, action: object) -> dm_env.TimeStep:
        observation, reward, *ends, self.info = self.source.step(to_native(action))
        if len(ends) == 1:  # The old gym's `done`.
            ends = [ends[0] and not self._ran_out_of_time(), ends[0]]
        terminated, truncated = ends
        kind = dm_env.StepType.LAST if terminated or truncated else dm_env.StepType.MID
        reward = np.float64(np.asarray(reward).item())
        return dm_env.TimeStep(kind, reward, float(not terminated), self._convert(observation))

    def _ran_out_of_time(self) -> bool:
        return bool(self.info.get("TimeLimit.truncated"))

    def _convert(self, observation: object) -> dict[str, np.ndarray]:
        parts = base.by_path(self._nested_spec, observation)
        for path, spec in self._spec.items():
            parts[path] = np.array(parts[path], spec.dtype)[()]
        return parts

    def _mujoco_data(self) -> mujoco.MjData | None:
        data = getattr(self._core, "data", None)
        return data if isinstance(data, mujoco.MjData) else None

    def _seconds_a_step(self) -> float | None:
        core = self._core
        metadata = getattr(core, "metadata", {})
        rate = metadata.get("render_fps") or metadata.get("video.frames_per_second")
        return getattr(core, "dt", None) or getattr(core, "tau", None) or (rate and 1 / rate)

    def _draw(self, height: int, width: int) -> object:
        self._require_episode()
        if not self._drawable:
            self._reset_source(self._next_seed)  # The episode that counts takes the seed again.
        return self._draw_source(height, width)

    def _draw_source(self, height: int, width: int) -> object:
        core = self._core
        if not hasattr(core, "render"):
            return None
        if "mode" in inspect.signature(core.render).parameters:
            return self.source.render(mode="rgb_array")
        if "rgb_array" not in getattr(core, "metadata", {}).get("render_modes", ()):
            return None
        mode = core.render_mode
        core.render_mode = mode or "rgb_array"
        try:
            return self.source.render()
        finally:
            core.render_mode = mode

    def _copy_of_core(self) -> tuple[object, bool]:
        """What to copy in place of the innermost environment, and whether the episode survives."""
        core = self._core
        if base.comes_from(core, "gymnasium.envs.mujoco.mujoco_env"):
            return _mujoco_proxy(core), True
        return core, not hasattr(core, "_ezpickle_args")  # EzPickle calls the constructor again.

    def __getstate__(self) -> dict[str, object]:
        state = super().__getstate__()
        # The old gym's generator pickles in a way that NumPy no longer reads.
        if old := getattr(sys.modules.get("gym.utils.seeding"), "RandomNumberGenerator", None):
            copyreg.pickle(old, lambda random: (type(random), (random.bit_generator,)))
        state["source"], continues = self._copy_of_core()
        for wrapper in reversed(chain(self.source)[:-1]):
            state["source"] = objects.shallow_copy(wrapper, env=state["source"])
        if not continues:
            state |= {"_episode_lost": not self._reset_next_step, "_drawable": False}
        return state


def _mujoco_proxy(core: GymEnv) -> copies.Proxy:
    """Gymnasium's own copy of a `MujocoEnv` loses the episode and every edit to the model."""
    state = vars(core) | {"model": None, "data": portable(vars(core)["data"])}
    state["mujoco_renderer"] = objects.shallow_copy(  # OpenGL contexts are not copied.
        state["mujoco_renderer"], model=None, data=None, viewer=None, _viewers={}
    )
    return copies.Proxy(lambda: (_revive_mujoco, (type(core), state)))


def _revive_mujoco(kind: type[GymEnv], state: dict[str, Any]) -> GymEnv:
    core, data = object.__new__(kind), state["data"]  # A copy of the data brings its own model.
    vars(core).update(state, model=data.model)
    vars(state["mujoco_renderer"]).update(model=data.model, data=data)
    return core
