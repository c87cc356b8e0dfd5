"""`Task`, for one environment, and `ArrayTask`, for one or many."""

import abc
import types
from collections.abc import Mapping
from typing import ClassVar, Self, TypeAlias, cast

import numpy as np

from physics_tasks import copies, objects, seeds
from physics_tasks.arrays import Array
from physics_tasks.caching import cached_property
from physics_tasks.physics.action_specs import Bounds, action_spec
from physics_tasks.physics.physics import Physics
from physics_tasks.task.row_streams import RowStreams
from physics_tasks.task.state import State
from physics_tasks.tree import Tree

Seed: TypeAlias = seeds.Seed | None

# The attributes in which a task has a value for each row, and the others that this package keeps.
ROW_ATTRIBUTES = ("_random", "_seed", "episode")
OWN_ATTRIBUTES = (
    *ROW_ATTRIBUTES,
    *("varied_ranges", "varied_fields", "_visualize_reward", "_physics_steps"),
)
# If `get_info` has the first key, an environment adds the second to what is under it.
ENDED_BY, TIME_LIMIT = "ended_by", "time_limit"

_TINTED = ["self", "effector", "target"]
_TINT_FROM = [f"{material}_default" for material in _TINTED]
_TINT_TO = [f"{material}_highlight" for material in _TINTED]


class Observation(dict[str, Tree]):
    """Named arrays whose order counts, as an `OrderedDict`'s does. It is quicker to make."""

    __slots__ = ()


class Task(abc.ABC):
    """Defines the initial states, observations and rewards of one environment.

    A subclass need not call `__init__`, so it can be a dataclass.

    Attributes:
        extra_actions: The names and bounds of the task's own actions, which come before the
            model's controls in an action.
        key_actions: For the viewer: the values that named actions take while a key is down, such
            as `{"left": {"slide": -1}}`.
        model_edits: The model fields that the task writes to, such as "geom_pos" or
            "opt.gravity". An `ArrayTask` must list them all. Any task must list the meshes and
            textures that it edits through `model.ptr`, for snapshots to carry them.
        uses_generator: Whether `random` is NumPy's `Generator`, seeded as in Gymnasium.
        first_info: The entries of `get_info` that a reset has, if the others tell of a step.
    """

    extra_actions: ClassVar[Mapping[str, Bounds]] = {}
    key_actions: ClassVar[Mapping[str, Mapping[str, float]]] = {}
    model_edits: ClassVar[tuple[str, ...]] = ()
    uses_generator: ClassVar[bool] = False
    first_info: ClassVar[tuple[str, ...] | None] = None

    # What `pt.randomize` was asked for, and the model fields that this varies.
    varied_ranges: Mapping[str, np.ndarray] = types.MappingProxyType({})
    varied_fields: tuple[str, ...] = ()

    _random: np.random.RandomState | None = None
    _seed: int | None = None
    _visualize_reward = False

    def __init__(self, random: Seed = None) -> None:
        self.random = random

    @property
    def random(self) -> np.random.RandomState:
        """The `RandomState` to draw everything from. Assign it a seed or another `RandomState`."""
        if self._random is None:
            self._random = self._new_stream()
        return self._random

    @random.setter
    def random(self, seed: Array) -> None:
        if seed is None:
            self._random, self._seed = self._new_stream(), None
        elif seed is np.random:
            self.random = seeds.GLOBAL_STREAM
        elif is_stream_for(self, seed):
            self._random, self._seed = seed, seeds.stream_seed(seed)
        elif np.ndim(seed) or isinstance(seed, np.random.BitGenerator):  # As dm_control takes.
            self._random = self._new_stream(seed)
            self._seed = seeds.stream_seed(self._random)
        else:
            self._seed = seeds.as_seed(seed)
            self._random = self._new_stream(self._seed)

    def _new_stream(self, seed: Array = None) -> np.random.RandomState:
        make = np.random.default_rng if self.uses_generator else np.random.RandomState
        return cast(np.random.RandomState, make(seed))

    @property
    def seeded_with(self) -> int | None:
        """The task's seed, one that follows from the stream that it was given, or else None."""
        return self._seed

    @cached_property
    def episode(self) -> State:
        """Where to keep what changes between episodes: `self.episode.goal = ...`."""
        return State()

    @property
    def visualize_reward(self) -> bool:
        """Whether to tint the Control Suite's materials by the reward."""
        return self._visualize_reward

    @visualize_reward.setter
    def visualize_reward(self, value: bool) -> None:
        if not isinstance(value, bool):
            raise ValueError(f"visualize_reward must be True or False, got {value!r}")
        self._visualize_reward = value

    def edited_fields(self) -> tuple[str, ...]:
        """`model_edits`, and whatever the task's settings add to them."""
        tinted = ("mat_rgba",) if self._visualize_reward else ()
        return (*self.model_edits, *self.varied_fields, *tinted)

    def adapt_model(self, physics: Physics) -> None:  # noqa: B027
        """Makes any edits that the task needs in its model. Runs once, in `Environment`."""

    def initialize_model(self, physics: Physics) -> None:  # noqa: B027
        """Draws what stays fixed over episodes. Runs each time that the environment is seeded."""

    def initialize_episode(self, physics: Physics) -> None:
        """Sets the first state of an episode. It always gets one environment, freshly reset."""
        self.after_step(physics)

    def before_step(self, action: Array, physics: Physics) -> None:
        """Applies the action. The default sets the controls, and skips any `extra_actions`."""
        physics.set_control(
            action[..., len(self.extra_actions) :] if self.extra_actions else action
        )

    def after_step(self, physics: Physics) -> None:
        """Runs after the physics, and before the reward and the observation."""
        if self._visualize_reward:
            # The fourth power keeps the good rewards apart.
            blend = np.clip(self.get_reward(physics), 0, 1)[..., None, None] ** 4
            colours = physics.named.model.mat_rgba
            colours[_TINTED] = blend * colours[_TINT_TO] + (1 - blend) * colours[_TINT_FROM]

    @abc.abstractmethod
    def get_observation(self, physics: Physics) -> Tree:
        """A mapping of names to arrays. The environment copies them."""

    @abc.abstractmethod
    def get_reward(self, physics: Physics) -> Array:
        """The reward for the step just taken."""

    def get_termination(self, physics: Physics) -> Array:
        """None to go on, or the final discount to end the episode. See also `end_where`."""
        return None

    def get_info(self, physics: Physics) -> dict[str, Tree]:
        """Facts about the latest step that are no part of the observation, for `env.info`.

        By convention "is_success" tells whether a goal is met, and "reward_parts" maps the name
        of each part of the reward to its value. It must change nothing and draw nothing.
        """
        return {}

    def action_spec(self, physics: Physics) -> Tree:
        """The spec of one environment's action. Override `before_step` too if you replace it."""
        return action_spec(physics, self.extra_actions)

    def observation_spec(self, physics: Physics) -> Tree:
        """Optional. By default the environment infers the spec from an observation."""
        raise NotImplementedError

    def step_spec(self, physics: Physics) -> Tree:
        """Optional: the spec of a whole time step."""
        raise NotImplementedError


