"""A batch as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from physics_tasks.environment import layers
from physics_tasks.errors import needs_extra
from physics_tasks.seeds import Seed, as_whole

with needs_extra("sb3"):
    from gymnasium import spaces
    from gymnasium.vector import AutoresetMode
    from gymnasium.wrappers.vector import DictInfoToList
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from physics_tasks.adapters.gymnasium import goals, to_gymnasium

# What holds for each row alike, so that one object can answer for any of them.
_ROW_ATTRIBUTES = ("observation_space", "action_space", "render_mode", "metadata", "spec")
_NO_ROWS = "the rows are no separate objects: use the batch, which is this VecEnv's .batch"


def to_sb3(
    envs: Any, *, max_action: float | None = None, float32: bool = True, **options: Any
) -> VecEnv:
    """A `VecEnv` over a batch, in a `VecMonitor` so that SB3 logs returns.

    Args:
        envs: From `pt.batch` or `suite.load_batch`, with any wrappers.
        max_action: The bound of any unlimited control. SB3 needs finite ones.
        float32: As SB3's networks are. It halves the size of a replay buffer.
        options: `observation`, `render_mode` and `render_kwargs`, as in `pt.to_gymnasium`.
    """
    if not layers.batch_shape(envs):
        raise TypeError(
            f"to_sb3 takes a batch, got {envs!r}: make one with pt.batch(env, num_envs)"
        )
    vector = to_gymnasium(envs, autoreset_mode=AutoresetMode.SAME_STEP, float32=float32, **options)
    return VecMonitor(BatchVecEnv(vector, max_action))


class BatchVecEnv(VecEnv):
    """Gives what a `DummyVecEnv` of single environments would, but a scalar has shape `(1,)`.

    Attributes:
        batch: The batch within.
    """

    def __init__(self, vector: Any, max_action: float | None = None) -> None:
        self._vector, self._listed = vector, DictInfoToList(vector)
        self.batch, self.spec, self.render_mode = vector.env, None, vector.render_mode
        self._own_space = vector.single_observation_space
        actions = _bounded(vector.single_action_space, max_action)
        super().__init__(vector.num_envs, _widen_space(self._own_space), actions)
        self.metadata = vector.metadata | self.metadata  # type: ignore[has-type]

    def seed(self, seed: Seed | None = None) -> Any:
        return super().seed(None if seed is None else as_whole(seed))

    def reset(self) -> Any:
        if any(self._options):
            raise ValueError(f"a batch takes no reset options, got {self._options}")
        observation, self.reset_infos = self._listed.reset(seed=self._seeds)
        self._reset_seeds()
        return _widen(self._own_space, observation)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observation, reward, terminated, truncated, infos = self._listed.step(self._actions)
        done = terminated | truncated
        for row in np.flatnonzero(done):
            first = self.reset_infos[row] = infos[row]
            infos[row] = first.pop("final_info")
            infos[row]["terminal_observation"] = _widen(self._own_space, first.pop("final_obs"))
        for info, cut_short in zip(infos, truncated.tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        return _widen(self._own_space, observation), reward.astype(np.float32), done, infos

    def get_images(self) -> Sequence[np.ndarray]:
        return self._vector.render()

    def close(self) -> None:
        self._vector.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name not in _ROW_ATTRIBUTES + goals.METHODS:
            raise AttributeError(f"cannot get {attr_name!r} of a row; {_NO_ROWS}")
        value = getattr(self if attr_name in _ROW_ATTRIBUTES else self._vector, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r} of a row; {_NO_ROWS}")

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _bounded(space: spaces.Space, limit: float | None) -> spaces.Space:
    if not isinstance(space, spaces.Box) or space.is_bounded():
        return space
    if limit is None or not 0 < limit < np.inf:
        raise ValueError(
            "SB3 needs bounded actions, and some controls are unlimited: pass a positive, finite "
            f"max_action, not {limit}"
        )
    low, high = (np.nan_to_num(b, neginf=-limit, posinf=limit) for b in (space.low, space.high))
    return spaces.Box(low, high, dtype=low.dtype.type)


def _widen_space(space: spaces.Space) -> spaces.Space:
    """SB3's networks cannot take a `Box` of shape `()`."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _widen_space(part)) for key, part in space.items()])
    if isinstance(space, spaces.Box) and not space.shape:
        return spaces.Box(space.low[None], space.high[None], dtype=space.low.dtype.type)
    return space


def _widen(space: spaces.Space, value: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _widen(part, value[key]) for key, part in space.items()}
    return value[..., None] if isinstance(space, spaces.Box) and not space.shape else value
