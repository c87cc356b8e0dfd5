"""`task.random` during a trace. Its numbers are inputs, which are drawn before the formulas run."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.environment.traced.inputs import Inputs
from physics_tasks.seeds import Stream
from physics_tasks.task.rejection import Point, Test, uniform_until
from physics_tasks.task.row_streams import RowStreams, Size
from physics_tasks.tracing.arrays import Traced, holds_traced
from physics_tasks.tracing.stops import stop


class Draw(NamedTuple):
    """A call of a stream's method. `name` is that of the input, and `shape` that of one row."""

    name: str
    method: str
    args: tuple[Array, ...]
    shape: tuple[int, ...]


def take_all(
    draws: list[Draw], random: Stream | RowStreams, rows: tuple[int, ...]
) -> Iterator[tuple[str, np.ndarray]]:
    """Each one's name and numbers, with these axes in front. Like ones in a run take one call."""
    for (method, args), run in itertools.groupby(draws, lambda draw: (draw.method, draw.args)):
        if method == "uniform_until":
            yield from ((draw.name, uniform_until(random, *args)) for draw in run)
            continue
        sizes = [(draw, math.prod(draw.shape)) for draw in run]
        numbers = getattr(random, method)(*args, size=(*rows, sum(size for _, size in sizes)))
        start = 0
        for draw, size in sizes:
            yield (
                draw.name,
                numbers[..., start : (start := start + size)].reshape(rows + draw.shape),
            )


class TracedStream:
    """The methods are those of `RandomState`.

    Attributes:
        draws: In their order.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self.draws: list[Draw] = []

    def __getattr__(self, name: str) -> NoReturn:
        stop(f"draws with random.{name}")

    def _draw(
        self, method: str, size: Size, *settings: Array, args: tuple[Array, ...] = ()
    ) -> Traced:
        shape = np.broadcast_shapes(*map(np.shape, settings), () if size is None else size)
        rows = self._inputs.rows
        if shape[: len(rows)] != rows or (size is not None and shape != np.empty(size, []).shape):
            stop(f"draws numbers of the shape {shape}")
        draw = Draw(f"draw {len(self.draws)}", method, args, shape[len(rows) :])
        self.draws.append(draw)
        drawn = self._inputs.add(
            draw.name, draw.shape, int if method == "randint" else float
        ).copy()
        return drawn[()] if size is None else drawn

    def random(self, size: Size = None) -> Traced:
        return self._draw("random", size)

    def rand(self, *shape: int) -> Traced:
        return self.random(shape or None)

    def standard_normal(self, size: Size = None) -> Traced:
        return self._draw("standard_normal", size)

    def randn(self, *shape: int) -> Traced:
        return self.standard_normal(shape or None)

    def uniform(self, low: Array = 0.0, high: Array = 1.0, size: Size = None) -> Array:
        low, high = Traced.of(low).astype(float), Traced.of(high).astype(float)
        (~np.isfinite(high - low)).refuse(ValueError("random.uniform needs finite bounds"))
        return low + (high - low) * self._draw("random", size, low, high)

    def normal(self, loc: Array = 0.0, scale: Array = 1.0, size: Size = None) -> Array:
        loc, scale = Traced.of(loc).astype(float), Traced.of(scale).astype(float)
        (scale < 0).refuse(ValueError("random.normal needs a scale from 0 up"))
        return loc + scale * self._draw("standard_normal", size, loc, scale)

    def uniform_until(self, low: Point, high: Point, accepts: Test) -> Traced:
        shape = (*self._inputs.rows, len(low))
        return self._draw("uniform_until", shape, args=(low, high, accepts))

    def randint(self, low: Array, high: Array = None, size: Size = None) -> Traced:
        ends = (0, low) if high is None else (low, high)
        if holds_traced(ends) or any(np.ndim(end) or abs(end) > 2**53 for end in ends):
            stop("draws whole numbers whose bounds are arrays, or huge")
        return self._draw("randint", size, args=tuple(map(int, ends)))
