"""What Gymnasium's tasks share: their order of work in a step, their start, and their factory."""

import abc
import dataclasses
import functools
import os
from typing import ClassVar

import mujoco
import numpy as np

import physics_tasks as pt
from physics_tasks.arrays import Array, components, join, vector
from physics_tasks.errors import require_count, unknown
from physics_tasks.physics.action_specs import EitherPrecision
from physics_tasks.suite import registry
from physics_tasks.suite.base import SuiteTask
from physics_tasks.suite.gymnasium import models

Named = dict[str, Array]
Range = tuple[float, float]

VELOCITIES = ("x_velocity", "y_velocity")

_NUMBERS: dict[object, tuple[tuple[int, ...], str]] = {
    bool: ((), "True or False"),
    float: ((), "a number"),
    Range: ((2,), "a lower and an upper limit"),
}

settings = dataclasses.dataclass(kw_only=True)


@settings
class GymnasiumTask(SuiteTask):
    """Observes one vector. `episode.outcome` has the latest step's numbers, which the info names.

    As in Gymnasium, a step ends with `mj_step`, so the derived fields are one substep behind.

    Attributes:
        init_qpos: The positions around which episodes start.
        init_qvel: The velocities, likewise.
    """

    uses_generator = True
    first_info: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[tuple[str, ...]] = (
        *("xml_file", "frame_skip", "exclude_current_positions_from_observation"),
        *(f"include_{f}_in_observation" for f in ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")),
    )

    episode_steps: ClassVar[int] = 1000
    view: ClassVar[models.View] = {}  # Of the free camera.
    lagging: ClassVar[tuple[str, ...]] = ()  # The derived fields that it reads.

    xml_file: str
    frame_skip: int

    def adapt_model(self, physics: pt.Physics) -> None:
        self.init_qpos, self.init_qvel = physics.model.qpos0.copy(), np.zeros(physics.model.nv)
        self.begin(physics)
        self._names = tuple(self.outcome(physics))

    def action_spec(self, physics: pt.Physics) -> EitherPrecision:
        return _spec(physics.model.ptr.actuator_ctrlrange.tobytes(), physics.action_spec().name)

    def initialize_episode(self, physics: pt.Physics) -> None:
        physics.data.qpos[:], physics.data.qvel[:] = self.first_state()
        self.begin(physics)
        self.episode.outcome = np.zeros(len(self._names))

    def begin(self, physics: pt.Physics) -> None:
        """Makes the variables that `before_step` sets."""
        self.episode.control_cost = 0.0

    @abc.abstractmethod
    def first_state(self) -> tuple[Array, Array]:
        """Draws `qpos` and `qvel`."""

    def near(self, centre: np.ndarray, spread: float) -> Array:
        """Draws each number evenly from within ±`spread` of the centre's."""
        return centre + self.random.uniform(-spread, spread, centre.shape)

    def before_step(self, action: Array, physics: pt.Physics) -> None:
        physics.set_control(action)
        if (weight := self.control_weight()) is not None:
            cost = weight * np.add.reduce(action * action, -1)  # In the action's own precision.
            self.episode.control_cost = cost.astype(float)

    def after_step(self, physics: pt.Physics) -> None:
        self.episode.outcome = vector(*self.outcome(physics).values())
        super().after_step(physics)

    def control_weight(self) -> float | None:
        """The factor of |action|² in `episode.control_cost`, if the reward uses that."""
        return None

    @abc.abstractmethod
    def senses(self, physics: pt.Physics) -> Named:
        """The parts of the observation, in order."""

    @abc.abstractmethod
    def outcome(self, physics: pt.Physics) -> Named:
        """What has come of a step: the terms of the reward, and any velocities."""

    def readings(self, physics: pt.Physics) -> Named:
        """The rest of the info, which a reset has too."""
        return {}

    def observation_structure(self, physics: pt.Physics) -> dict[str, int]:
        """The length of each part of the observation."""
        return {name: part.shape[-1] for name, part in self.senses(physics).items()}

    def get_observation(self, physics: pt.Physics) -> pt.Observation:
        return pt.Observation({pt.FLAT_OBSERVATION_KEY: join(*self.senses(physics).values())})

    def get_reward(self, physics: pt.Physics) -> Array:
        named = zip(self._names, components(self.episode.outcome), strict=True)
        return sum([value for name, value in named if name not in VELOCITIES])

    def get_info(self, physics: pt.Physics) -> Named:
        outcome = zip(self._names, components(self.episode.outcome), strict=True)
        return {**self.readings(physics), **dict(outcome)}


@settings
class NoisyStart(GymnasiumTask):
    """Starts within ±`reset_noise_scale` of its state, or with velocities of that deviation."""

    has_normal_velocities: ClassVar[bool] = False

    reset_noise_scale: float

    def first_state(self) -> tuple[Array, Array]:
        qpos = self.near(self.init_qpos, scale := self.reset_noise_scale)
        if self.has_normal_velocities:
            return qpos, self.init_qvel + scale * self.random.standard_normal(self.init_qvel.shape)
        return qpos, self.near(self.init_qvel, scale)


def column(array: Array, *index: int) -> Array:
    """One number of each environment."""
    return array.item(index) if array.ndim == len(index) else array[..., *index]


def end_unless(goes_on: Array) -> Array:
    """A result for `get_termination`."""
    return pt.end_where(goes_on ^ True)  # On a Python bool, `~` gives an integer.


@functools.lru_cache(64)
def _spec(ranges: bytes, name: str) -> EitherPrecision:
    low, high = np.frombuffer(ranges).reshape(-1, 2).T
    return EitherPrecision(low.shape, np.float32, low, high, name)


def define(name: str, kind: type[GymnasiumTask]) -> None:
    """Registers a task, whose keywords are its settings and `default_camera_config`."""
    registry.define(f"gymnasium {name}", "gymnasium", _make, kind)


def _is_numbers(value: Array, shape: tuple[int, ...]) -> bool:
    array = np.asarray(value)
    return array.shape == shape and array.dtype.kind in "biuf" and not np.isnan(array).any()


def _make(kind: type[GymnasiumTask], /, **keywords: Array) -> pt.Environment:
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    for name, value in keywords.items():
        if name not in (known := [*types, "default_camera_config"]):
            # TorchRL tries keywords of its own, and looks for Python's words in the error.
            words = f"{kind.__name__} got an unexpected keyword argument {name!r}"
            raise TypeError(f"{words}: {unknown('task keyword', name, known)}")
        if (wanted := _NUMBERS.get(types.get(name))) and not _is_numbers(value, wanted[0]):
            raise ValueError(f"{name} must be {wanted[1]}, got {value!r}")
    view = keywords.pop("default_camera_config", kind.view) or {}
    if "xml_file" in keywords:
        keywords["xml_file"] = os.fspath(keywords["xml_file"])
    task = kind(**keywords)
    model = models.load(task.xml_file, kind.lagging, view)
    sub_steps = require_count("frame_skip", task.frame_skip)
    seconds = kind.episode_steps * sub_steps * model.opt.timestep
    physics = pt.Physics(mujoco.MjData(model))
    return pt.Environment(physics, task, seconds, n_sub_steps=sub_steps, legacy_step=False)
