"""Notices writes to a model's fields, quickly enough to look before every step."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import mujoco
import numpy as np

from physics_tasks.models import fields, layout
from physics_tasks.objects import address

_MOST_LAYOUTS = 64


class _Run(NamedTuple):
    """Fields that lie side by side in memory, with their starts and ends in bytes from there."""

    names: list[str]
    bounds: np.ndarray


_layouts: dict[tuple[object, ...], list[_Run]] = {}


def _runs(model: mujoco.MjModel, names: frozenset[str]) -> list[_Run]:
    """The same for all models of the same sizes, and slow to find, so they are remembered."""
    key = (names, *(getattr(model, size) for size in layout.model_sizes()))
    if (runs := _layouts.get(key)) is None:
        if len(_layouts) >= _MOST_LAYOUTS:
            _layouts.clear()
        settings = names.intersection(fields.settings())  # They lie in another allocation.
        # These are copies outside the model's buffer, and lie otherwise in each model.
        copied = {name for name in names - settings if isinstance(getattr(model, name), bytes)}
        apart = [names - settings - copied, settings, *({name} for name in sorted(copied))]
        runs = _layouts[key] = [run for part in apart for run in _find_runs(model, part)]
    return runs


def _find_runs(model: mujoco.MjModel, names: Iterable[str]) -> list[_Run]:
    arrays = {name: fields.read(model, name) for name in names}
    places = sorted((address(a), a.nbytes, name) for name, a in arrays.items() if a.size)
    groups: list[list[tuple[int, int, str]]] = []
    for start, size, name in places:
        if not groups or start - groups[-1][-1][1] >= layout.ALIGNMENT:  # Less is padding.
            groups.append([])
        groups[-1].append((start, start + size, name))
    columns = (zip(*group, strict=True) for group in groups)
    return [_Run(list(run), np.array([starts, ends]) - starts[0]) for starts, ends, run in columns]


class ArrayWatch:
    """Keeps a copy of some contiguous arrays, and compares it at the speed of `memcmp`.

    Attributes:
        copies: The bytes as they were last accepted, and `live` the same bytes in the arrays.
            Nothing was written while the two lists are equal.
    """

    def __init__(self, arrays: Iterable[np.ndarray] = ()) -> None:
        self.copies: list[bytearray] = []
        self.live: list[memoryview] = []
        self._pairs: list[tuple[memoryview, memoryview]] = []
        for array in arrays:
            if array.size:
                self._add_array(array)

    def _add_array(self, array: np.ndarray) -> None:
        self.live.append(array.reshape(-1).view(np.uint8).data)
        self.copies.append(bytearray(self.live[-1]))
        self._pairs.append((memoryview(self.copies[-1]), self.live[-1]))

    def differs(self) -> bool:
        """Whether anything has changed since it was last accepted."""
        return self.copies != self.live

    def accept(self) -> None:
        """Takes the arrays as they are now for unchanged."""
        for copy, live in self._pairs:
            copy[:] = live


class Watch(ArrayWatch):
    """Watches some fields of a model, and tells by name which have changed."""

    def __init__(self, model: mujoco.MjModel, names: Iterable[str] = ()) -> None:
        super().__init__()
        self._model = model
        self._runs: list[_Run] = []
        self.add(names)

    def add(self, names: Iterable[str]) -> None:
        """Watches more fields, from their values now."""
        for run in _runs(self._model, frozenset(names)):
            start = address(fields.read(self._model, run.names[0]))
            self._add_array(fields.memory(self._model, start, int(run.bounds[1, -1])))
            self._runs.append(run)

    def changed(self, but: Collection[str] = ()) -> list[str]:
        """The names of the fields that differ now."""
        return [name for name in self.old_bytes() if name not in but]

    def old_bytes(self) -> dict[str, np.ndarray]:
        """The accepted bytes of each field that differs now, as views of `copies`."""
        found = {}
        for run, copy, live in zip(self._runs, self.copies, self.live, strict=True):
            if copy != live:
                old = np.frombuffer(copy, np.uint8)
                differing = (old != np.frombuffer(live, np.uint8)).nonzero()[0]
                before, through = differing.searchsorted(run.bounds)
                for i in (before < through).nonzero()[0].tolist():
                    found[run.names[i]] = old[run.bounds[0, i] : run.bounds[1, i]]
        return found

    def undo(self) -> None:
        """Puts back the accepted values."""
        for name, old in self.old_bytes().items():
            fields.read(self._model, name).reshape(-1).view(np.uint8)[:] = old
