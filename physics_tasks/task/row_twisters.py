"""A `RandomState` for each row of a batch. A kernel draws from them all at once."""

import ctypes
import math
from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt

from physics_tasks.table import Columns, Table
from physics_tasks.task.row_streams import OneStream, RowStreams, Size

_WORDS = 624


class OneTwister(OneStream):
    """With a view of its words, since `set_state` takes as long as a cartpole's reset."""

    random: np.random.RandomState

    def __init__(self) -> None:
        self._generator = np.random.MT19937(0)
        self.random = np.random.RandomState(self._generator)
        memory = (ctypes.c_uint32 * (_WORDS + 1)).from_address(self._generator.ctypes.state_address)
        self.words = np.ctypeslib.as_array(memory)


class RowTwisters(RowStreams[OneTwister]):
    """The streams need `seed_rows` before they are used."""

    def __init__(self, rows: int) -> None:
        super().__init__(rows)
        self._words = np.zeros((rows, _WORDS + 1), np.uint32)  # As `twister.py` has them.
        self._spares = np.full(rows, np.nan)

    def copy_of(self, rows: np.ndarray) -> "RowTwisters":
        other = RowTwisters(len(rows))
        other._words, other._spares = self._words[rows], self._spares[rows]
        return other

    def one(self) -> OneTwister:
        return OneTwister()

    def seed_rows(self, seeds: Mapping[int, int | Sequence[int]]) -> None:
        one = OneTwister()
        for row, seed in seeds.items():
            one.random.seed(seed)
            self._words[row], self._spares[row] = one.words, np.nan

    def get_states(self) -> Table:
        count, has_spare = len(self._words), ~np.isnan(self._spares)
        words = {"key": Table.of(self._words[:, :_WORDS].copy())}
        words["pos"] = Table.of(self._words[:, _WORDS].tolist())
        parts = {"bit_generator": "MT19937", "state": Columns(words, count)}
        parts["has_gauss"] = Table.of(has_spare.astype(int).tolist())
        parts["gauss"] = Table.of(np.where(has_spare, self._spares, 0.0).tolist())
        return Columns({"kind": "RandomState", "state": Columns(parts, count)}, count)

    def set_states(self, records: Table) -> None:
        states = records.part("state")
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

    def load(self, row: int, one: OneTwister) -> None:
        if math.isnan(spare := self._spares[row]):
            one.words[:] = self._words[row]
        else:  # Only this slower call can give it a spare normal number.
            *key, place = self._words[row].tolist()
            one.random.set_state(("MT19937", key, place, 1, spare))

    def store(self, row: int, one: OneTwister) -> None:
        """It leaves `one` with no spare number."""
        self._words[row] = one.words
        place, drawn = one.words.item(_WORDS), one.random.standard_normal()
        if one.words.item(_WORDS) == place:  # It had one, and used no word.
            self._spares[row] = drawn
        else:
            self._spares[row] = np.nan
            one.random.standard_normal()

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

    def _fill(self, kind: str, rows: np.ndarray, out: np.ndarray, packs: bool) -> None:
        from physics_tasks.task import twister  # Loads LLVM, which most tasks never need.

        twister.draw(kind, rows, out, packs, words=self._words, spares=self._spares)
