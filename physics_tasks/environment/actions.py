"""Checks actions against their spec before anything changes."""

import math
from collections.abc import Mapping

import numpy as np
from dm_env import specs

from physics_tasks.caching import cached_property
from physics_tasks.physics.action_specs import EitherPrecision, action_names
from physics_tasks.tree import Tree, branches, map_leaves


class ActionCheck:
    """Returns an action as arrays of the spec's type, or raises `ValueError`.

    Continuous actions may lie outside their bounds, since MuJoCo clamps controls. Discrete ones
    may not.
    """

    def __init__(self, spec: Tree, batch_shape: tuple[int, ...] = ()) -> None:
        self.spec = spec
        self._batch_shape = batch_shape
        self._parts: Tree = None
        self._usual_shape = None
        self._takes_either = isinstance(spec, EitherPrecision)
        if not isinstance(spec, specs.Array):
            self._parts = map_leaves(lambda part: ActionCheck(part, batch_shape), spec)
        elif spec.dtype.kind == "f" and len(spec.shape) == 1:
            self._usual_shape, self._dtype = batch_shape + spec.shape, spec.dtype

    @cached_property
    def _neutral(self) -> np.ndarray:
        return self.spec.generate_value()

    def __call__(self, action: Tree, rows: np.ndarray | None = None) -> Tree:
        """Checks `action`. Of a batch, only the mask `rows` counts: the rest become neutral."""
        if (
            type(action) is np.ndarray
            and action.shape == self._usual_shape
            and ((is_same := action.dtype is self._dtype) or action.dtype.kind == "f")
            and (
                False not in np.isfinite(action).tobytes()
                if self._batch_shape
                else math.isfinite(sum(action.tolist()))
            )
        ):
            if rows is not None:
                action = action.copy()
                action[~rows] = self._neutral
            is_ready = is_same and not (self._takes_either and self._batch_shape)
            return action if is_ready else self._converted(action)
        if self._parts is not None:
            _require_form(self._parts, action)
            return map_leaves(
                lambda check, part: check(part, rows), self._parts, action, mapping=dict
            )
        array = self._as_array(action)
        if rows is not None:
            wanted = rows.reshape(-1, *[1] * len(self.spec.shape))
            array = np.where(wanted, array, self._neutral)
        self._check_values(array)
        return self._converted(array)

    def _converted(self, array: np.ndarray) -> np.ndarray:
        if self._takes_either:  # NumPy sums the rows of another layout in another order.
            return np.ascontiguousarray(array, None if array.dtype == np.float32 else float)
        return array.astype(self.spec.dtype, copy=False)

    def _as_array(self, action: Tree) -> np.ndarray:
        shape = self._batch_shape + self.spec.shape
        try:
            array = np.asarray(action)
        except ValueError:
            raise ValueError(f"the action is ragged; {self._expected(shape)}") from None
        if array.dtype.kind not in ("fiu" if self.spec.dtype.kind == "f" else "fiub"):
            found = repr(action) if array.ndim == 0 else f"{array.dtype} values"
            raise ValueError(f"the action holds {found}, not numbers; {self._expected(shape)}")
        if array.shape != shape:
            found = "is a scalar" if array.ndim == 0 else f"has shape {array.shape}"
            raise ValueError(f"the action {found}; {self._expected(shape)}")
        return array

    def _expected(self, shape: tuple[int, ...]) -> str:
        return f"expected shape {shape}, for the controls {', '.join(action_names(self.spec))}"

    def _check_values(self, array: np.ndarray) -> None:
        self._require(array, np.isfinite(array), "it must be finite")
        if self.spec.dtype.kind != "f":
            self._require(array, array % 1 == 0, "it must be a whole number")
            if isinstance(self.spec, specs.BoundedArray):
                low, high = self.spec.minimum, self.spec.maximum
                self._require(
                    array, (low <= array) & (array <= high), f"its range is {low} to {high}"
                )

    def _require(self, array: np.ndarray, good: np.ndarray, rule: str) -> None:
        if np.count_nonzero(good) == good.size:
            return
        first = int(np.argmin(good))
        names = action_names(self.spec)
        row, element = divmod(first, len(names))
        where = f" in row {row}" if self._batch_shape else ""
        raise ValueError(f"the action for {names[element]!r}{where} is {array.flat[first]}; {rule}")


def _require_form(like: Tree, action: Tree) -> None:
    if (parts := branches(like)) is None:
        return
    if isinstance(like, Mapping):
        if not isinstance(action, Mapping) or action.keys() != like.keys():
            raise ValueError(f"the action must be a mapping with the keys {list(like)}")
    elif not isinstance(action, list | tuple) or len(action) != len(like):
        raise ValueError(f"the action must be a sequence of {len(like)} parts")
    for key, part in parts:
        _require_form(part, action[key])
