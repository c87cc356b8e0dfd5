"""The ranges that `randomize` is given, as arrays with a row for each element, and their draws."""

import fnmatch
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Self

import numpy as np
from mujoco import MjModel

from physics_tasks.errors import require_range, unknown
from physics_tasks.models.edits.variations import KINDS

_COUNTS = {"joint": "njnt", "camera": "ncam"}  # The others are named as "nbody" is.
_ELSEWHERE = {
    "delay": "give the task's action a range, as in actions.joint_targets(delay=(0, 0.02))",
    "encoder_bias": "observe terms.encoders(bias=...), and give that to actions.joint_targets",
}


class shared(tuple[float, float]):
    """A range for `pt.randomize`, from which all the elements that it is for get the same draw."""

    def __new__(cls, low: float, high: float) -> Self:
        return super().__new__(cls, (low, high))

    def __getnewargs__(self) -> tuple[float, float]:
        return self[0], self[1]


def element_ranges(model: MjModel, name: str, request: object) -> np.ndarray:
    """The (low, high) of each element, with NaN for those that stay as they are.

    If any range is `shared`, a third column has the number of the draw that each one takes.

    Args:
        model: Whose elements they are.
        name: One of `KINDS`.
        request: A number, a range, or a mapping to either from patterns or tuples of them.
    """
    if name in _ELSEWHERE:
        raise TypeError(f"{name} is no part of the model: {_ELSEWHERE[name]}")
    if name not in KINDS:
        raise TypeError(unknown("quantity to randomize", name, KINDS))
    kind = KINDS[name]
    if not kind.element:
        return np.array([_range(name, request)])
    count = getattr(model, _COUNTS.get(kind.element, f"n{kind.element}"))
    able, ranges = np.broadcast_to(kind.able(model), count), np.full((count, 2), np.nan)
    names = [getattr(model, kind.element)(i).name for i in range(count)]
    leaders = np.arange(count)
    for key, bounds in patterns(request):
        chosen = np.zeros(count, bool)
        for pattern in key if isinstance(key, tuple) else [key]:
            found = _matching(names, pattern)
            if kind.element == "geom" and not found.any():  # A robot's geoms often have no names.
                bodies = [model.body(i).name for i in range(model.nbody)]
                found = _matching(bodies, pattern)[model.geom_bodyid]
            if not found.any() and pattern != "*":
                raise ValueError(unknown(kind.element, pattern, names))
            if not (found & able).any():
                raise ValueError(f"no {kind.element} that matches {pattern!r} has a {name} to vary")
            chosen |= found & able
        ranges[chosen] = _range(name, bounds)
        places = np.flatnonzero(chosen)
        leaders[places] = count + places[0] if isinstance(bounds, shared) else places
    return np.c_[ranges, leaders] if (leaders >= count).any() else ranges


def _matching(names: list[str], pattern: str) -> np.ndarray:
    return np.array([n == pattern or fnmatch.fnmatchcase(n, pattern) for n in names], bool)


def merged(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Two results of `element_ranges` as one, in which the new ranges win."""
    if old.shape != new.shape:
        old, new = (r if r.shape[1] == 3 else np.c_[r, np.arange(len(r))] for r in (old, new))
    return np.where(np.isnan(new[:, :1]), old, new)


def draw(name: str, ranges: np.ndarray, fractions: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """A row of draws for each element, with any axes in front that the fractions have.

    `fractions(stream, count)` gives the first numbers of a stream. Each kind has its own, so that
    varying the colours too leaves the masses as they are.
    """
    shape = (len(ranges) * (ranges.shape[1] - 1), KINDS[name].width or 1)
    drawn = fractions(list(KINDS).index(name), math.prod(shape))
    drawn = drawn.reshape(*drawn.shape[:-1], *shape)
    if ranges.shape[1] == 3:
        drawn = drawn.take(ranges[:, 2].astype(int), axis=-2)
    return ranges[:, :1] + (ranges[:, 1:2] - ranges[:, :1]) * drawn


def patterns(request: object) -> Iterable[tuple[str | tuple[str, ...], object]]:
    """Each pattern of names in a request, with its range. A lone range is for every name."""
    return request.items() if isinstance(request, Mapping) else [("*", request)]


def _range(name: str, given: object) -> tuple[float, float]:
    (low, high), kind = require_range(name, given), KINDS[name]
    if not kind.width and (low < 0 or (kind.positive and low == 0)):
        raise ValueError(f"{name} takes factors above 0, such as (0.8, 1.2), got {given!r}")
    return low, high
