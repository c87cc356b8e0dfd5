"""`Env`: what every environment offers, be it one or a batch, wrapped or not, ours or adapted."""

import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import dm_env
import mujoco

from physics_tasks import backends
from physics_tasks.caching import cached_property
from physics_tasks.physics.physics import Physics
from physics_tasks.seeds import Seed
from physics_tasks.snapshots.snapshot import Snapshot
from physics_tasks.task.task import Task
from physics_tasks.tree import Tree

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MYPY = False
if MYPY:  # dm_env ships no types, and mypy lets a subclass of an untyped class have any attribute.

    class _DmEnvironment:
        def action_spec(self) -> Tree: ...
        def observation_spec(self) -> Tree: ...
        def reward_spec(self) -> Tree: ...
        def discount_spec(self) -> Tree: ...
        def close(self) -> None: ...
        def __enter__(self) -> Self: ...
        def __exit__(self, *error: object) -> None: ...
else:
    _DmEnvironment = dm_env.Environment


def _typed_as(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[[Callable[..., Result]], Callable[Concatenate[Any, Arguments], Result]]:
    """Tells type checkers that a method takes the arguments of the one that it passes them to."""
    return lambda decorated: decorated


class Env(_DmEnvironment, abc.ABC):
    """A `dm_env.Environment` that can also be seeded, drawn and saved. `pt.make` gives one.

    Attributes:
        batch_shape: `(num_envs,)` for a batch, wrapped or not, and `()` for one environment.
        backend: What steps its physics: "mujoco", "compiled", or None for another engine.
        inner_env: The environment within this one, if it is a wrapper.
        info: Facts about the latest step that are no part of the observation.
        step_limit: The most steps in an episode, or infinity.
        physics: The simulation. It is missing unless the environment runs on MuJoCo.
        task: It is missing from another library's environment, and from a batch that is a loop.
        source: Only what `pt.make` made of another library's environment has it: the original.
    """

    batch_shape: tuple[int, ...] = ()
    inner_env: "Env | None" = None
    source: Any

    if TYPE_CHECKING:  # A wrapper passes these on, unless it has its own.

        @property
        def backend(self) -> str | None: ...
        @property
        def info(self) -> dict[str, Tree]: ...
        @property
        def step_limit(self) -> float: ...
        @property
        def physics(self) -> Physics: ...
        @property
        def task(self) -> Task: ...

    @abc.abstractmethod
    def reset(self, seed: Seed | None = None) -> dm_env.TimeStep:
        """Starts an episode, after reseeding if `seed` is given."""

    @abc.abstractmethod
    def step(self, action: Tree) -> dm_env.TimeStep:
        """Applies an action. At first and after a LAST step, ignores it and starts an episode."""

    @abc.abstractmethod
    def reseed(self, seed: Seed) -> None:
        """Makes the next episodes those of a new environment with this seed."""

    @abc.abstractmethod
    def control_timestep(self) -> float:
        """The time between actions, in seconds. `AttributeError` if a library states none."""

    @_typed_as(Physics.render)
    def render(self, *args: Any, **kwargs: Any) -> Tree:
        """A picture, or one for each row of a batch. The arguments are `Physics.render`'s."""
        return self.physics.render(*args, **kwargs)

    @abc.abstractmethod
    def snapshot(self) -> Snapshot:
        """Saves everything that the future depends on, the state of wrappers too."""

    @abc.abstractmethod
    def restore(self, snapshot: Snapshot) -> None:
        """Returns to a snapshot that was taken through the same wrappers."""


class Core(Env):
    """An environment or a batch with no other inside it.

    Attributes:
        known_seeds: For each row, or for the one environment, a number that follows from its seed.
        seeded_with: One environment's seed, or None if it is known to have none.
    """

    if TYPE_CHECKING:

        @property
        def known_seeds(self) -> list[int]: ...
        @property
        def seeded_with(self) -> int | None: ...

    @property
    def backend(self) -> str | None:
        """What steps its physics: "mujoco", "compiled", or None for another engine."""
        return backends.DEFAULT

    @property
    def defined_by(self) -> object:
        """The object that says what it is about: a task, or another library's own."""
        return self.task

    @cached_property
    def name(self) -> str:
        """What an error calls it."""
        return type(self.defined_by).__name__

    @property
    def mujoco_model(self) -> mujoco.MjModel | None:
        """None if it does not run on MuJoCo."""
        return self.physics.model.ptr


def core_of(env: Env) -> Core:
    """What lies within any wrappers."""
    while env.inner_env is not None:
        env = env.inner_env
    assert isinstance(env, Core)
    return env


def step_seconds(env: Env) -> float | None:
    """The time between actions, if the environment states it."""
    try:
        return float(env.control_timestep())
    except AttributeError:
        return None


def default_camera(model: mujoco.MjModel | None) -> int:
    """Camera 0, which usually follows the robot, or the free camera if there is none."""
    return 0 if model and model.ncam else -1
