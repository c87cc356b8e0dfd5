"""What every foreign environment offers beside the `dm_env` protocol."""

import abc
import collections
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import dm_env
import mujoco
import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.backends.single import BorrowedBackend
from physics_tasks.environment.base import Core
from physics_tasks.environment.observations import FLAT_OBSERVATION_KEY
from physics_tasks.physics.physics import Physics
from physics_tasks.render.request import make_request
from physics_tasks.seeds import Seed, as_seed, stream_seed
from physics_tasks.tree import Tree, leaves


class ForeignEnvironment(Core):
    """Another library's environment, with this package's seeding, drawing and `info`.

    An observation is always one `OrderedDict` of arrays, which every wrapper takes. A lone array
    is "observations", and a nested one is named by its path, as in "arm/0".

    Attributes:
        source: The environment as its own library made it.
        name: Its id, or else its class.
        seeded_with: The seed that it was last given here, if any.
    """

    step_limit: float = math.inf
    seeded_with: int | None = None

    def __init__(self, source: Any, name: str) -> None:
        self.source = source
        self.name = name
        self._stream = np.random.RandomState()  # Wrappers derive their seeds from it.
        self._physics: Physics | None = None
        self._reset_next_step = True
        self._episode_lost = False  # In a copy that could not take it along.
        self._closed = False

    @abc.abstractmethod
    def _start(self) -> dm_env.TimeStep:
        """Resets the source."""

    @abc.abstractmethod
    def _advance(self, action: Tree) -> dm_env.TimeStep:
        """Steps the source."""

    @abc.abstractmethod
    def _seed(self, seed: int) -> None:
        """Seeds the source's next episodes."""

    @abc.abstractmethod
    def _mujoco_data(self) -> mujoco.MjData | None:
        """The source's simulation, if it runs on MuJoCo."""

    @abc.abstractmethod
    def _seconds_a_step(self) -> float | None:
        """The time between actions, if the source states it."""

    @abc.abstractmethod
    def _draw(self, height: int, width: int) -> Array:
        """The picture of a source that does not run on MuJoCo, of any size."""

    def _with_names(self, spec: Tree, names: Callable[[mujoco.MjModel], Sequence[str]]) -> Tree:
        """An action spec that has an entry for each control takes the controls' names."""
        data = self._mujoco_data()
        if data is None or getattr(spec, "shape", None) != (data.model.nu,):
            return spec
        return spec.replace(name="\t".join(names(data.model)))

    @property
    def seeds(self) -> list[int]:
        return [stream_seed(self._stream)]

    @property
    def mujoco_model(self) -> mujoco.MjModel | None:
        return data.model if (data := self._mujoco_data()) else None

    def reseed(self, seed: Seed) -> None:
        """Seeds the episodes from the next reset on."""
        self.seeded_with = as_seed(seed)
        self._stream.seed(self.seeded_with)
        self._seed(self.seeded_with)

    def reset(self, seed: Seed | None = None) -> dm_env.TimeStep:
        """Starts an episode, after reseeding if `seed` is given."""
        self._require_open()
        if seed is not None:
            self.reseed(seed)
        self._reset_next_step = True  # Until the source has returned.
        time_step = self._start()
        self._reset_next_step = self._episode_lost = False
        return time_step

    def step(self, action: Tree) -> dm_env.TimeStep:
        """Applies an action. At first and after a LAST step, ignores it and starts an episode."""
        self._require_open()
        if self._reset_next_step:
            return self.reset()
        self._require_episode()
        time_step = self._advance(action)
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

    @property
    def control_timestep(self) -> Callable[[], float]:
        """A method that gives the time between actions. It is missing if the source states none."""
        seconds = self._seconds_a_step()
        if seconds is None:
            raise AttributeError(
                f"{self.name} does not state how long a step takes: give it an attribute dt"
            )
        return lambda: float(seconds)

    def render(
        self,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        *args: Any,
        **options: Any,
    ) -> np.ndarray:
        """A picture. On MuJoCo this is `Physics.render`; other sources have one camera."""
        self._require_open()
        if self._mujoco_data() is not None:
            return self.physics.render(height, width, camera_id, *args, **options)
        make_request(height, width)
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

    def snapshot(self) -> NoReturn:
        """Raises `NotImplementedError`."""
        raise NotImplementedError(
            f"{self.name} belongs to another library, which offers no exact snapshots. "
            "Replay its seed and actions"
        )

    def restore(self, snapshot: object) -> NoReturn:
        """Raises `NotImplementedError`."""
        self.snapshot()

    def close(self) -> None:
        """Closes the source. Later use raises."""
        if not self._closed:
            self._closed = True
            self._close()

    def _close(self) -> None:
        if hasattr(self.source, "close"):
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


def comes_from(value: object, module: str) -> bool:
    """Whether a value's class, or a base of it, is from a module whose name starts so."""
    return any(kind.__module__.startswith(module) for kind in type(value).__mro__)
