"""Evaluates traced operations with NumPy, with one call for all that are alike and independent."""

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.jit.graph import Node
from physics_tasks.tracing.ufuncs import IN_C

Input: TypeAlias = tuple[str, int]  # The name of an array, and a place in its flat row.
_Lines: TypeAlias = slice | np.ndarray

_TESTS = {"olt": operator.lt, "ole": operator.le, "oeq": operator.eq}
_IN_NUMPY: dict[str, Callable[..., Array]] = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "fneg": np.negative,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "select": np.where,
    "single": lambda x: x.astype(np.float32).astype(float),
}


class _Step(NamedTuple):
    function: Callable[..., Array]
    operands: list[_Lines]
    results: slice


class Evaluation:
    """Each node has a line in one table, which has a column for each row.

    Args:
        nodes: Each after those that it needs. The constants are not among them.
    """

    def __init__(self, nodes: Sequence[Node], results: Sequence[Node]) -> None:
        used = itertools.chain(results, *map(_operands, nodes))
        constants = list(dict.fromkeys(node for node in used if node.block is None))
        depths = dict.fromkeys(constants, 0)
        groups: dict[tuple[int, str, object], list[Node]] = {}
        for node in nodes:
            depths[node] = 1 + max(map(depths.__getitem__, _operands(node)), default=0)
            groups.setdefault((depths[node], node.op, _variant(node)), []).append(node)
        lines = {node: line for line, node in enumerate(constants)}
        self._constants = np.array([node.detail for node in constants], float)[:, None]
        self._inputs: list[tuple[str, _Lines, slice]] = []
        self._steps: list[_Step] = []
        for _, group in sorted(groups.items(), key=lambda item: item[0][0]):
            own = slice(len(lines), len(lines) + len(group))
            lines |= {node: line for line, node in enumerate(group, own.start)}
            if group[0].op == "input":
                names, places = zip(*(cast(Input, node.detail) for node in group), strict=True)
                self._inputs.append((names[0], _index(places), own))
            else:
                columns = zip(*map(_operands, group), strict=True)
                operands = [_index([lines[node] for node in column]) for column in columns]
                self._steps.append(_Step(_operation(group[0]), operands, own))
        self._size, self._results = len(lines), np.array([lines[node] for node in results], int)

    def __call__(self, arrays: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        """The results, `(rows, results)`, from inputs of shape `(rows, places)`."""
        table = np.empty((self._size, rows))
        table[: len(self._constants)] = self._constants
        for name, places, own in self._inputs:
            table[own] = arrays[name].T[places]
        with np.errstate(all="ignore"):
            for function, operands, own in self._steps:
                table[own] = function(*[table[lines] for lines in operands])
        return table[self._results].T


def _index(numbers: Sequence[int]) -> _Lines:
    """A slice where one will do, since it makes no copy."""
    is_run = list(numbers) == list(range(numbers[0], numbers[0] + len(numbers)))
    return slice(numbers[0], numbers[-1] + 1) if is_run else np.array(numbers)


def _operands(node: Node) -> Sequence[Node]:
    return node.args[1:] if node.op == "lookup" else node.args


def _variant(node: Node) -> object:
    """What nodes with the same `op` must share to be one call."""
    if node.op == "input":
        return cast(Input, node.detail)[0]
    return node.args[0] if node.op == "lookup" else node.detail


def _operation(node: Node) -> Callable[..., Array]:
    if node.op == "lookup":
        table = np.frombuffer(cast(bytes, node.args[0].detail))
        return lambda index: table[index.astype(int)]
    if node.op == "function":
        return IN_C[str(node.detail)]
    return _TESTS[str(node.detail)] if node.op == "fcmp" else _IN_NUMPY[node.op]
