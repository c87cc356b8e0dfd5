"""What a trace records: operations, in nested blocks, in routines."""

import contextlib
import contextvars
from collections.abc import Hashable, Iterator
from typing import Literal, TypeAlias

import numpy as np

CACHE_LINE = 64  # Bytes.

# The first three have a value for each lane. An "int", a "flag" and a "pointer" have one.
Kind: TypeAlias = Literal["real", "mask", "bits", "int", "flag", "pointer", "nothing"]


class Node:
    """One operation.

    Attributes:
        detail: What `op` needs besides its arguments, such as a constant's value.
        block: Where it runs. None for what is the same everywhere, such as a constant.
        key: Equal for nodes that are known to be equal.
        stores: Of an array: the writes to it, which count only if something reads it.
    """

    __slots__ = ("args", "block", "detail", "key", "kind", "op", "stores")

    def __init__(
        self, op: str, kind: Kind, args: tuple["Node", ...] = (), detail: Hashable = None
    ) -> None:
        self.op, self.kind, self.args, self.detail = op, kind, args, detail
        self.block: Block | None = None
        self.key: Hashable = (kind, detail) if op == "constant" else self
        self.stores: list[Node] | None = None


def table_of(values: np.ndarray) -> Node:
    """A pointer to an array that is compiled into the code."""
    return Node("table", "pointer", detail=values.tobytes())


class Block:
    """Nodes that run in order. A block with no parent is a routine: a function of its own."""

    def __init__(self, parent: "Block | None", name: str = "") -> None:
        self.parent, self.name = parent, name
        self.nodes: list[Node] = []

    def sees(self, node: Node) -> bool:
        """Whether the node is sure to have run in this routine, by the time this block uses it."""
        block: Block | None = self
        while block is not None and block is not node.block:
            block = block.parent
        return block is node.block


class Graph:
    """A function `main(scratch, arguments)` as it is being traced.

    A value may be used anywhere after it was computed, even outside its block or its routine. It
    then travels through the scratch memory, and is as its block last left it.

    Attributes:
        width: The number of lanes.
        fuses: Whether `a * b + c` is rounded once.
        real_size: The bytes of a "real" in one lane: 8 or 4.
        subroutines: What `subroutine` has traced already.
        preparation: The routine `prepare(scratch)`, which the caller runs on new scratch memory.
        effects: The nodes that must run although nothing uses their value.
        scratch_size: The bytes that arrays take in the scratch memory.
    """

    def __init__(self, width: int, fuses: bool, real_size: int) -> None:
        self.width, self.fuses, self.real_size = width, fuses, real_size
        self.subroutines: dict[Hashable, object] = {}
        self.block = Block(None, "main")
        self.preparation = Block(None, "prepare")
        self.routines = [self.block, self.preparation]
        self.effects: list[Node] = []
        self.scratch_size = 0
        self._known: dict[Hashable, Node] = {}

    def add(self, op: str, kind: Kind, *args: Node, detail: Hashable = None) -> Node:
        """Appends an operation."""
        node = Node(op, kind, args, detail)
        node.block = self.block
        self.block.nodes.append(node)
        return node

    def known(self, op: str, *args: Node, detail: Hashable = None) -> Node | None:
        """The same `pure` operation, if it is sure to have run."""
        node = self._known.get((op, detail, *[arg.key for arg in args]))
        return node if node is not None and self.block.sees(node) else None

    def pure(self, op: str, kind: Kind, *args: Node, detail: Hashable = None) -> Node:
        """As `add`, for what depends on its arguments alone and so is computed only once."""
        if (node := self.known(op, *args, detail=detail)) is None:
            node = self.add(op, kind, *args, detail=detail)
            self._known[op, detail, *[arg.key for arg in args]] = node
        return node

    def effect(self, op: str, kind: Kind, *args: Node, detail: Hashable = None) -> Node:
        """As `add`, for what must run."""
        self.effects.append(node := self.add(op, kind, *args, detail=detail))
        return node

    def reserve(self, size: int) -> int:
        """Sets bytes of the scratch memory aside, aligned for a vector. Returns their offset."""
        start = self.scratch_size
        self.scratch_size += size + -size % (self.real_size * self.width)
        return start

    @contextlib.contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        """Operations go to that block, for the length of the `with` statement."""
        outer, self.block = self.block, block
        try:
            yield block
        finally:
            self.block = outer


_current: contextvars.ContextVar[Graph] = contextvars.ContextVar("graph")
current = _current.get


@contextlib.contextmanager
def tracing(width: int, fuses: bool, real_size: int = 8) -> Iterator[Graph]:
    """Records the arithmetic that this thread does within the block."""
    token = _current.set(graph := Graph(width, fuses, real_size))
    try:
        yield graph
    finally:
        _current.reset(token)
