"""A batch as the `VecEnv` of rsl_rl."""

import math
from collections.abc import Mapping

import numpy as np
from dm_env import specs

from physics_tasks.environment.adapted import EnvLike, adapt, is_environment
from physics_tasks.environment.base import core_of
from physics_tasks.environment.batch import LAST, BatchEnvironment
from physics_tasks.errors import needs_extra
from physics_tasks.task.task import ENDED_BY, TIME_LIMIT
from physics_tasks.tree import Tree, select, walk

with needs_extra("rsl-rl"):
    import torch
    from rsl_rl.env import VecEnv
    from tensordict import TensorDict

from physics_tasks.adapters.networks import network_inputs

_NO_LIMIT = 2**62


def to_rsl_rl(envs: EnvLike, *, stagger: bool = True) -> "BatchVecEnv":
    """A `VecEnv` over a batch, for rsl_rl's runners. It resets the batch.

    Each key of the observation is a group. A missing "actor" is "policy", or else all the vectors
    but "critic" joined, and a missing "critic" is the same as "actor". Pictures are `(C, H, W)`,
    from 0 to 1. An episode that is cut short counts among the `time_outs`, and each one that ends
    is logged with what `envs.info` says of it.

    Args:
        envs: From `pt.batch` or `suite.load_batch`, with any wrappers.
        stagger: Whether each row's first episode is cut short at a random step, so that the rows
            do not all end together ever after.
    """
    if not (is_environment(envs) and isinstance(batch := adapt(envs), BatchEnvironment)):
        raise TypeError(f"to_rsl_rl takes a batch, got {envs!r}: make one with pt.batch(env, n)")
    spec = batch.action_spec()
    if not isinstance(spec, specs.Array) or spec.dtype.kind != "f" or len(spec.shape) != 1:
        raise TypeError(f"rsl_rl needs an action that is one vector of real numbers, got {spec}")
    return BatchVecEnv(batch, stagger)


class BatchVecEnv(VecEnv):
    """A row whose episode ends starts the next within the same step.

    Attributes:
        batch: The batch within.
        episode_length_buf: The steps that each row's episode counts as having taken.
    """

    device = "cpu"

    def __init__(self, batch: BatchEnvironment, stagger: bool) -> None:
        self.batch, self.num_envs = batch, batch.num_envs
        self.num_actions = batch.action_spec().shape[0]
        is_limited = math.isfinite(batch.step_limit)
        self.max_episode_length = int(batch.step_limit) if is_limited else _NO_LIMIT
        self.cfg = {"task": core_of(batch).name, "backend": batch.backend}
        self._observation = _groups(batch.reset().observation, self.num_envs)
        self.episode_length_buf = torch.zeros(self.num_envs, dtype=torch.long)
        if stagger and is_limited:
            random = np.random.default_rng(batch.seeds[0])
            self.episode_length_buf += torch.from_numpy(
                random.integers(self.max_episode_length, size=self.num_envs)
            )

    def get_observations(self) -> TensorDict:
        return self._observation

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict]:
        step = self.batch.step(actions.detach().cpu().numpy())
        lengths = self.episode_length_buf.numpy()
        lengths += 1
        at_limit, ended = lengths >= self.max_episode_length, step.step_type == LAST
        done, failed = ended | at_limit, ended & (step.discount == 0)
        extras: dict[str, Tree] = {"time_outs": torch.from_numpy(done & ~failed)}
        observation = step.observation
        if done.any():
            extras["log"] = self._log(done, at_limit)
            extras["final_obs"] = _groups(observation, self.num_envs)
            observation = select(done, self.batch.reset(done).observation, observation)
            lengths[done] = 0
        self._observation = _groups(observation, self.num_envs)
        return self._observation, _tensor(step.reward), torch.from_numpy(done).long(), extras

    def _log(self, done: np.ndarray, at_limit: np.ndarray) -> dict[str, torch.Tensor]:
        """A number for each episode that has ended. One that diverged has no other facts."""
        diverged, info = self.batch.diverged, dict(self.batch.info)
        info.pop("reward_parts", None)  # Those of the last step alone.
        if isinstance(reasons := info.get(ENDED_BY, {}), Mapping):
            info[ENDED_BY] = {**reasons, TIME_LIMIT: at_limit}
        log = {f"{ENDED_BY}/diverged": _tensor(diverged[done])}
        for keys, values in walk(info) if (sound := done & ~diverged).any() else ():
            if np.shape(values) == done.shape and values.dtype.kind in "biuf":
                path = ("episode", *keys) if len(keys) == 1 else keys
                log["/".join(map(str, path))] = _tensor(values[sound])
        return log

    def close(self) -> None:
        """Closes the batch."""
        self.batch.close()


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(values.astype(np.float32))


def _groups(observation: Tree, rows: int) -> TensorDict:
    arrays = network_inputs(observation, rows)
    return TensorDict({key: torch.from_numpy(one) for key, one in arrays.items()}, [rows])
