"""A `RandomState` for each row of a batch, drawn from for all rows at once."""

import contextlib
import ctypes
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from physics_tasks.arrays import Array

Size = int | tuple[int, ...] | None

_WORDS = 624


class RowStreams:
    """`task.random` at step time in a batch. Each row gets the numbers that it would get alone.

    A draw must have the batch axis in front: `size=physics.batch_shape + (3,)`.
    """

    def __init__(self, rows: int) -> None:
        """The streams need `seed_rows` before they are used."""
        self._words = np.zeros((rows, _WORDS + 1), np.uint32)  # As `twister.py` has them.
        self._spares = np.full(rows, np.nan)
        self._active = np.ones(rows, bool)

    def seed_rows(self, seeds: Mapping[int, int | Sequence[int]]) -> None:
        """Starts each of these rows as `RandomState(seed)` starts."""
        one = OneStream()
        for row, seed in seeds.items():
            one.random.seed(seed)
            self._words[row], self._spares[row] = one.words, np.nan

    def get_row(self, row: int) -> dict[str, Any]:
        """What the row's `RandomState.get_state(legacy=False)` would give."""
        spare, words = float(self._spares[row]), self._words[row]
        return {
            "bit_generator": "MT19937",
            "state": {"key": words[:_WORDS].copy(), "pos": int(words[_WORDS])},
            "has_gauss": int(not math.isnan(spare)),
            "gauss": 0.0 if math.isnan(spare) else spare,
        }

    def set_row(self, row: int, state: Mapping[str, Any]) -> None:
        """The reverse of `get_row`."""
        if state["bit_generator"] != "MT19937" or not 0 <= state["state"]["pos"] <= _WORDS:
            raise ValueError(
                f"a batch's rows have MT19937 streams, and this is a {state['bit_generator']}: "
                "seed the task with a number"
            )
        self._words[row, :_WORDS] = state["state"]["key"]
        self._words[row, _WORDS] = state["state"]["pos"]
        self._spares[row] = state["gauss"] if state.get("has_gauss") else np.nan

    def load(self, row: int, one: "OneStream") -> None:
        """Puts a row's stream into a real `RandomState`, which `store` takes it back from."""
        if math.isnan(spare := self._spares[row]):
            one.words[:] = self._words[row]
        else:  # Only this slower call can give it a spare normal number.
            *key, place = self._words[row].tolist()
            one.random.set_state(("MT19937", key, place, 1, spare))

    def store(self, row: int, one: "OneStream") -> None:
        """The reverse of `load`. It leaves `one` with no spare number."""
        self._words[row] = one.words
        place, drawn = one.words.item(_WORDS), one.random.standard_normal()
        if one.words.item(_WORDS) == place:  # It had one, and used no word.
            self._spares[row] = drawn
        else:
            self._spares[row] = np.nan
            one.random.standard_normal()

    @contextlib.contextmanager
    def masked(self, rows: np.ndarray) -> Iterator[None]:
        """Within the block only the rows in a mask draw. The others get zeros."""
        everyone, self._active = self._active, rows
        try:
            yield
        finally:
            self._active = everyone

    def random(self, size: Size = None) -> np.ndarray:
        """As `RandomState.random`."""
        return self._draw("fractions", np.zeros(self._shape("random", size)))

    def uniform(
        self, low: npt.ArrayLike = 0.0, high: npt.ArrayLike = 1.0, size: Size = None
    ) -> np.ndarray:
        """As `RandomState.uniform`."""
        low, high = np.asarray(low, float), np.asarray(high, float)
        shape, span = self._shape("uniform", size, low, high), high - low
        self._require(np.isfinite(span), shape, "random.uniform needs finite bounds")
        return self._shifted(span * self._draw("fractions", np.zeros(shape)), low)

    def standard_normal(self, size: Size = None) -> np.ndarray:
        """As `RandomState.standard_normal`."""
        return self._draw("normals", np.zeros(self._shape("standard_normal", size)), self._spares)

    def normal(
        self, loc: npt.ArrayLike = 0.0, scale: npt.ArrayLike = 1.0, size: Size = None
    ) -> np.ndarray:
        """As `RandomState.normal`."""
        loc, scale = np.asarray(loc, float), np.asarray(scale, float)
        shape = self._shape("normal", size, loc, scale)
        self._require(~(scale < 0), shape, "random.normal needs a scale from 0 up")
        return self._shifted(scale * self._draw("normals", np.zeros(shape), self._spares), loc)

    def randint(
        self, low: npt.ArrayLike, high: npt.ArrayLike | None = None, size: Size = None
    ) -> np.ndarray:
        """As `RandomState.randint`."""
        ends = (0, low) if high is None else (low, high)
        shape = self._shape("randint", size, *ends)
        first, end = (np.asarray(one).astype(np.int64) for one in ends)
        last = np.subtract(end, 1)  # An end of 2**63 has wrapped around, and so wraps back.
        self._require(first <= last, shape, "random.randint needs low to be below high")
        limits = np.broadcast_to(np.subtract(last, first).view(np.uint64), shape)
        drawn = self._draw("integers", np.zeros(shape, np.uint64), _by_row(limits))
        return self._shifted(drawn.view(np.int64), first)

    def randn(self, *shape: int) -> np.ndarray:
        """As `RandomState.randn`."""
        return self.standard_normal(shape)

    def rand(self, *shape: int) -> np.ndarray:
        """As `RandomState.rand`."""
        return self.random(shape)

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

    def _draw(self, kernel: str, out: np.ndarray, *more: np.ndarray) -> np.ndarray:
        from physics_tasks.task import twister  # Loads Numba, which most tasks never need.

        getattr(twister, kernel)(self._words, self._active.nonzero()[0], _by_row(out), *more)
        return out

    def _shifted(self, drawn: np.ndarray, offset: np.ndarray) -> np.ndarray:
        drawn += offset
        drawn[(~self._active).nonzero()] = 0
        return drawn


def _by_row(array: np.ndarray) -> np.ndarray:
    return array.reshape(len(array), math.prod(array.shape[1:]))


class OneStream:
    """A `RandomState`, and a view of its words: `set_state` takes as long as a cartpole's reset."""

    def __init__(self) -> None:
        self._generator = np.random.MT19937(0)
        self.random = np.random.RandomState(self._generator)
        memory = (ctypes.c_uint32 * (_WORDS + 1)).from_address(self._generator.ctypes.state_address)
        self.words = np.ctypeslib.as_array(memory)
