"""A batch as a Stable-Baselines3 `VecEnv`."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from physics_tasks.environment.adapted import EnvLike, adapt, is_environment
from physics_tasks.errors import needs_extra
from physics_tasks.seeds import Seed, as_whole
from physics_tasks.tree import Tree, joined, map_leaves

with needs_extra("sb3"):
    from gymnasium import spaces
    from gymnasium.vector import AutoresetMode
    from gymnasium.wrappers.vector import DictInfoToList
    from stable_baselines3.common.vec_env import VecEnv, VecMonitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from physics_tasks.adapters.gymnasium import goals, to_gymnasium
from physics_tasks.adapters.gymnasium.vector import GymnasiumVectorEnv

# What holds for each row alike, so that one object can answer for any of them.
_ROW_ATTRIBUTES = ("observation_space", "action_space", "render_mode", "metadata", "spec")
_NO_ROWS = "the rows are no separate objects: use the batch, which is this VecEnv's .batch"


def to_sb3(
    envs: EnvLike,
    *,
    max_action: float | None = None,
    float32: bool = True,
    observation: str = "dict",
    render_mode: str | None = None,
    render_kwargs: Mapping[str, object] | None = None,
) -> VecEnv:
    """A `VecEnv` over a batch, in a `VecMonitor` so that SB3 logs returns.

    Args:
        envs: From `pt.batch` or `suite.load_batch`, with any wrappers.
        max_action: The bound of any unlimited control. SB3 needs finite ones.
        float32: As SB3's networks are. It halves the size of a replay buffer.
        observation: "dict", "flat" or "pixels", as in `pt.to_gymnasium`.
        render_mode: None or "rgb_array".
        render_kwargs: For `Physics.render`, as in `pt.to_gymnasium`.
    """
    if not (is_environment(envs) and adapt(envs).batch_shape):
        raise TypeError(
            f"to_sb3 takes a batch, got {envs!r}: make one with pt.batch(env, num_envs)"
        )
    vector = to_gymnasium(
        envs,
        autoreset_mode=AutoresetMode.SAME_STEP,
        float32=float32,
        observation=observation,
        render_mode=render_mode,
        render_kwargs=render_kwargs,
    )
    return VecMonitor(BatchVecEnv(vector, max_action))


class BatchVecEnv(VecEnv):
    """Gives what a `DummyVecEnv` of single environments would, but a scalar has shape `(1,)`.

    Attributes:
        batch: The batch within.
    """

    def __init__(self, vector: GymnasiumVectorEnv, max_action: float | None = None) -> None:
        self._vector, self._listed = vector, DictInfoToList(vector)
        self.batch, self.spec, self.render_mode = vector.env, None, vector.render_mode
        own = vector.single_observation_space
        self._widened = joined(_widener, own)
        actions = _bounded(vector.single_action_space, max_action)
        super().__init__(
            vector.num_envs, map_leaves(_widen_space, own, mapping=spaces.Dict), actions
        )
        self.metadata = vector.metadata | self.metadata  # type: ignore[has-type]

    def seed(self, seed: Seed | None = None) -> Sequence[int | None]:
        return super().seed(None if seed is None else as_whole(seed))

    def reset(self) -> Tree:
        if any(self._options):
            raise ValueError(f"a batch takes no reset options, got {self._options}")
        observation, self.reset_infos = self._listed.reset(seed=self._seeds)
        self._reset_seeds()
        return self._widened(observation)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Tree, np.ndarray, np.ndarray, list[dict[str, Tree]]]:
        observation, reward, terminated, truncated, infos = self._listed.step(self._actions)
        done = terminated | truncated
        for row in done.nonzero()[0].tolist():
            first = self.reset_infos[row] = infos[row]
            infos[row] = first.pop("final_info")
            infos[row]["terminal_observation"] = self._widened(first.pop("final_obs"))
        for info, cut_short in zip(infos, truncated.tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        return self._widened(observation), reward.astype(np.float32), done, infos

    def get_images(self) -> Sequence[np.ndarray]:
        return self._vector.render()

    def close(self) -> None:
        self._vector.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name not in _ROW_ATTRIBUTES + goals.METHODS:
            raise AttributeError(f"cannot get {attr_name!r} of a row; {_NO_ROWS}")
        value = getattr(self if attr_name in _ROW_ATTRIBUTES else self._vector, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r} of a row; {_NO_ROWS}")

    def env_method(
        self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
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


def _is_scalar(space: spaces.Space) -> bool:
    """SB3's networks cannot take a `Box` of shape `()`."""
    return isinstance(space, spaces.Box) and not space.shape


def _widener(space: spaces.Space) -> Callable[[np.ndarray], np.ndarray]:
    return operator.itemgetter((..., None)) if _is_scalar(space) else np.asarray


def _widen_space(space: spaces.Box) -> spaces.Space:
    if not _is_scalar(space):
        return space
    return spaces.Box(space.low[None], space.high[None], dtype=space.low.dtype.type)
