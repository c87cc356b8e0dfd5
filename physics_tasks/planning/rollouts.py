"""Tries action sequences on copies of an environment, under its own reward."""

import dataclasses
from typing import NamedTuple, cast

import numpy as np

from physics_tasks import backends
from physics_tasks.arrays import join
from physics_tasks.environment.array_batch import ArrayBatch
from physics_tasks.environment.base import Env, core_of
from physics_tasks.environment.batch import BatchEnvironment
from physics_tasks.environment.layer import Layer, layers_of
from physics_tasks.environment.make_batch import batch
from physics_tasks.environment.single import Environment
from physics_tasks.errors import RefusalError
from physics_tasks.planning.unit_actions import UnitActions
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.tree import Tree, take

MOST_PLANS_LEFT = 10
MOMENT = 0.15  # Seconds.


class Trial(NamedTuple):
    """What came of some plans.

    Attributes:
        rewards: Discounted, `(steps, samples)`. They are 0 after a rollout's episode has ended, and
            NaN from where it has diverged.
        futures: How much of its episode each rollout has left, in lengths of a plan, up to
            `MOST_PLANS_LEFT`.
        start: The positions and velocities that all started from. `ends` are each one's last.
        motions: Each one's last velocities, and what its accelerations add to them in a `MOMENT`.
    """

    rewards: np.ndarray
    futures: np.ndarray
    start: np.ndarray
    ends: np.ndarray
    motions: np.ndarray


class Rollouts:
    """A batch of `samples` copies of one environment, or of one row of a batch at a time.

    With no `backend` they are compiled, if the model allows.
    """

    def __init__(
        self,
        env: Env,
        samples: int,
        num_threads: int | None = None,
        backend: str | None = None,
    ) -> None:
        for layer in layers_of(env) if env.batch_shape else ():
            if not layer.knows_rows:
                raise TypeError(
                    f"the planner cannot copy one row through a {layer.snapshot_key} around a "
                    "batch: wrap the environment before pt.batch"
                )
        self._env = env
        self.samples = samples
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
            around = [layers[i] for i in kept[copied:]]
            try:
                self._copies = self._copy(source, around, self._backend or "compiled")
            except RefusalError:
                if self._backend:
                    raise
                self._copies = self._copy(source, around, backends.DEFAULT)
            self._made_for = settings

    def _copy(self, source: Env, layers: list[Layer], backend: str) -> BatchEnvironment:
        copies: Env = batch(source, self.samples, 0, self._num_threads, backend=backend)
        for layer in layers:
            copies = layer.around(copies)
        copies.restore(self._start)  # Only now is the physics compiled, or refused.
        return cast(BatchEnvironment, copies)

    @property
    def is_compiled(self) -> bool:
        """Whether one kernel steps the physics of all the copies."""
        core = core_of(cast(Env, self._copies))
        return isinstance(core, ArrayBatch) and core.backend == "compiled"

    def resize(self, samples: int) -> None:
        """The next `start` makes this many copies."""
        if samples != self.samples:
            self.samples = samples
            self.close()

    @property
    def is_fused(self) -> bool:
        """Whether a whole rollout is one call of a kernel."""
        return isinstance(self._copies, ArrayBatch) and self._copies.rolls_out()

    def run(self, plans: np.ndarray) -> Trial:
        """Tries plans of shape `(steps, samples, actions)`, whose actions are within ±1."""
        copies = self._copies
        assert copies is not None
        copies.restore(self._start)
        start = _states(copies)[0]
        rewards, actions = np.zeros(plans.shape[:2]), self._actions.decode(plans)
        steps = int(np.clip(np.ceil(self._steps_left - 1e-9), 1, len(plans)))
        if isinstance(copies, ArrayBatch) and copies.rolls_out():
            going_on = _discounted(*copies.roll_out(take(actions, slice(steps))), rewards)
        else:
            going_on = _stepped(copies, actions, rewards)
        left = min(max(self._steps_left / len(plans) - 1, 0), MOST_PLANS_LEFT)
        data = copies.physics.data
        motions = join(data.qvel, MOMENT * data.qacc_warmstart)  # The last step's acceleration.
        return Trial(rewards, left * going_on, start, _states(copies), motions)

    def close(self) -> None:
        """Frees the copies. The next `start` makes new ones."""
        if self._copies is not None:
            self._copies.close()
        self._copies = self._made_for = None


def _states(copies: BatchEnvironment) -> np.ndarray:
    return join(copies.physics.data.qpos, copies.physics.data.qvel)


def _stepped(copies: BatchEnvironment, actions: Tree, rewards: np.ndarray) -> np.ndarray:
    """Fills in the discounted rewards. Returns each rollout's discount, or 0 if it has ended."""
    discounts, running = np.ones(copies.num_envs), np.ones(copies.num_envs, bool)
    for step in range(len(rewards)):
        time_step = copies.step(take(actions, step), None if running.all() else running)
        rewards[step] += discounts * time_step.reward  # A row that waits reports 0.
        rewards[step:, copies.diverged] = np.nan
        discounts *= time_step.discount
        running &= ~time_step.last()
        if not running.any():
            break
    return discounts * running


def _discounted(earned: np.ndarray, finals: np.ndarray | None, rewards: np.ndarray) -> np.ndarray:
    """As `_stepped`, from the results of steps that went on past the ends of episodes."""
    rewards[: len(earned)] = earned
    if finals is None:
        return np.ones(rewards.shape[1])
    ended = np.logical_or.accumulate(~np.isnan(finals))
    rewards[1 : len(earned)][ended[:-1]] = 0
    return 1.0 * ~ended[-1]


def layers_of_row(env: Env, row: int) -> tuple[list[Layer], Environment]:
    """The wrappers around a row, innermost first, and a single environment like the row's."""
    core = core_of(env)
    one = core.like_row(row) if isinstance(core, BatchEnvironment) else core
    return layers_of(one) + layers_of(env), cast(Environment, core_of(one))
