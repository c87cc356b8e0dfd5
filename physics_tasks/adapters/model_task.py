"""The task of `load_model`: reset noise, a given start, and the user's functions."""

# mypy: disable-error-code="override"
import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from physics_tasks.adapters.model_physics import ModelPhysics, custom_numbers
from physics_tasks.arrays import Array
from physics_tasks.objects import Code
from physics_tasks.physics.model import Model, per_model
from physics_tasks.task.task import ArrayTask, Observation, end_where

Function = Callable[[ModelPhysics], Any]

_QPOS_NOISE, _QVEL_NOISE = 0.01, 0.1
_TRIAL_ROWS, _TRIAL_STEPS = 3, 3


@dataclasses.dataclass(frozen=True, eq=False)
class _Given(Code):
    """One of the user's functions, which a snapshot does not replace. Any callable can be a key."""

    function: Function

    def __call__(self, physics: ModelPhysics) -> Any:
        return self.function(physics)


@dataclasses.dataclass(eq=False)
class ModelTask(ArrayTask):
    """A model file as an environment.

    Observations, unless a function replaces them: `qpos`, `qvel`, `cinert`, `cvel`,
    `qfrc_actuator`, `cfrc_ext`, `qfrc_constraint`, `geom_distance` and `com_change`.

    Reward: 0, unless a function gives one.
    """

    reset_noise: bool = False
    reward: Function | None = None
    termination: Function | None = None
    observation: Function | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        is_function = name in ("reward", "termination", "observation") and value is not None
        super().__setattr__(name, _Given(value) if is_function else value)

    @contextlib.contextmanager
    def starting_from(self, physics: ModelPhysics, state: Array) -> Iterator[None]:
        """Makes the resets within the block start from a full state, without noise."""
        start = physics.complete_state(state)
        self.episode.start = np.broadcast_to(start, physics.batch_shape + start.shape[-1:])
        try:
            yield
        finally:
            del self.episode.start

    def initialize_episode(self, physics: ModelPhysics) -> None:
        data = physics.data
        if "start" in vars(self.episode):
            physics.write_full_state(self.episode.start)
        else:
            if (given := custom_numbers(physics.model, "init_qpos")) is not None:
                data.qpos[:] = given
            if self.reset_noise:
                data.qpos += _QPOS_NOISE * self.random.standard_normal(physics.model.nq)
                data.qvel += _QVEL_NOISE * self.random.standard_normal(physics.model.nv)
            mujoco.mj_normalizeQuat(physics.model.ptr, data.qpos)
        self.episode.com_before = self.episode.com_change = np.zeros(3)

    def before_step(self, action: Array, physics: ModelPhysics) -> None:
        self.episode.com_before = physics.data.subtree_com[..., 0, :]
        super().before_step(action, physics)

    def after_step(self, physics: ModelPhysics) -> None:
        self.episode.com_change = physics.data.subtree_com[..., 0, :] - self.episode.com_before

    def get_observation(self, physics: ModelPhysics) -> Any:
        if not self.observation:
            return Observation(physics.full_observation(), com_change=self.episode.com_change)
        seen = self._call("observation", physics)
        return Observation(seen) if isinstance(seen, Mapping) else Observation(observations=seen)

    def get_reward(self, physics: ModelPhysics) -> Array:
        reward = self._call("reward", physics) if self.reward else 0.0
        total = sum(reward.values()) if isinstance(reward, Mapping) else reward
        return _one_a_row(total, physics, "reward")

    def get_termination(self, physics: ModelPhysics) -> Array:
        if not self.termination:
            return None
        done = _one_a_row(self._call("termination", physics), physics, "termination")
        return end_where(done.astype(bool))

    def get_info(self, physics: ModelPhysics) -> dict[str, Any]:
        parts = self._call("reward", physics) if self.reward else None
        if not isinstance(parts, Mapping):
            return {}
        return {"reward_parts": {k: _one_a_row(v, physics, "reward") for k, v in parts.items()}}

    def _call(self, role: str, physics: ModelPhysics) -> Any:
        if physics.batch_shape:
            _try_on_rows(physics.model, getattr(self, role), role, self.edited_fields())
        return getattr(self, role)(physics)


def _one_a_row(value: Any, physics: ModelPhysics, role: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.shape not in ((), physics.batch_shape):
        raise ValueError(f"the {role} function must give one value an environment, got {value!r}")
    # One value for a whole batch is a constant: `_try_on_rows` has refused a sum over the rows.
    return np.broadcast_to(array, physics.batch_shape)[()]


@per_model
def _try_on_rows(model: Model, function: _Given, role: str, per_row: tuple[str, ...]) -> None:
    """Raises unless the function gives each row of a small batch what it gives that row alone.

    An `ArrayTask` declares that it takes a batch. A plain function has declared nothing, and
    `np.sum(ctrl**2)` runs on a batch without complaint.
    """
    singles = [ModelPhysics(mujoco.MjData(model.ptr))]
    singles += [copy.copy(singles[0]) for _ in range(_TRIAL_ROWS - 1)]
    rows = singles[0].batched(_TRIAL_ROWS, 1, per_row)
    random = np.random.default_rng(0)
    states = random.normal(0, 0.1, rows.full_state().shape)
    states[:, : model.nq] += rows.init_qpos
    for physics, state in [(rows, states), *zip(singles, states, strict=True)]:
        with physics.suppress_physics_errors():
            physics.set_full_state(state)
            physics.step(_TRIAL_STEPS)
    advice = "Index from the end, as in qpos[..., 0], and reduce over axis=-1"
    alone = [function(physics) for physics in singles]
    try:
        together = function(rows)
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"the {role} function fails on a batch: {error}. {advice}") from error
    for name in together if isinstance(together, Mapping) else [None]:
        actual, *expected = (x if name is None else x[name] for x in (together, *alone))
        constant = type(actual) in (int, float) and role == "reward"  # Not NumPy's sum of zeros.
        if not (constant or np.shape(actual) == np.shape(expected)) or not np.allclose(
            actual, expected, equal_nan=True
        ):
            what = f"the {role} function" + ("" if name is None else f"'s {name!r}")
            raise ValueError(f"{what} differs between a batch and its rows alone. {advice}")
