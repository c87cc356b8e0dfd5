"""Keeps a batch's steps, and has Minari turn each row into the files of an episode."""

import shutil
import tempfile
from pathlib import Path

import dm_env
import numpy as np

from physics_tasks.environment.base import Env
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.observations import copy_observation
from physics_tasks.errors import needs_extra
from physics_tasks.tools.episodes import Results
from physics_tasks.tools.policies import Policy
from physics_tasks.tree import Tree, map_leaves, stack, take

with needs_extra("minari"):
    import pyarrow  # noqa: F401 - Minari would ask for it only at the first episode.
    from gymnasium.envs.registration import EnvSpec
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

from physics_tasks.adapters.spaces import converter, to_space


def new_storage(folder: Path, env: Env, env_spec: EnvSpec | None = None) -> MinariStorage:
    """Arrow has a folder an episode, so a crash harms no other. Pictures are kept exactly."""
    spaces = to_space(env.observation_spec()), to_space(env.action_spec())
    return MinariStorage.new(folder, *spaces, env_spec, "arrow", jpeg_encoding=False)


class Trajectories:
    """A watcher for `run_episodes`, over one episode in each row. The policy must be `act`."""

    def __init__(self, envs: BatchEnvironment, policy: Policy) -> None:
        self._envs, self._policy = envs, policy
        self._observations: list[Tree] = []
        self._actions: list[Tree] = []
        self._rewards: list[np.ndarray] = []
        self._successes: list[np.ndarray] = []
        self._has_goal = True

    def act(self, time_step: dm_env.TimeStep) -> Tree:
        """The policy's action, which is kept before the task can write to it."""
        action = self._policy(time_step)
        self._actions.append(map_leaves(np.array, action))
        return action

    def __call__(self, time_step: dm_env.TimeStep, action: Tree) -> None:
        # Copies, since a policy may write to what it was given.
        self._observations.append(copy_observation(time_step.observation))
        if action is not None:
            self._rewards.append(time_step.reward.copy())
        self._has_goal = self._has_goal and "is_success" in (info := self._envs.info)
        if self._has_goal:
            self._successes.append(info["is_success"])

    def encode(self, episodes: range, results: Results) -> dict[str, bytes]:
        """The files of every row's episode, by path within a dataset's folder of data."""
        observations, actions = stack(self._observations), stack(self._actions)
        self._observations.clear()
        rewards, successes, files = np.array(self._rewards), np.array(self._successes), {}
        as_observation = converter(self._envs.observation_spec())
        as_action = converter(self._envs.action_spec())
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            storage = new_storage(folder, self._envs)
            for row, index in enumerate(episodes):
                steps, diverged = results.lengths[row], results.diverged[row]
                last = np.arange(steps) == steps - 1
                # A divergence says nothing of the value of a state, so it is no termination.
                terminated = self._envs.terminated[row] and not diverged
                # Minari can combine datasets only if each info is a vector.
                infos = {"diverged": np.append(False, last & diverged)[:, None]}
                if self._has_goal:
                    infos["is_success"] = successes[: steps + 1, row, None].astype(bool)
                episode = EpisodeBuffer(
                    id=index,
                    seed=self._envs.seeds[row],
                    observations=as_observation(take(observations, np.s_[: steps + 1, row])),
                    actions=as_action(take(actions, np.s_[:steps, row])),
                    rewards=rewards[:steps, row],
                    terminations=last & terminated,
                    truncations=last & (not terminated),
                    infos=infos,
                )
                storage.update_episodes([episode])
                facts = {"diverged": diverged, "rewards_sum": results.returns[row]}
                storage.update_episode_metadata([facts], [index])
                for path in (folder / str(index)).iterdir():
                    files[f"{index}/{path.name}"] = path.read_bytes()
                shutil.rmtree(folder / str(index))  # Minari measures the folder at every write.
        return files