class ArrayTask(Task):
    """A task that runs on the fast batched path, by keeping four rules.

    1. The step-time hooks, from `before_step` to `get_termination`, work on arrays with
       `physics.batch_shape` in front. Index from the end, and reduce over `axis=-1`.
    2. Whatever changes between episodes or steps lives in `self.episode`.
    3. `model_edits` lists the model fields that the task writes to.
    4. Random numbers come from `self.random`.

    Attributes:
        parallel_resets: Whether a batch runs `initialize_episode` on all its threads. It pays
            when most of a reset's time goes to long calls into MuJoCo, such as settling steps.
    """

    parallel_resets: ClassVar[bool] = False

    _physics_steps = 1  # Its environment's.

    def check_rows(self, physics: Physics) -> None:
        """Raises if the task cannot serve a batch. It gets one simulation, as a batch is made."""

    def twin(self, random: seeds.Stream | RowStreams | None, episode: State) -> Self:
        """A copy with the same settings, and the given stream and variables."""
        own = {"_random": random, "episode": episode}
        memo: dict[int, object] = {id(vars(self)[n]): own[n] for n in own if vars(self).get(n)}
        other = copies.deep_copy(self, memo, _uncopied)
        vars(other).update(own)
        return other


def is_stream_for(task: Task, value: object) -> bool:
    """Whether it is of the kind that the task draws from."""
    return isinstance(value, np.random.Generator if task.uses_generator else np.random.RandomState)


def set_stream(task: Task, stream: seeds.Stream | RowStreams, seed: int | None) -> None:
    """Gives a task this very stream, and the seed that `seeded_with` is to tell."""
    vars(task).update(_random=stream, _seed=seed)


def set_physics_steps(task: Task, count: int) -> None:
    """Tells a task how many physics steps make a control step."""
    if isinstance(task, ArrayTask):
        vars(task)["_physics_steps"] = count


def control_timestep(task: ArrayTask, physics: Physics) -> Array:
    """The time between a task's actions, in seconds."""
    return task._physics_steps * physics.timestep()


def with_time_limit(info: dict[str, Tree], reached: Array) -> dict[str, Tree]:
    """A task's info, with the time limit among the reasons for an end if it gives those."""
    if isinstance(reasons := info.get(ENDED_BY), dict):
        return {**info, ENDED_BY: {**reasons, TIME_LIMIT: reached}}
    return info


def known_seed(task: Task) -> int:
    """The task's seed or, if it has none, one that follows from its stream."""
    return seeds.stream_seed(task.random) if task.seeded_with is None else task.seeded_with


def _uncopied(part: object) -> object | None:
    return part if isinstance(part, objects.Handle) else None


def end_where(done: Array, discount: float = 0.0) -> Array:
    """A result for `get_termination`: `discount` where `done`, and NaN for "go on" elsewhere."""
    if isinstance(done, bool | np.bool_):
        return discount if done else None
    return np.where(done, discount, np.nan)
