"""What a trace has computed, as formulas that NumPy can evaluate or a kernel can take in."""

import contextlib
import contextvars
import dataclasses
import functools
import operator
import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import cast

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.caching import cached_property
from physics_tasks.jit import graph
from physics_tasks.jit.functions import where
from physics_tasks.jit.graph import Node
from physics_tasks.jit.values import Real
from physics_tasks.tracing.evaluation import Evaluation, Input
from physics_tasks.tracing.stops import stop


@dataclasses.dataclass
class Record:
    """What a trace notes beside its operations.

    Attributes:
        refusals: Masks of where the code would have raised, with the error for each.
        inexact: Results that NumPy may round otherwise, as it does a dot product.
        replaced: Plain arrays that were written to, for which traced ones went on. That is right
            only if nothing has kept one, as when `total += x` gives the name a new value.
        lent: Plain arrays that stand for traced ones, as from `np.asarray`, each with the traced
            one's numbers and a copy of those. A write to the traced array does not reach them.
        integers: The results that stand for whole numbers, each with the size from which a float
            no longer does so: it rounds, or NumPy's own type would wrap around.
    """

    refusals: list[tuple[Array, Exception]] = dataclasses.field(default_factory=list)
    inexact: set[Node] = dataclasses.field(default_factory=set)
    replaced: list[weakref.ref[np.ndarray]] = dataclasses.field(default_factory=list)
    lent: list[tuple[weakref.ref[np.ndarray], Array, Array]] = dataclasses.field(
        default_factory=list
    )
    integers: dict[Node, int] = dataclasses.field(default_factory=dict)

    def check_plain_arrays(self) -> None:
        """Call it before each line."""
        while self.replaced:
            if self.replaced.pop()() is not None:
                stop("follows a write of numbers from the simulation into a plain array")
        self.lent = [loan for loan in self.lent if loan[0]() is not None]
        if any(any(map(operator.is_not, now.flat, then.flat)) for _, now, then in self.lent):
            stop("follows a write to an array of which np.asarray has made a plain one")

    def overflow(self, results: Iterable[Real]) -> list[tuple[Real, Exception]]:
        """The refusal of a whole number that is too large, if the results need any."""
        needed = _needed([result.node for result in results])
        tests = [abs(Real(n)) >= size for n, size in self.integers.items() if n in needed]
        if not tests:
            return []
        error = OverflowError(
            "a compiled hook met a whole number that is too large for it: keep those below 2**53, "
            "or 2**31 as int32, or make them np.uint64, for which the hooks run in Python"
        )
        return [(where(functools.reduce(operator.or_, tests), 1, 0), error)]


_record: contextvars.ContextVar[Record] = contextvars.ContextVar("record")
record = _record.get


@contextlib.contextmanager
def recording() -> Iterator[Record]:
    """Traces within the block. Like NumPy, it rounds a product before adding to it."""
    token = _record.set(new := Record())
    try:
        with graph.tracing(width=1, fuses=False), np.errstate(all="ignore"):
            yield new
    finally:
        _record.reset(token)


def unknown(name: str, place: int) -> Real:
    """An input of the formulas."""
    return Real(graph.current().pure("input", "real", detail=(name, place)))


def _needed(results: list[Node]) -> set[Node]:
    needed, waiting = set(results), list(results)
    while waiting:
        fresh = set(waiting.pop().args) - needed
        needed |= fresh
        waiting += fresh
    return needed


class Formulas:
    """The operations that some results need. Make it while still `recording`.

    Attributes:
        inputs: For each array that they read, the places.
        is_exact: Whether `evaluate` gives NumPy's own results, to the bit.
    """

    def __init__(self, results: Iterable[Real]) -> None:
        self._results = [result.node for result in results]
        needed = _needed(self._results)
        self._nodes = [node for node in graph.current().block.nodes if node in needed]
        self._fixed = {node for node in needed if node.block is None}
        self.is_exact = needed.isdisjoint(record().inexact)
        self.inputs: dict[str, list[int]] = {}
        for name, place in sorted(cast(Input, n.detail) for n in self._nodes if n.op == "input"):
            self.inputs.setdefault(name, []).append(place)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formulas) and self._described() == other._described()

    def _described(self) -> list[object]:
        """For each result, a number that only the same formula gets, whatever the nodes' order."""
        digests = {node: hash(repr(node.detail)) for node in self._fixed}
        for node in self._nodes:
            digests[node] = hash((node.op, node.detail, *map(digests.__getitem__, node.args)))
        return [digests[node] for node in self._results]

    def __len__(self) -> int:
        return len(self._nodes)

    @cached_property
    def evaluate(self) -> Evaluation:
        """Call it for the results of many rows."""
        return Evaluation(self._nodes, self._results)

    def emit(self, inputs: Mapping[Hashable, Real]) -> list[Real]:
        """The results within the kernel that is being traced, from a number for each `Input`."""
        kernel = graph.current()
        nodes = {node: node for node in self._fixed}
        for node in self._nodes:
            if node.op == "input":
                nodes[node] = inputs[node.detail].node
            else:
                args = [nodes[arg] for arg in node.args]
                nodes[node] = kernel.add(node.op, node.kind, *args, detail=node.detail)
        return [Real(nodes[node]) for node in self._results]
