"""A `RandomState` for each row of a batch, drawn from for all rows at once."""

import contextlib
import copy
import ctypes
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import numpy.typing as npt

from physics_tasks.arrays import Array
from physics_tasks.table import Columns, Table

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
        self._chosen: np.ndarray | None = None

    def of_rows(self, rows: np.ndarray) -> "RowStreams":
        """The streams with these indices, as those of a smaller batch. It is only for drawing."""
        other = copy.copy(self)
        other._active, other._chosen = (
            np.ones(len(rows), bool),
            np.ascontiguousarray(rows, np.int64),
        )
        return other

    def copy_of(self, rows: np.ndarray) -> "RowStreams":
        """As `of_rows`, but its draws leave these streams as they are."""
        other = RowStreams(len(rows))
        other._words, other._spares = self._words[rows], self._spares[rows]
        return other

    def seed_rows(self, seeds: Mapping[int, int | Sequence[int]]) -> None:
        """Starts each of these rows as `RandomState(seed)` starts."""
        one = OneStream()
        for row, seed in seeds.items():
            one.random.seed(seed)
            self._words[row], self._spares[row] = one.words, np.nan

    def get_states(self) -> Table:
        """What each row's `RandomState.get_state(legacy=False)` would give."""
        count, has_spare = len(self._words), ~np.isnan(self._spares)
        words = {"key": Table.of(self._words[:, :_WORDS].copy())}
        words["pos"] = Table.of(self._words[:, _WORDS].tolist())
        parts = {"bit_generator": "MT19937", "state": Columns(words, count)}
        parts["has_gauss"] = Table.of(has_spare.astype(int).tolist())
        parts["gauss"] = Table.of(np.where(has_spare, self._spares, 0.0).tolist())
        return Columns(parts, count)

    def set_states(self, states: Table) -> None:
        """The reverse of `get_states`."""
        kinds, places = (
            states.part("bit_generator").array(),
            states.part("state").part("pos", -1).array(),
        )
        if (wrong := (kinds != "MT19937") | (places < 0) | (places > _WORDS)).any():
            raise ValueError(
                f"a batch's rows have MT19937 streams, and this is a {kinds[wrong][0]}: "
                "seed the task with a number"
            )
        self._words[:, :_WORDS] = states.part("state").part("key").array()
        self._words[:, _WORDS] = places
        has_spare = states.part("has_gauss", 0).array()
        self._spares[:] = np.where(has_spare, states.part("gauss", 0).array(), np.nan)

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
        return self._draw("normals", np.zeros(self._shape("standard_normal", size)))

    def normal(
        self, loc: npt.ArrayLike = 0.0, scale: npt.ArrayLike = 1.0, size: Size = None
    ) -> np.ndarray:
        """As `RandomState.normal`."""
        loc, scale = np.asarray(loc, float), np.asarray(scale, float)
        shape = self._shape("normal", size, loc, scale)
        self._require(~(scale < 0), shape, "random.normal needs a scale from 0 up")
        return self._shifted(scale * self._draw("normals", np.zeros(shape)), loc)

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
        drawn = self._draw("integers", limits.copy())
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

    def _draw(self, kind: str, out: np.ndarray) -> np.ndarray:
        from physics_tasks.task import twister  # Loads LLVM, which most tasks never need.

        packs = self._chosen is not None
        rows = self._active.nonzero()[0] if self._chosen is None else self._chosen
        twister.draw(kind, rows, out, packs, words=self._words, spares=self._spares)
        return out

    def _shifted(self, drawn: np.ndarray, offset: np.ndarray) -> np.ndarray:
        drawn += offset
        drawn[(~self._active).nonzero()] = 0
        return drawn


class OneStream:
    """A `RandomState`, and a view of its words: `set_state` takes as long as a cartpole's reset."""

    def __init__(self) -> None:
        self._generator = np.random.MT19937(0)
        self.random = np.random.RandomState(self._generator)
        memory = (ctypes.c_uint32 * (_WORDS + 1)).from_address(self._generator.ctypes.state_address)
        self.words = np.ctypeslib.as_array(memory)
