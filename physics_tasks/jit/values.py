"""Numbers that record what is done to them. NumPy arrays of them give vectors and matrices.

Arithmetic on constants is done at once, and adding 0 or multiplying by 0, 1 or -1 costs nothing.
That never changes a finite result by a bit: code gives the same numbers whether a value is a
constant or an input. So `a * b + c` is fused by how it is written, and not by what folds.
"""

import functools
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import NoReturn, TypeAlias

import numpy as np

from physics_tasks.jit.graph import Node, current


class Value:
    """The result of a node. `constant` is its value, if that is known while tracing."""

    __slots__ = ("constant", "node")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.constant: float | None = node.detail if node.op == "constant" else None  # type: ignore[assignment]

    def __bool__(self) -> NoReturn:
        raise TypeError("a traced value is not known yet: use where() or when()")


class Mask(Value):
    """A truth value for each lane or, if its node is a "flag", one for them all."""

    __slots__ = ()

    @staticmethod
    def of(value: "Mask | bool") -> "Mask":
        if isinstance(value, Mask):
            return value
        return Mask(Node("constant", "flag", detail=bool(value)))

    @property
    def never(self) -> bool:
        """Whether it is known to be false."""
        return self.constant is False

    def __and__(self, other: "Mask | bool") -> "Mask":
        return self._combine("and", False, Mask.of(other))

    def __or__(self, other: "Mask | bool") -> "Mask":
        return self._combine("or", True, Mask.of(other))

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> "Mask":
        if self.constant is not None:
            return Mask.of(not self.constant)
        return Mask(current().pure("not", self.node.kind, self.node))

    def _combine(self, op: str, decides: bool, other: "Mask") -> "Mask":
        for one, rest in ((self, other), (other, self)):
            if one.constant is not None:
                return one if one.constant == decides else rest
        if self.node.kind != other.node.kind:
            return Mask(current().pure(op, "mask", self.spread(), other.spread()))
        return Mask(current().pure(op, self.node.kind, self.node, other.node))

    def spread(self) -> Node:
        """Its node, with a value for each lane."""
        return (
            self.node if self.node.kind == "mask" else current().pure("spread", "mask", self.node)
        )

    def all(self) -> "Mask":
        """Whether it holds in every lane."""
        return self if self.node.kind == "flag" else self.bits().equals((1 << current().width) - 1)

    def any(self) -> "Mask":
        """Whether it holds in some lane."""
        return self if self.node.kind == "flag" else self.bits() > 0

    def bits(self) -> "Int":
        """Bit i tells whether it holds in lane i."""
        return Int(current().pure("bits", "int", self.spread()))


class Int(Value):
    """One integer, the same in all lanes."""

    __slots__ = ()

    @staticmethod
    def of(value: "Whole") -> "Int":
        return value if isinstance(value, Int) else Int(Node("constant", "int", detail=int(value)))

    def _apply(self, op: str, fold: Callable[..., int], other: "Whole", neutral: int) -> "Int":
        other = Int.of(other)
        if other.constant is not None and self.constant is not None:
            return Int.of(fold(self.constant, other.constant))
        if other.constant == neutral:
            return self
        return Int(current().pure(op, "int", self.node, other.node))

    def _compare(self, test: str, fold: Callable[..., bool], other: "Whole") -> Mask:
        other = Int.of(other)
        if other.constant is not None and self.constant is not None:
            return Mask.of(fold(self.constant, other.constant))
        return Mask(current().pure("icmp", "flag", self.node, other.node, detail=test))

    def __add__(self, other: "Whole") -> "Int":
        return self._apply("add", operator.add, other, 0)

    def __sub__(self, other: "Whole") -> "Int":
        return self._apply("sub", operator.sub, other, 0)

    def __mul__(self, other: "Whole") -> "Int":
        return self._apply("mul", operator.mul, other, 1)

    def __and__(self, other: "Whole") -> "Int":
        return self._apply("and", operator.and_, other, -1)

    def __or__(self, other: "Whole") -> "Int":
        return self._apply("or", operator.or_, other, 0)

    def __xor__(self, other: "Whole") -> "Int":
        return self._apply("xor", operator.xor, other, 0)

    def __lshift__(self, other: "Whole") -> "Int":
        return self._apply("shl", operator.lshift, other, 0)

    def __rshift__(self, other: "Whole") -> "Int":
        return self._apply("ashr", operator.rshift, other, 0)

    __radd__, __rmul__ = __add__, __mul__

    def __lt__(self, other: "Whole") -> Mask:
        return self._compare("slt", operator.lt, other)

    def __gt__(self, other: "Whole") -> Mask:
        return self._compare("sgt", operator.gt, other)

    def equals(self, other: "Whole") -> Mask:
        return self._compare("eq", operator.eq, other)

    def is_above(self, other: "Whole") -> Mask:
        """`>`, for the same bits without a sign."""
        return self._compare("ugt", lambda a, b: a % 2**64 > b % 2**64, other)

    def lowest_bit(self) -> "Int":
        """The number of the lowest bit that is set. One must be."""
        return Int(current().pure("lowest bit", "int", self.node))

    def bit_count(self) -> "Int":
        return Int(current().pure("bit count", "int", self.node))

    def real(self) -> "Real":
        """The nearest float, in every lane."""
        return Real(current().pure("as real", "real", self.node))


