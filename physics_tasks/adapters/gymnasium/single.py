"""One environment as a `gymnasium.Env`."""

import numbers

import gymnasium

from physics_tasks.adapters.gymnasium import base
from physics_tasks.environment.base import core_of
from physics_tasks.tree import Tree


class GymnasiumEnv(base.Adapter, gymnasium.Env):
    """A last step with discount 0 is `terminated`, and any other last step is `truncated`."""

    metadata = {"render_modes": base.RENDER_MODES}  # noqa: RUF012 - Each instance has its own.
    _running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Tree] | None = None
    ) -> tuple[Tree, dict[str, Tree]]:
        base.check_options(options)
        if seed is not None:
            self._adapted.reseed(seed)
            is_number = isinstance(seed, numbers.Integral)
            super().reset(seed=int(seed) if is_number else core_of(self._adapted).known_seeds[0])
        observation = self.env.reset().observation
        self._running = True
        return self._observation(observation), self._info()

    def step(self, action: Tree) -> tuple[Tree, float, bool, bool, dict[str, Tree]]:
        # Left to itself, a dm_env would start a new episode and pass that off as a step.
        if not self._running:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset() before step()")
        try:
            time_step = self.env.step(action)
        except RuntimeError:  # The physics diverged. A refused action raises ValueError.
            self._running = False
            raise
        ended = time_step.last()
        self._running = not ended
        terminated = bool(ended and time_step.discount == 0)
        observation, reward = self._observation(time_step.observation), float(time_step.reward)
        return observation, reward, terminated, ended and not terminated, self._info()

    def close(self) -> None:
        self.env.close()
