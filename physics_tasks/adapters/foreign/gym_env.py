"""A Gymnasium environment, or one with the old gym's interface."""

import collections
import copyreg
import inspect
import math
import sys

import dm_env
import mujoco
import numpy as np

from physics_tasks.adapters import controls
from physics_tasks.adapters.foreign import base, gym_copies
from physics_tasks.adapters.foreign.gym_copies import GymEnv, Step
from physics_tasks.adapters.foreign.specs import to_native, to_spec
from physics_tasks.environment.actions import ActionCheck


class GymEnvironment(base.ForeignEnvironment):
    """A real end has discount 0, and a truncation discount 1.

    Attributes:
        info: What the source gave with its latest step or reset.
    """

    def __init__(self, source: GymEnv) -> None:
        core = gym_copies.chain(source)[-1]
        super().__init__(source, getattr(getattr(core, "spec", 0), "id", type(core).__name__))
        self.info: dict[str, object] = {}
        limits = (vars(layer).get("_max_episode_steps") for layer in gym_copies.chain(source))
        self.step_limit = min(filter(None, limits), default=math.inf)
        self._nested_spec = to_spec(source.observation_space)
        self._spec = collections.OrderedDict(
            (path, spec.replace(name=path))
            for path, spec in base.by_path(self._nested_spec, self._nested_spec).items()
        )
        spec = self._with_names(to_spec(source.action_space), controls.telling_names)
        self._check = ActionCheck(spec)
        self._next_seed: int | None = None
        self._drawable = False  # Most sources have nothing to draw before a reset.

        parameters = inspect.signature(core.reset).parameters
        self._reset_takes_seed = "seed" in parameters or (
            _is_a(core, "gymnasium", "Env") and "kwargs" in parameters
        )
        self._reset_gives_info = self._reset_takes_seed and "return_info" not in parameters

    @property
    def _core(self) -> GymEnv:
        return gym_copies.chain(self.source)[-1]

    @property
    def defined_by(self) -> object:
        return self._core

    def observation_spec(self) -> dict[str, dm_env.specs.Array]:
        return self._spec.copy()

    def action_spec(self) -> object:
        return self._check.spec

    def _seed(self, seed: int) -> None:
        self._next_seed = seed

    def _start(self) -> dm_env.TimeStep:
        result, self._next_seed = self._reset_source(self._next_seed), None
        match result:
            case tuple((observation, dict() as info)) if self._reset_gives_info:
                self.info = info
            case _:
                observation, self.info = result, {}
        return dm_env.restart(self._convert(observation))

    def _reset_source(self, seed: int | None) -> object:
        self._drawable = True
        if seed is not None and self._reset_takes_seed:
            return self.source.reset(seed=seed)
        if seed is not None and hasattr(self.source, "seed"):
            self.source.seed(seed)
        return self.source.reset()

    def _advance(self, action: object) -> dm_env.TimeStep:
        observation, reward, *ends, self.info = self._step_source(to_native(self._check(action)))
        if len(ends) == 1:  # The old gym's `done`.
            ends = [ends[0] and not self._ran_out_of_time(), ends[0]]
        terminated, truncated = ends
        kind = dm_env.StepType.LAST if terminated or truncated else dm_env.StepType.MID
        reward = np.float64(np.asarray(reward).item())
        return dm_env.TimeStep(kind, reward, float(not terminated), self._convert(observation))

    def _step_source(self, action: object) -> Step:
        return self.source.step(action)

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
        if _is_a(core, "gymnasium.envs.mujoco.mujoco_env", "MujocoEnv"):
            return gym_copies.mujoco_proxy(core), True
        return core, not hasattr(core, "_ezpickle_args")  # EzPickle calls the constructor again.

    def __getstate__(self) -> dict[str, object]:
        state = super().__getstate__()
        # The old gym's generator pickles in a way that NumPy no longer reads.
        if old := getattr(sys.modules.get("gym.utils.seeding"), "RandomNumberGenerator", None):
            copyreg.pickle(old, lambda random: (type(random), (random.bit_generator,)))
        core, continues = self._copy_of_core()
        state["source"] = gym_copies.around(self.source, core)
        if not continues:
            state |= {"_episode_lost": not self._reset_next_step, "_drawable": False}
        return state


def _is_a(value: object, module: str, name: str) -> bool:
    """`isinstance`, for a class that need not be installed."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
