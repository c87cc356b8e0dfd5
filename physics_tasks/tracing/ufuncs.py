"""NumPy's ufuncs on single traced numbers. A truth value is 0 or 1, and an integer is a float."""

import math
import operator
from collections.abc import Callable

import numpy as np

from physics_tasks.jit.functions import where
from physics_tasks.jit.graph import current
from physics_tasks.jit.values import Mask, Real

# The C library's functions, by NumPy's names for them.
IN_C: dict[str, np.ufunc] = {
    name.replace("arc", "a").replace("power", "pow"): getattr(np, name)
    for name in (
        *("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "power"),
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "hypot", "sinh", "cosh"),
        *("tanh", "arcsinh", "arccosh", "arctanh", "fabs", "floor", "ceil", "trunc", "rint"),
        *("fmod", "copysign"),
    )
}


def truth(x: Real) -> Mask:
    """Whether it is not 0."""
    node = x.node
    if node.op == "select" and [Real(arg).constant for arg in node.args[1:]] == [1, 0]:
        return Mask(node.args[0])
    return ~x.equals(0)


def _flag(condition: Mask) -> Real:
    return where(condition, 1, 0)


def _in_c(name: str) -> Callable[..., Real]:
    return lambda x, *others: x.call(name, IN_C[name], *others)


def _as_written(op: str, fold: Callable[..., float]) -> Callable[[Real, Real], Real]:
    """`Real`'s own operators would make 0 of 0 × NaN, and lose the sign of a zero."""

    def apply(a: Real, b: Real) -> Real:
        if a.constant is not None and b.constant is not None:
            return Real.of(fold(a.constant, b.constant))
        return Real(current().pure(op, "real", a.node, b.node))

    return apply


def _single(x: Real) -> Real:
    if x.constant is not None:
        return Real.of(float(np.float32(x.constant)))
    return Real(current().pure("single", "real", x.node))


def cast(x: Real, source: np.dtype, target: np.dtype) -> Real:
    """As `astype`."""
    if target.kind == "b":
        return _flag(truth(x))
    if target.kind != "f":
        return _in_c("trunc")(x) if source.kind == "f" else x
    return _single(x) if target == np.float32 and source != target else x


def _is_nan(x: Real) -> Mask:
    return ~x.equals(x)


def _power(x: Real, exponent: Real) -> Real:
    """NumPy has shortcuts for these exponents too."""
    if exponent.constant in (1, 2):
        return x if exponent.constant == 1 else x * x
    if exponent.constant in (0.5, -1):
        return 1 / x if exponent.constant == -1 else _in_c("sqrt")(x)
    return _in_c("pow")(x, exponent)


def _remainder(x: Real, divisor: Real) -> Real:
    """It has the divisor's sign."""
    rest = _in_c("fmod")(x, divisor)
    return where(((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0)), rest + divisor, rest)


def _quotient(x: Real, divisor: Real) -> Real:
    whole = _in_c("rint")((x - _remainder(x, divisor)) / divisor)
    return where(divisor.equals(0), x / divisor, whole)


def _minimum(a: Real, b: Real) -> Real:
    return where((a < b) | _is_nan(a), a, b)


def _maximum(a: Real, b: Real) -> Real:
    return where((a > b) | _is_nan(a), a, b)


def _either(a: Real, b: Real) -> Real:
    return _flag(truth(a) | truth(b))


def _both(a: Real, b: Real) -> Real:
    return _flag(truth(a) & truth(b))


def _only_one(a: Real, b: Real) -> Real:
    return _flag((truth(a) & ~truth(b)) | (truth(b) & ~truth(a)))


def _negation(x: Real) -> Real:
    return _flag(~truth(x))


# These are for truth values alone, where NumPy also takes integers.
BITWISE: dict[str, Callable[..., Real]] = {
    "bitwise_and": _both,
    "bitwise_or": _either,
    "bitwise_xor": _only_one,
    "invert": _negation,
}
UFUNCS: dict[str, Callable[..., Real]] = {
    **{ufunc.__name__: _in_c(name) for name, ufunc in IN_C.items()},
    "add": _as_written("fadd", operator.add),
    "subtract": _as_written("fsub", operator.sub),
    "multiply": _as_written("fmul", operator.mul),
    "divide": _as_written("fdiv", np.divide),
    "negative": operator.neg,
    "positive": lambda x: x,
    "absolute": abs,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "power": _power,
    "remainder": _remainder,
    "floor_divide": _quotient,
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, x)),
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * (180 / math.pi)),
    "minimum": _minimum,
    "maximum": _maximum,
    "fmin": lambda a, b: where((a < b) | _is_nan(b), a, b),
    "fmax": lambda a, b: where((a > b) | _is_nan(b), a, b),
    "clip": lambda x, low, high: _minimum(_maximum(x, low), high),
    "less": lambda a, b: _flag(a < b),
    "less_equal": lambda a, b: _flag(a <= b),
    "greater": lambda a, b: _flag(a > b),
    "greater_equal": lambda a, b: _flag(a >= b),
    "equal": lambda a, b: _flag(a.equals(b)),
    "not_equal": lambda a, b: _flag(~a.equals(b)),
    "isnan": lambda x: _flag(_is_nan(x)),
    "isinf": lambda x: _flag(abs(x).equals(math.inf)),
    "isfinite": lambda x: _flag(abs(x) < math.inf),
    "logical_and": _both,
    "logical_or": _either,
    "logical_xor": _only_one,
    "logical_not": _negation,
}
