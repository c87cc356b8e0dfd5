"""The task of `load_model`: reset noise, a given start, and the user's functions."""

# mypy: disable-error-code="override"
import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import cast

import mujoco
import numpy as np

from physics_tasks.adapters.model_physics import ModelPhysics, custom_numbers
from physics_tasks.arrays import Array, as_array
from physics_tasks.backends import BatchBackend
from physics_tasks.compose import ComposedTask, keyframes, term, terms
from physics_tasks.compose.definition import Definition
from physics_tasks.objects import Code
from physics_tasks.physics.model import Model, per_model
from physics_tasks.physics.physics import Physics
from physics_tasks.task.task import Observation
from physics_tasks.tree import Tree

Function = Callable[[ModelPhysics], Tree]

_QPOS_NOISE, _QVEL_NOISE = 0.01, 0.1
_TRIAL_ROWS, _TRIAL_STEPS = 3, 3


@dataclasses.dataclass(frozen=True, eq=False)
class _UserFunction(Code):
    """One of the user's functions, which a snapshot does not replace. Any callable can be a key."""

    function: Function
    role: str

    def __call__(self, physics: Physics) -> Tree:
        if isinstance(physics.backend, BatchBackend):
            fields = physics.backend.row_fields
            _try_on_rows(physics.model, self, frozenset(fields.values.keys() - fields.undeclared))
        return self.function(cast(ModelPhysics, physics))


@term
def _value(physics: Physics, given: _UserFunction) -> Array:
    """A condition, or a reward, which may be a mapping of parts."""
    value = given(physics)
    if given.role == "termination":
        return _broadcast(value, physics, given.role).astype(bool)
    return _broadcast(sum(value.values()) if isinstance(value, Mapping) else value, physics)


@dataclasses.dataclass(eq=False)
class ModelTask(ComposedTask):
    """A model file as an environment.

    Observations, unless a function replaces them: `qpos`, `qvel`, `cinert`, `cvel`,
    `qfrc_actuator`, `cfrc_ext`, `qfrc_constraint`, `geom_distance` and `com_change`.

    Reward: 0, unless a function gives one.
    """

    reset_noise: bool = False
    reward: Function | None = None
    termination: Function | None = None
    observation: Function | None = None

    def __setattr__(self, name: str, value: object) -> None:
        is_function = name in ("reward", "termination", "observation")
        if is_function and value is not None:
            value = _UserFunction(cast(Function, value), name)
        super().__setattr__(name, value)
        if is_function:
            reward = (
                _value(self.reward) if isinstance(self.reward, _UserFunction) else terms.constant(0)
            )
            ends = self.termination
            named = {"termination": _value(ends)} if isinstance(ends, _UserFunction) else {}
            self.definition = Definition({}, reward, named)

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
        if hasattr(self.episode, "start"):
            physics.write_full_state(self.episode.start)
        else:
            if physics.keyframe is not None:
                keyframes.enter(physics, keyframes.share(physics.model, physics.keyframe))
            elif (given := custom_numbers(physics.model, "init_qpos")) is not None:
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

    def get_observation(self, physics: ModelPhysics) -> Observation:
        if not self.observation:
            return Observation(physics.full_observation(), com_change=self.episode.com_change)
        seen = self.observation(physics)
        return Observation(seen) if isinstance(seen, Mapping) else Observation(observations=seen)

    def get_info(self, physics: ModelPhysics) -> dict[str, Tree]:
        if not self.reward or not isinstance(parts := self.reward(physics), Mapping):
            return {}
        return {"reward_parts": {name: _broadcast(part, physics) for name, part in parts.items()}}


def _broadcast(value: object, physics: Physics, role: str = "reward") -> Array:
    array = as_array(value)
    if array.dtype.kind not in "biuf" or array.shape not in ((), physics.batch_shape):
        raise ValueError(f"the {role} function must give one value an environment, got {value!r}")
    # One value for a whole batch is a constant: `_try_on_rows` has refused a sum over the rows.
    return array[()] if array.shape == physics.batch_shape else np.full(physics.batch_shape, array)


@per_model
def _try_on_rows(model: Model, given: _UserFunction, per_row: frozenset[str]) -> None:
    """Raises unless the function gives each row of a small batch what it gives that row alone.

    An `ArrayTask` declares that it takes a batch. A plain function has declared nothing, and
    `np.sum(ctrl**2)` runs on a batch without complaint.
    """
    function, role = given.function, given.role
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
