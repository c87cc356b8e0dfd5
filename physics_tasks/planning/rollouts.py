"""Tries action sequences on copies of an environment, under its own reward."""

import dataclasses
from typing import cast

import numpy as np

from physics_tasks import backends
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.layer import Layer, layers_of
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.single import Environment
from physics_tasks.planning.unit_actions import UnitActions
from physics_tasks.snapshots.snapshot import Snapshot

MOST_PLANS_LEFT = 10


class Rollouts:
    """A batch of `samples` copies of one environment, or of one row of a batch at a time."""

    def __init__(
        self,
        env: Env,
        samples: int,
        num_threads: int | None = None,
        backend: str = backends.DEFAULT,
    ) -> None:
        for layer in layers_of(env) if env.batch_shape else ():
            if not layer.knows_rows:
                raise TypeError(
                    f"the planner cannot copy one row through a {layer.snapshot_key} around a "
                    "batch: wrap the environment before pt.batch"
                )
        self._env = env
        self._samples = samples
        self._num_threads = num_threads
        self._backend = backend
        self._actions = UnitActions(env.action_spec())
        self._copies: BatchEnvironment | None = None
        self._made_for: object = None
        self.start(env.snapshot(), 0)

    def start(self, snapshot: Snapshot, row: int) -> None:
        """Takes a row of the environment's snapshot as the state that rollouts start from."""
        one = snapshot.row(row)
        record = dict(one.rows[0])
        record.pop("time_step", None)
        layers, core = layers_of_row(self._env, row)
        # Another library's wrapper is copied together with all that is inside it.
        copied = max((i + 1 for i, layer in enumerate(layers) if not layer.knows_rows), default=0)
        # Observations change no reward, and drawing pixels would cost far more than the physics.
        kept = [i for i, layer in enumerate(layers) if i < copied or not layer.only_observes]
        record["wrappers"] = [record["wrappers"][i] for i in kept]
        self._start = dataclasses.replace(one, rows=[record])
        seconds_left = (core.step_limit - record["step_count"]) * core.control_timestep()
        self._steps_left = seconds_left / self._env.control_timestep()

        settings = one.identity, core.step_limit, core.control_timestep(), core.physics.legacy_step
        if settings != self._made_for:
            self.close()
            source = layers[copied - 1] if copied else core
            copies: Env = batch(source, self._samples, 0, self._num_threads, backend=self._backend)
            for i in kept[copied:]:
                copies = layers[i].around(copies)
            self._copies = cast(BatchEnvironment, copies)
            self._made_for = settings

    def run(self, plans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tries plans of shape `(samples, steps, actions)`, whose actions are within ±1.

        Returns:
            The discounted rewards, `(samples, steps)`: 0 after a rollout's episode has ended, and
            NaN from where it has diverged. Then how much of its episode each rollout has left, in
            lengths of a plan, up to `MOST_PLANS_LEFT`.
        """
        copies = self._copies
        assert copies is not None
        copies.restore(self._start)
        rewards, discounts = np.zeros(plans.shape[:2]), np.ones(self._samples)
        running = np.ones(self._samples, bool)
        for step, units in enumerate(plans.swapaxes(0, 1)):
            time_step = copies.step(self._actions.decode(units), None if running.all() else running)
            rewards[:, step] += discounts * time_step.reward  # A row that waits reports 0.
            rewards[copies.diverged, step:] = np.nan
            discounts *= time_step.discount
            running &= ~time_step.last()
            if not running.any():
                break
        left = np.clip(self._steps_left / plans.shape[1] - 1, 0, MOST_PLANS_LEFT)
        return rewards, left * discounts * running

    def close(self) -> None:
        """Frees the copies. The next `start` makes new ones."""
        if self._copies is not None:
            self._copies.close()
        self._copies = self._made_for = None


def layers_of_row(env: Env, row: int) -> tuple[list[Layer], Environment]:
    """The wrappers around a row, innermost first, and a single environment like the row's."""
    core = core_of(env)
    one = core.like_row(row) if isinstance(core, BatchEnvironment) else core
    return layers_of(one) + layers_of(env), cast(Environment, core_of(one))