class Real(Value):
    """A float for each lane. A product remembers its `factors`, for a sum to fuse with."""

    __slots__ = ("factors",)

    def __init__(self, node: Node, factors: "tuple[Real, Real] | None" = None) -> None:
        super().__init__(node)
        self.factors = factors

    @staticmethod
    def of(value: "Number") -> "Real":
        return value if isinstance(value, Real) else _constant(value)

    @property
    def is_zero(self) -> bool:
        """Whether it is known to be 0."""
        return self.constant == 0

    def rounded(self) -> "Real":
        """The same number, as it would come back from memory."""
        return self if self.factors is None else Real(self.node)

    def __neg__(self) -> "Real":
        if self.factors:
            return -self.factors[0] * self.factors[1]
        if self.constant is not None:
            return Real.of(-self.constant)
        if self.node.op == "fneg":
            return Real(self.node.args[0])
        return Real(current().pure("fneg", "real", self.node))

    def __abs__(self) -> "Real":
        return self.call("fabs", abs)

    def __add__(self, other: "Number") -> "Real":
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = Real.of(other)
        if other.factors:
            return _fused(*other.factors, self.rounded())
        return _fused(*self.factors, other) if self.factors else _sum(self, other)

    def __sub__(self, other: "Number") -> "Real":
        return NotImplemented if isinstance(other, np.ndarray) else self + -other

    def __rsub__(self, other: float) -> "Real":
        return Real.of(other) + -self

    def __mul__(self, other: "Number") -> "Real":
        if isinstance(other, np.ndarray):
            return NotImplemented
        factors = self.rounded(), Real.of(other).rounded()
        return Real(_product(*factors).node, factors)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: "Number") -> "Real":
        other = Real.of(other)
        if self.is_zero or other.constant == 1:
            return self.rounded()
        if self.constant is not None and other.constant is not None:
            return _folded(np.divide, self.constant, other.constant)
        return Real(current().pure("fdiv", "real", self.node, other.node))

    def __rtruediv__(self, other: float) -> "Real":
        return Real.of(other) / self

    def _compare(self, test: str, fold: Callable[..., bool], other: "Number") -> Mask:
        other = Real.of(other)
        if other.constant is not None and self.constant is not None:
            return Mask.of(fold(self.constant, other.constant))
        return Mask(current().pure("fcmp", "mask", self.node, other.node, detail=test))

    def __lt__(self, other: "Number") -> Mask:
        return self._compare("olt", operator.lt, other)

    def __le__(self, other: "Number") -> Mask:
        return self._compare("ole", operator.le, other)

    def __gt__(self, other: "Number") -> Mask:
        return Real.of(other) < self

    def __ge__(self, other: "Number") -> Mask:
        return Real.of(other) <= self

    def equals(self, other: "Number") -> Mask:
        return self._compare("oeq", operator.eq, other)

    def call(self, name: str, fold: Callable[..., float], *others: "Real") -> "Real":
        """One of the C library's functions, which `fold` computes for constants."""
        values = (self, *others)
        if all(value.constant is not None for value in values):
            return _folded(fold, *(value.constant for value in values))
        nodes = (value.node for value in values)
        return Real(current().pure("function", "real", *nodes, detail=name))

    def at(self, lane: Int) -> "Real":
        """One lane's value, in every lane."""
        if self.constant is not None:
            return self.rounded()
        return Real(current().pure("lane", "real", self.node, lane.node))


Number: TypeAlias = Real | float
Whole: TypeAlias = Int | int


@functools.lru_cache(4096)
def _constant(value: float) -> Real:
    return Real(Node("constant", "real", detail=float(value) + 0.0))  # -0 becomes 0.


def _folded(function: Callable[..., float], *constants: float | None) -> Real:
    try:
        with np.errstate(all="ignore"):
            return Real.of(function(*constants))
    except (ValueError, OverflowError):  # As at run time. A `where` may well drop it.
        return Real.of(math.nan)


def _commuting(op: str, a: Real, b: Real) -> Real:
    """It finds `a op b` where `b op a` was computed."""
    graph = current()
    return Real(graph.known(op, b.node, a.node) or graph.pure(op, "real", a.node, b.node))


def _sum(a: Real, b: Real) -> Real:
    if a.constant is not None and b.constant is not None:
        return Real.of(a.constant + b.constant)
    if a.is_zero or b.is_zero:
        return b if a.is_zero else a
    if b.node.op == "fneg" and b.node.args[0] is a.node:
        return Real.of(0)
    return _commuting("fadd", a, b)


def _product(a: Real, b: Real) -> Real:
    for one, other in ((a, b), (b, a)):
        if one.constant in (0, 1, -1):
            return one if one.is_zero else other if one.constant == 1 else -other
    if a.constant is not None and b.constant is not None:
        return Real.of(a.constant * b.constant)
    return _commuting("fmul", a, b)


def _fused(a: Real, b: Real, c: Real) -> Real:
    """a b + c."""
    if c.is_zero or a.constant in (0, 1, -1) or b.constant in (0, 1, -1) or not current().fuses:
        return _sum(c, _product(a, b))
    return a.call("fma", _exact, b, c)


def _exact(a: float, b: float, c: float) -> float:
    if not math.isfinite(a * b + c):
        return a * b + c
    return float(Fraction(a) * Fraction(b) + Fraction(c))
