"""Terms that remember: the actions taken, a term's last value, and noise."""

import numpy as np

from physics_tasks.arrays import Array, as_array
from physics_tasks.compose.stateful import Random, Stateful, Variables, run_of
from physics_tasks.compose.term import Reader, Term
from physics_tasks.errors import unknown
from physics_tasks.physics.physics import Physics

_DISTRIBUTIONS = ("uniform", "normal")


def _require_reader(name: str, reader: Reader) -> Reader:
    if not callable(reader):
        raise TypeError(f"{name} takes a term or a function of the physics, got {reader!r}")
    return reader


class _LastAction(Stateful):
    reads_poses = False

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        known = state.get("action")
        task = run_of(physics, self).task
        state.action = np.zeros((task.action_spec(physics) if known is None else known).shape)

    def before_step(
        self, action: Array, physics: Physics, state: Variables, random: Random
    ) -> None:
        state.action = action

    def value(self, physics: Physics, state: Variables) -> Array:
        return state.action


class _ActionRate(_LastAction):
    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        super().reset(physics, state, random)
        state.rate = 0.0

    def before_step(
        self, action: Array, physics: Physics, state: Variables, random: Random
    ) -> None:
        state.rate = np.square(action - state.action).sum(axis=-1)
        state.action = action

    def value(self, physics: Physics, state: Variables) -> Array:
        return state.rate


def last_action() -> Term:
    """The latest action, within its limits and before any delay. It is zero at first."""
    return _LastAction()


def action_rate() -> Term:
    """The sum of the squares of the latest action's differences from the one before."""
    return _ActionRate()


class _Change(Stateful):
    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        state.before = state.latest = 1.0 * self.reader(physics)

    def update(self, physics: Physics, state: Variables, random: Random) -> None:
        state.before, state.latest = state.latest, 1.0 * self.reader(physics)

    def value(self, physics: Physics, state: Variables) -> Array:
        return state.latest - state.before


def change(reader: Reader) -> Term:
    """How much a term has changed over the latest step. It is zero at first."""
    return _Change(_require_reader("change", reader))


class _Noisy(Stateful):
    reads_poses = False  # Only for their shape.

    def __init__(self, reader: Reader, scale: np.ndarray, distribution: str) -> None:
        self.reader, self.scale, self.distribution = reader, scale, distribution

    def _draw(self, random: Random, shape: tuple[int, ...]) -> Array:
        if self.distribution == "normal":
            return self.scale * random.standard_normal(shape)
        return self.scale * (2 * random.random(shape) - 1)

    def reset(self, physics: Physics, state: Variables, random: Random) -> None:
        if (known := state.get("noise")) is None:
            known = as_array(self.reader(physics))
            if self.scale.shape != known.shape[known.ndim - self.scale.ndim :]:
                raise ValueError(
                    f"noisy() has a scale of shape {self.scale.shape} for {self.reader}, whose "
                    f"shape is {known.shape}: give one number, or one for each element"
                )
        state.noise = self._draw(random, known.shape)

    def update(self, physics: Physics, state: Variables, random: Random) -> None:
        state.noise = self._draw(random, state.noise.shape)

    def value(self, physics: Physics, state: Variables) -> Array:
        return self.reader(physics) + state.noise


def noisy(reader: Reader, scale: Array, distribution: str = "uniform") -> Term:
    """A term plus noise, which is drawn anew at each step.

    Args:
        reader: Any term.
        scale: One number, or one for each element: the most that "uniform" noise adds or takes
            away, or the deviation of "normal" noise.
        distribution: One of those two.
    """
    if distribution not in _DISTRIBUTIONS:
        raise ValueError(unknown("distribution", distribution, _DISTRIBUTIONS))
    sizes = np.array(scale)
    if sizes.dtype.kind not in "iuf" or not (np.isfinite(sizes) & (sizes >= 0)).all():
        raise ValueError(f"scale must be finite numbers from 0 up, got {scale!r}")
    return _Noisy(_require_reader("noisy", reader), sizes.astype(float), distribution)
