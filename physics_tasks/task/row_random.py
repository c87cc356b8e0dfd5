"""`task.random` at step time in a batch."""

from typing import Any

import numpy as np

Size = int | tuple[int, ...] | None


class RowRandom:
    """Draws each row's numbers from that row's own stream, as the row would alone.

    A draw must have the batch axis in front: `size=physics.batch_shape + (3,)`. It loops over the
    rows, so it costs a few microseconds each.

    Attributes:
        streams: One `RandomState` a row.
        active: A mask of the rows that draw, or None for all. The others get zeros.
    """

    def __init__(self, streams: list[np.random.RandomState]) -> None:
        self.streams = streams
        self.active: np.ndarray | None = None

    def _draw(self, method: str, size: Size, *parameters: Any, dtype: type = float) -> np.ndarray:
        shape = np.broadcast_shapes(*map(np.shape, parameters), () if size is None else size)
        if shape[:1] != (len(self.streams),):
            raise ValueError(
                f"random.{method} was asked for shape {shape} in a batch of {len(self.streams)}: "
                "at step time give it size=physics.batch_shape + (the shape of one row's draw)"
            )
        rows = [np.broadcast_to(parameter, shape) for parameter in parameters]
        drawn: np.ndarray = np.zeros(shape, dtype)
        for row in range(shape[0]) if self.active is None else np.flatnonzero(self.active):
            draw = getattr(self.streams[row], method)
            drawn[row] = draw(*(values[row] for values in rows), size=shape[1:])
        return drawn

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> np.ndarray:
        """As `RandomState.normal`."""
        return self._draw("normal", size, loc, scale)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> np.ndarray:
        """As `RandomState.uniform`."""
        return self._draw("uniform", size, low, high)

    def randint(self, low: Any, high: Any = None, size: Size = None) -> np.ndarray:
        """As `RandomState.randint`."""
        return self._draw("randint", size, *((0, low) if high is None else (low, high)), dtype=int)

    def standard_normal(self, size: Size = None) -> np.ndarray:
        """As `RandomState.standard_normal`."""
        return self._draw("standard_normal", size)

    def random(self, size: Size = None) -> np.ndarray:
        """As `RandomState.random`."""
        return self._draw("random", size)

    def randn(self, *shape: int) -> np.ndarray:
        """As `RandomState.randn`."""
        return self.standard_normal(shape)

    def rand(self, *shape: int) -> np.ndarray:
        """As `RandomState.rand`."""
        return self.random(shape)
