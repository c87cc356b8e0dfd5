"""Tries action sequences on copies of an environment, under its own reward."""

import dataclasses
from typing import Any

import numpy as np

from physics_tasks.environment import layers
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.loop_batch import LoopBatch
from physics_tasks.environment.make_batch import batch
from physics_tasks.planning.unit_actions import UnitActions
from physics_tasks.snapshots.snapshot import Snapshot

MOST_PLANS_LEFT = 10

# These change no reward, and drawing pixels would cost far more than the physics.
_OBSERVATION_WRAPPERS = frozenset(
    f"physics_tasks.wrappers.{name}"
    for name in ("flatten", "frame_stack", "observation_delay", "observation_noise", "pixels")
)


class Rollouts:
    """A batch of `samples` copies of one environment, or of one row of a batch at a time."""

    def __init__(self, env: Any, samples: int, num_threads: int | None = None) -> None:
        wrappers, core = layers.unwrap(env)
        if isinstance(core, BatchEnvironment):
            for wrapper in wrappers:
                if not isinstance(wrapper, layers.Layer):
                    raise TypeError(
                        f"the planner cannot copy one row through a {type(wrapper).__name__} "
                        "around a batch: wrap the environment before pt.batch"
                    )
        self._env = env
        self._samples = samples
        self._num_threads = num_threads
        self._actions = UnitActions(env.action_spec())
        self._copies: Any = None
        self._made_for: object = None
        self.start(layers.snapshot(env), 0)

    def start(self, snapshot: Snapshot, row: int) -> None:
        """Takes a row of the environment's snapshot as the state that rollouts start from."""
        record = dict(snapshot.rows[row])
        identity = record.pop("identity", snapshot.identity)  # Rows may have models of their own.
        record.pop("time_step", None)
        wrappers, core = layers_of_row(self._env, row)
        # Another library's wrapper is copied together with all that is inside it.
        own = next((i for i, w in enumerate(wrappers) if not isinstance(w, layers.Layer)), None)
        kept = [
            (own is not None and i > own) or type(wrapper).__module__ not in _OBSERVATION_WRAPPERS
            for i, wrapper in enumerate(wrappers)
        ]
        states = zip(record.get("wrappers", []), reversed(kept), strict=True)
        record["wrappers"] = [state for state, keep in states if keep]
        self._start = dataclasses.replace(snapshot, identity=identity, rows=[record], batched=False)
        seconds_left = (core.step_limit - record["step_count"]) * core.control_timestep()
        self._steps_left = seconds_left / layers.control_timestep(self._env)

        settings = identity, core.step_limit, core.control_timestep(), core.physics.legacy_step
        if settings != self._made_for:
            self.close()
            inner = core if own is None else wrappers[own]
            self._copies = batch(inner, self._samples, 0, self._num_threads)
            for wrapper, keep in reversed(list(zip(wrappers[:own], kept, strict=False))):
                self._copies = wrapper.around(self._copies) if keep else self._copies
            self._made_for = settings

    def run(self, plans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tries plans of shape `(samples, steps, actions)`, whose actions are within ±1.

        Returns:
            The discounted rewards, `(samples, steps)`: 0 after a rollout's episode has ended, and
            NaN from where it has diverged. Then how much of its episode each rollout has left, in
            lengths of a plan, up to `MOST_PLANS_LEFT`.
        """
        copies = self._copies
        layers.restore(copies, self._start)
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


def layers_of_row(env: Any, row: int) -> tuple[list[Any], Any]:
    """The wrappers around a row, outermost first, and a single environment like the row's."""
    wrappers, core = layers.unwrap(env)
    if isinstance(core, LoopBatch):
        inner, core = layers.unwrap(core.rows[row])
        return wrappers + inner, core
    return wrappers, core._template if isinstance(core, BatchEnvironment) else core
