"""What every foreign environment offers beside the `dm_env` protocol."""

import abc
import collections
import contextlib
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any

import dm_env
import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends.single import BorrowedBackend
from physics_tasks.environment.actions import ActionCheck
from physics_tasks.environment.adapted import ForeignCore
from physics_tasks.environment.observations import FLAT_OBSERVATION_KEY
from physics_tasks.physics.physics import Physics
from physics_tasks.render.request import Request
from physics_tasks.seeds import Seed, as_seed, stream_seed
from physics_tasks.tree import Tree, leaves

_global_streams_lock = threading.RLock()


class ForeignEnvironment(ForeignCore):
    """Another library's environment, with this package's seeding, drawing and `info`.

    An observation is always one `OrderedDict` of arrays, which every wrapper takes. A lone array
    is "observations", and a nested one is named by its path, as in "arm/0".

    Attributes:
        source: The environment as its own library made it.
        name: Its id, or else its class.
        seeded_with: The seed that it was last given here, if any.
    """

    step_limit: float
    seeded_with: int | None = None

    def __init__(self, source: Any, name: str, observation_spec: Tree) -> None:
        self.source, self.name = source, name
        self._nested_spec = observation_spec
        self._spec = by_path(observation_spec, observation_spec)
        self._next_seed: int | None = None
        self._stream = np.random.RandomState()  # Wrappers derive their seeds from it.
        self._physics: Physics | None = None
        self._reset_next_step = True
        self._episode_lost = False  # In a copy that could not take it along.
        self._closed = False

    @abc.abstractmethod
    def _start(self, seed: int | None) -> dm_env.TimeStep:
        """Resets the source, with a seed if it has had one since the last reset."""

    @abc.abstractmethod
    def _advance(self, action: Tree) -> dm_env.TimeStep:
        """Steps the source with a checked action."""

    @abc.abstractmethod
    def _mujoco_data(self) -> mujoco.MjData | None:
        """The source's simulation, if it runs on MuJoCo."""

    @abc.abstractmethod
    def _seconds_a_step(self) -> float | None:
        """The time between actions, if the source states it."""

    @abc.abstractmethod
    def _draw(self, height: int, width: int) -> Array:
        """The picture of a source that does not run on MuJoCo, of any size."""

    def _set_action_spec(self, spec: Tree, names: Callable[[mujoco.MjModel], list[str]]) -> None:
        """An unnamed one that has an entry for each control takes the controls' names."""
        model = self.mujoco_model
        if model and getattr(spec, "shape", None) == (model.nu,) and not spec.name:
            spec = spec.replace(name="\t".join(names(model)))
        self._check = ActionCheck(spec)

    def action_spec(self) -> Tree:
        return self._check.spec

    def observation_spec(self) -> Tree:
        return self._spec.copy()

    @property
    def known_seeds(self) -> list[int]:
        return [stream_seed(self._stream)]

    @property
    def mujoco_model(self) -> mujoco.MjModel | None:
        return data.model if (data := self._mujoco_data()) else None

    def reseed(self, seed: Seed) -> None:
        """Seeds the episodes from the next reset on."""
        self.seeded_with = self._next_seed = as_seed(seed)
        self._stream.seed(self.seeded_with)

    def reset(self, seed: Seed | None = None) -> dm_env.TimeStep:
        self._require_open()
        if seed is not None:
            self.reseed(seed)
        self._reset_next_step = True  # Until the source has returned.
        time_step, self._next_seed = self._start(self._next_seed), None
        self._reset_next_step = self._episode_lost = False
        return time_step

    def step(self, action: Tree) -> dm_env.TimeStep:
        self._require_open()
        if self._reset_next_step:
            return self.reset()
        self._require_episode()
        time_step = self._advance(self._check(action))
        self._reset_next_step = time_step.last()
        return time_step

    @property
    def physics(self) -> Physics:
        """The source's own MuJoCo simulation. Without one, this attribute is missing."""
        data = self._mujoco_data()
        if data is None:
            raise AttributeError(f"{self.name} does not run on MuJoCo, so it has no physics")
        # Composer compiles a new model for each episode.
        if self._physics is None or self._physics.data.ptr is not data:
            self._physics = Physics(BorrowedBackend(data))
        return self._physics

    def control_timestep(self) -> float:
        if (seconds := self._seconds_a_step()) is None:
            raise AttributeError(
                f"{self.name} does not state how long a step takes: give it an attribute dt"
            )
        return float(seconds)

    def render(
        self,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        *args: Any,
        **options: Any,
    ) -> Tree:
        """A picture. On MuJoCo this is `Physics.render`; other sources have one camera."""
        self._require_open()
        if self._mujoco_data() is not None:
            return self.physics.render(height, width, camera_id, *args, **options)
        Request(height, width)
        asked = {name: value for name, value in options.items() if value}
        if camera_id not in (-1, 0) or asked or args:
            raise NotImplementedError(
                f"{self.name} does not run on MuJoCo, and draws one colour picture of its own: "
                f"give only height and width, not {asked or args or f'camera {camera_id!r}'}"
            )
        picture = self._draw(height, width)
        if picture is None or np.ndim(picture) != 3:
            raise NotImplementedError(
                f'{self.name} draws no picture. If it can, make it with render_mode="rgb_array"'
            )
        return _resize(np.asarray(picture)[..., :3], height, width)

    def close(self) -> None:
        """Closes the source. Later use raises."""
        was_closed, self._closed = self._closed, True
        if not was_closed and hasattr(self.source, "close"):
            self.source.close()

    def _require_open(self) -> None:
        if self._closed:
            raise RuntimeError(f"{self.name} is closed: make a new one")

    def _require_episode(self) -> None:
        if self._episode_lost:
            raise RuntimeError(
                f"this copy of {self.name} was made in the middle of an episode, which its "
                "library cannot carry over: call reset() on it first"
            )

    def __getstate__(self) -> dict[str, object]:
        self._require_open()
        return vars(self) | {"_physics": None}


def by_path(spec: Tree, value: Tree) -> collections.OrderedDict[str, Tree]:
    """The parts of `value` that lie at the arrays of a nested `spec`, under their paths."""
    parts = [(path or FLAT_OBSERVATION_KEY, part) for path, part in leaves(value, spec)]
    named = collections.OrderedDict(parts)
    if len(named) < len(parts):
        raise ValueError(f"two observations have the same path: {[path for path, _ in parts]}")
    return named


def _resize(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """Each new pixel is the mean of those that it covers, so that thin lines survive."""
    for axis, size in enumerate((height, width)):
        if (old := picture.shape[axis]) != size:
            starts = np.arange(size) * old // size
            counts = np.diff(starts, append=old).clip(1).reshape(-1, *[1] * (2 - axis))
            picture = np.add.reduceat(picture, starts, axis, np.float32) / counts
    return picture.round().astype(np.uint8)


@contextlib.contextmanager
def drawing_from(stream: np.random.RandomState) -> Iterator[None]:
    """Seeds `np.random` and `random` from a stream for the block, and then puts them back."""
    with _global_streams_lock:
        python, numpy = random.getstate(), np.random.get_state()
        seed = int(stream.randint(2**31))
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)


def comes_from(value: object, module: str) -> bool:
    """Whether a value's class, or a base of it, is from a module whose name starts so."""
    return any(kind.__module__.startswith(module) for kind in type(value).__mro__)
