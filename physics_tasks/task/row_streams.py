"""A random stream for each row of a batch, drawn from for all rows at once."""

import abc
import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, Self, TypeVar

import numpy as np
import numpy.typing as npt

from physics_tasks.arrays import Array
from physics_tasks.seeds import Stream
from physics_tasks.table import Table
from physics_tasks.task.rejection import Point, Test

Size = int | tuple[int, ...] | None


class OneStream:
    """One of NumPy's own streams, which takes on one row's state after another."""

    def __init__(self, random: Stream) -> None:
        self.random = random


One = TypeVar("One", bound=OneStream)


class RowStreams(abc.ABC, Generic[One]):
    """`task.random` at step time in a batch. Each row gets the numbers that it would get alone.

    A draw must have the batch axis in front: `size=physics.batch_shape + (3,)`.
    """

    def __init__(self, rows: int) -> None:
        self._active = np.ones(rows, bool)
        self._chosen: np.ndarray | None = None

    def of_rows(self, rows: np.ndarray) -> Self:
        """The streams with these indices, as those of a smaller batch. It is only for drawing."""
        other = copy.copy(self)
        other._active = np.ones(len(rows), bool)
        other._chosen = np.ascontiguousarray(
            rows if self._chosen is None else self._chosen[rows], np.int64
        )
        return other

    @abc.abstractmethod
    def copy_of(self, rows: np.ndarray) -> "RowStreams[One]":
        """As `of_rows`, but its draws leave these streams as they are."""

    @abc.abstractmethod
    def seed_rows(self, seeds: Mapping[int, int | Sequence[int]]) -> None:
        """Starts each of these rows as NumPy starts a stream with its seed."""

    @abc.abstractmethod
    def get_states(self) -> Table:
        """Each row's stream, as a snapshot holds one of NumPy's."""

    @abc.abstractmethod
    def set_states(self, records: Table) -> None:
        """The reverse of `get_states`."""

    @abc.abstractmethod
    def one(self) -> One:
        """A new stream for `load`."""

    @abc.abstractmethod
    def load(self, row: int, one: One) -> None:
        """Gives `one` the state of a row's stream."""

    @abc.abstractmethod
    def store(self, row: int, one: One) -> None:
        """The reverse of `load`."""

    @abc.abstractmethod
    def _fill(self, kind: str, rows: np.ndarray, out: np.ndarray, packs: bool) -> None:
        """Draws "fractions" or "normals" into those rows of `out` or, if it `packs`, into all."""

    @contextlib.contextmanager
    def masked(self, rows: np.ndarray) -> Iterator[None]:
        """Within the block only the rows in a mask draw. The others get zeros."""
        everyone, self._active = self._active, rows
        try:
            yield
        finally:
            self._active = everyone

    def random(self, size: Size = None) -> np.ndarray:
        """As NumPy's `random`."""
        return self._draw("fractions", np.zeros(self._shape("random", size)))

    def uniform(
        self, low: npt.ArrayLike = 0.0, high: npt.ArrayLike = 1.0, size: Size = None
    ) -> np.ndarray:
        """As NumPy's `uniform`."""
        low, high = np.asarray(low, float), np.asarray(high, float)
        shape, span = self._shape("uniform", size, low, high), high - low
        self._require(np.isfinite(span), shape, "random.uniform needs finite bounds")
        return self._shifted(span * self._draw("fractions", np.zeros(shape)), low)

    def standard_normal(self, size: Size = None) -> np.ndarray:
        """As NumPy's `standard_normal`."""
        return self._draw("normals", np.zeros(self._shape("standard_normal", size)))

    def normal(
        self, loc: npt.ArrayLike = 0.0, scale: npt.ArrayLike = 1.0, size: Size = None
    ) -> np.ndarray:
        """As NumPy's `normal`."""
        loc, scale = np.asarray(loc, float), np.asarray(scale, float)
        shape = self._shape("normal", size, loc, scale)
        self._require(~(scale < 0), shape, "random.normal needs a scale from 0 up")
        return self._shifted(scale * self._draw("normals", np.zeros(shape)), loc)

    def uniform_until(self, low: Point, high: Point, accepts: Test) -> np.ndarray:
        """As the function of this name. Rows outside a mask get zeros."""
        points, waiting = np.zeros((len(self._active), len(low))), self._active.nonzero()[0]
        while len(waiting):
            points[waiting] = drawn = self.of_rows(waiting).uniform(
                low, high, (len(waiting), len(low))
            )
            waiting = waiting[~accepts(drawn)]
        return points

    def _shape(self, method: str, size: Size, *parameters: npt.ArrayLike) -> tuple[int, ...]:
        shape = np.broadcast_shapes(*map(np.shape, parameters), () if size is None else size)
        if shape[:1] != self._active.shape:
            raise ValueError(
                f"random.{method} was asked for shape {shape} in a batch of {len(self._active)}: "
                "at step time give it size=physics.batch_shape + (the shape of one row's draw)"
            )
        return shape

    def _require(self, good: Array, shape: tuple[int, ...], rule: str) -> None:
        if not good.all() and not np.broadcast_to(good, shape)[self._active].all():
            raise ValueError(rule)

    def _draw(self, kind: str, out: np.ndarray) -> np.ndarray:
        rows = self._active.nonzero()[0] if self._chosen is None else self._chosen
        self._fill(kind, rows, out, self._chosen is not None)
        return out

    def _shifted(self, drawn: np.ndarray, offset: np.ndarray) -> np.ndarray:
        drawn += offset
        drawn[(~self._active).nonzero()] = 0
        return drawn
