"""`Table`: a record for each row of a batch, kept by column so that it is quick to make."""

import abc
import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

# What a row has at some place in its record: a number, an array, or a dict or list of more.
Cell: TypeAlias = Any


class Table(Sequence[Cell], abc.ABC):
    """Indexing gives one row's record. The methods reach into all of them at once.

    Attributes:
        is_even: Whether all records are known to have the same keys and shapes.
    """

    is_even = True

    @staticmethod
    def of(rows: Sequence[Cell] | np.ndarray) -> "Table":
        """A table of a list of records, or of the rows of an array."""
        if isinstance(rows, Table):
            return rows
        if not isinstance(rows, np.ndarray) and len(rows) == 1:
            return Repeated(rows[0], 1)
        return _Listed(rows)

    def __getitem__(self, index: int | slice) -> Cell:
        rows = range(len(self))[index]
        return [*map(self._row, rows)] if isinstance(rows, range) else self._row(rows)

    @abc.abstractmethod
    def _row(self, row: int) -> Cell: ...

    @abc.abstractmethod
    def part(self, key: Hashable, default: Cell = None) -> "Table":
        """What each row has under a key or an index, or else the default."""

    def names(self) -> Iterable[Hashable]:
        """The keys that any row has."""
        return self[0].keys()

    def array(self) -> np.ndarray:
        """The rows, stacked. Do not write to it."""
        return np.array(list(self))

    def joined(self, **parts: Cell) -> "Table":
        """With more keys, or with other values for some. A table gives each row its own value."""
        return Columns({name: self.part(name) for name in self.names()} | parts, len(self))


@dataclasses.dataclass(eq=False)
class Repeated(Table):
    """The same record for every row."""

    record: Cell
    size: int

    def __len__(self) -> int:
        return self.size

    def _row(self, row: int) -> Cell:
        return self.record

    def part(self, key: Hashable, default: Cell = None) -> Table:
        return Repeated(_get(self.record, key, default), self.size)

    def array(self) -> np.ndarray:
        return np.broadcast_to(self.record, (self.size, *np.shape(self.record)))


@dataclasses.dataclass(eq=False)
class _Listed(Table):
    rows: Sequence[Cell] | np.ndarray

    def __post_init__(self) -> None:
        self.is_even = isinstance(self.rows, np.ndarray)

    def __len__(self) -> int:
        return len(self.rows)

    def _row(self, row: int) -> Cell:
        return self.rows[row, ...] if isinstance(self.rows, np.ndarray) else self.rows[row]

    def __iter__(self) -> Iterator[Cell]:
        return super().__iter__() if isinstance(self.rows, np.ndarray) else iter(self.rows)

    def part(self, key: Hashable, default: Cell = None) -> Table:
        return _Listed([_get(record, key, default) for record in self.rows])

    def names(self) -> Iterable[Hashable]:
        return {name: None for record in self.rows for name in record}.keys()

    def array(self) -> np.ndarray:
        return np.asarray(self.rows)

    def joined(self, **parts: Cell) -> Table:
        more = Columns(parts, len(self))  # The rows need not have the same keys.
        return _Listed([record | own for record, own in zip(self.rows, more, strict=True)])


@dataclasses.dataclass(eq=False)
class Columns(Table):
    """Each record is a dict or a list like `parts`, with its own row of any table in that."""

    parts: dict[Any, Cell] | list[Cell]
    size: int

    def __len__(self) -> int:
        return self.size

    def _row(self, row: int) -> Cell:
        if isinstance(self.parts, list):
            return [part._row(row) if isinstance(part, Table) else part for part in self.parts]
        return {
            k: part._row(row) if isinstance(part, Table) else part for k, part in self.parts.items()
        }

    def part(self, key: Hashable, default: Cell = None) -> Table:
        found = _get(self.parts, key, default)
        return found if isinstance(found, Table) else Repeated(found, self.size)

    def names(self) -> Iterable[Hashable]:
        assert isinstance(self.parts, dict)
        return self.parts.keys()


def _get(record: Cell, key: Hashable, default: Cell) -> Cell:
    return record.get(key, default) if isinstance(record, dict) else record[key]


def by_row(plain: Cell, size: int) -> Table:
    """Takes dicts and lists apart into rows, along the first axis of every array in them."""
    if isinstance(plain, dict):
        return Columns({key: by_row(part, size) for key, part in plain.items()}, size)
    if isinstance(plain, list):
        return Columns([by_row(part, size) for part in plain], size)
    return _Listed(plain) if isinstance(plain, np.ndarray) else Repeated(plain, size)


def stacked(table: Table, first: Cell = None) -> Cell:
    """The reverse of `by_row`, with new arrays. All else is as in the `first` row."""
    first = table[0] if first is None else first
    if isinstance(first, dict):
        return {key: stacked(table.part(key), part) for key, part in first.items()}
    if isinstance(first, list):
        return [stacked(table.part(i), part) for i, part in enumerate(first)]
    return table.array().copy() if isinstance(first, np.ndarray | np.generic) else first
