"""A `Generator` for each row of a batch, as Gymnasium's environments have."""

import copy
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from physics_tasks.table import Table
from physics_tasks.task.row_streams import OneStream, RowStreams

_METHODS: dict[str, Callable[..., object]] = {
    "fractions": np.random.Generator.random,
    "normals": np.random.Generator.standard_normal,
}


class OneGenerator(OneStream):
    random: np.random.Generator


class RowGenerators(RowStreams[OneGenerator]):
    """They are NumPy's own, which fill a row in under a microsecond. `seed_rows` makes them."""

    def __init__(self, rows: int) -> None:
        super().__init__(rows)
        self._generators: dict[int, np.random.Generator] = {}

    def copy_of(self, rows: np.ndarray) -> "RowGenerators":
        other = RowGenerators(len(rows))
        other._generators = dict(enumerate(copy.deepcopy(self._generators[row]) for row in rows))
        return other

    def seed_rows(self, seeds: Mapping[int, int | Sequence[int]]) -> None:
        self._generators |= {row: np.random.default_rng(seed) for row, seed in seeds.items()}

    def get_states(self) -> Table:
        states = (self._generators[row].bit_generator.state for row in range(len(self._active)))
        return Table.of([{"kind": "Generator", "state": state} for state in states])

    def set_states(self, records: Table) -> None:
        for row, state in enumerate(records.part("state")):
            self._generators[row].bit_generator.state = state

    def one(self) -> OneGenerator:
        return OneGenerator(np.random.default_rng(0))

    def load(self, row: int, one: OneGenerator) -> None:
        one.random.bit_generator.state = self._generators[row].bit_generator.state

    def store(self, row: int, one: OneGenerator) -> None:
        self._generators[row].bit_generator.state = one.random.bit_generator.state

    def _fill(self, kind: str, rows: np.ndarray, out: np.ndarray, packs: bool) -> None:
        draw, generators, flat = _METHODS[kind], self._generators, out.reshape(len(out), -1)
        for place, row in enumerate(rows.tolist()):
            draw(generators[row], out=flat[place if packs else row])
