"""`Term`: a function of the physics, on which arithmetic and NumPy's functions give more terms."""

import functools
import inspect
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Concatenate, ParamSpec

import numpy as np

from physics_tasks.arrays import Array
from physics_tasks.compose import evaluation, rowwise
from physics_tasks.objects import Code, Sealed
from physics_tasks.physics.physics import Physics

Settings = ParamSpec("Settings")

# Anything that reads a number or an array from the physics, with `batch_shape` in front.
Reader = Callable[[Physics], Array]


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., "Term"]:
    def method(self: "Term", *other: Array) -> "Term":
        return ufunc(*other, self) if reflected else ufunc(self, *other)

    return method


def _method(function: Callable[..., Array]) -> Callable[..., "Term"]:
    return lambda self, *args, **options: function(self, *args, **options)


class Term(Code):
    """A function of the physics. Write formulas with terms as if each were one environment's value.

    Arithmetic, comparisons, `&`, `|`, `~`, indexing and NumPy's functions all give terms:
    `np.exp(-np.sum((speed - aim[:2]) ** 2))`. In a batch they leave the axis of rows alone.
    """

    __slots__ = ()
    __iter__ = None  # Python would otherwise index it for ever.

    def __call__(self, physics: Physics) -> Array:
        raise NotImplementedError

    def __array__(self, *args: object, **options: object) -> np.ndarray:
        raise TypeError(f"{self} is no array until it is called. To join terms, use np.stack")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Array, **more: Array) -> "Term":
        if method != "__call__" or more:
            raise TypeError(f"on terms, numpy.{ufunc.__name__} takes its operands and nothing else")
        if ufunc is np.negative:
            return self * -1.0
        other = args[0] if args[-1] is self else args[-1]
        if ufunc is np.multiply and isinstance(other, numbers.Real):
            return _weighted(self, float(other))
        return _formula(ufunc, args, {})

    def __array_function__(
        self, function: Array, types: object, args: tuple[Array], options: dict[str, Array]
    ) -> "Term":
        return _formula(function, args, options)

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _operator(np.floor_divide, True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)
    __matmul__, __rmatmul__ = _operator(np.matmul), _operator(np.matmul, True)
    __and__, __rand__ = _operator(np.logical_and), _operator(np.logical_and, True)
    __or__, __ror__ = _operator(np.logical_or), _operator(np.logical_or, True)
    __xor__, __invert__ = _operator(np.logical_xor), _operator(np.logical_not)
    __neg__, __abs__ = _operator(np.negative), _operator(np.absolute)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    sum, mean, min, max = _method(np.sum), _method(np.mean), _method(np.min), _method(np.max)
    any, all, clip = _method(np.any), _method(np.all), _method(np.clip)

    def __eq__(self, other: object) -> "Term":  # type: ignore[override]
        is_operand = isinstance(other, Term | numbers.Real | np.ndarray)
        return _formula(np.equal, (self, other), {}) if is_operand else NotImplemented

    def __ne__(self, other: object) -> "Term":  # type: ignore[override]
        return NotImplemented if (equal := self.__eq__(other)) is NotImplemented else ~equal

    __hash__ = Code.__hash__

    def __getitem__(self, key: Array) -> "Term":
        return _indexed(self, key if isinstance(key, tuple) else (key,))

    def __bool__(self) -> bool:
        raise TypeError(
            "a term has no value until it is called with the physics. In place of `a or b` or "
            "`low < term < high`, write `a | b` or `(low < term) & (term < high)`"
        )


class Call(Term, Sealed):
    """A function with its settings.

    Attributes:
        is_shared: Whether a task uses it several times, so that an `Evaluation` keeps its value.
    """

    __slots__ = ("_function", "args", "is_shared", "kwargs", "maker")

    def __init__(
        self, maker: Any, args: tuple[Any, ...], kwargs: dict[str, object], is_shared: bool = False
    ) -> None:
        self.maker, self._function = maker, maker.__wrapped__
        self.args, self.kwargs, self.is_shared = args, kwargs, is_shared

    def __call__(self, physics: Physics) -> Array:
        if not self.is_shared or (now := evaluation.current(physics)) is None:
            return self._function(physics, *self.args, **self.kwargs)
        if (value := now.known.get(id(self))) is None:
            value = now.known[id(self)] = self._function(physics, *self.args, **self.kwargs)
        return value.copy() if isinstance(value, np.ndarray) else value  # Its user may change it.

    def contents(self) -> Iterable[object]:
        return self._function, *self.args, *self.kwargs.values()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.maker, self.args, self.kwargs, self.is_shared)

    def __repr__(self) -> str:
        settings = [*map(repr, self.args), *(f"{k}={v!r}" for k, v in self.kwargs.items())]
        return f"{self.maker.__name__}({', '.join(settings)})"


def term(function: Callable[Concatenate[Physics, Settings], Array]) -> Callable[Settings, Term]:
    """Decorates `function(physics, *settings)`, so that `function(*settings)` makes a `Term`."""

    @functools.wraps(function)
    def maker(*args: Settings.args, **kwargs: Settings.kwargs) -> Term:
        name = function.__name__
        if args and isinstance(args[0], Physics):
            raise TypeError(
                f"{name} makes a term from its settings: give a task {name}(...), and to read it "
                f"yourself write {name}(...)(physics)"
            )
        try:
            inspect.signature(function).bind(None, *args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{name}(): {error}") from None
        return Call(maker, args, kwargs)

    return maker


def _formula(function: Array, args: tuple[Array, ...], options: dict[str, Array]) -> Term:
    return _applied(function, *rowwise.prepared(function, args, options))


@term
def _applied(
    physics: Physics, function: Array, operands: tuple[Array, ...], options: rowwise.Settings
) -> Array:
    return rowwise.apply(function, physics, operands, options)


@term
def _indexed(physics: Physics, reader: Reader, key: tuple[Array, ...]) -> Array:
    return rowwise.index(reader(physics), len(physics.batch_shape), key)


@term
def _scaled(physics: Physics, reader: Reader, weight: float) -> Array:
    return weight * reader(physics)


def one_number(physics: Physics, reader: Reader, role: str) -> Array:
    """A term's value, which must be one number for each environment."""
    value = reader(physics)
    if getattr(value, "shape", ()) != physics.batch_shape:
        raise ValueError(
            f"{role} has shape {np.shape(value)}, not {physics.batch_shape}: it needs one number "
            "for each environment. Reduce a term with np.sum, or in a function over axis=-1; for "
            "a fixed number, use terms.constant"
        )
    return value


@term
def _combined(
    physics: Physics, combine: Callable[[Array, Array], Array], parts: Mapping[str, Reader]
) -> Array:
    now, values = evaluation.current(physics) or evaluation.Evaluation(), []
    prefix = now.prefix
    for name, part in parts.items():
        now.prefix = f"{prefix}{name}/"
        # As floats, since NumPy's sum of two booleans is their `or`.
        values.append(1.0 * one_number(physics, part, f"the part {name!r}"))
        now.parts[prefix + name] = values[-1]
    now.prefix = prefix
    return functools.reduce(combine, values)


class Combination(Call):
    """A sum or product whose parts have names."""

    __slots__ = ()

    def parts(self, physics: Physics) -> dict[str, Array]:
        """Each part's value, with those of a nested combination as "outer/inner" after it."""
        (now := evaluation.Evaluation()).run(physics, self)
        return {name: now.parts[name] for name in part_names(self)}


def part_names(reader: object, prefix: str = "") -> Iterator[str]:
    """Those of a combination, or of the combinations within a formula."""
    if isinstance(reader, Combination):
        for name, part in reader.args[1].items():
            yield prefix + name
            yield from part_names(part, f"{prefix}{name}/")
    elif isinstance(reader, Call) and reader.maker in (_applied, _scaled):
        for operand in reader.args[1] if reader.maker is _applied else reader.args[:1]:
            yield from part_names(operand, prefix)


def _weighted(reader: Reader, weight: float) -> Term:
    """The weight goes to each part of a sum, or the first of a product, so that they stay named."""
    if not isinstance(reader, Combination):
        return _scaled(reader, weight)
    combine, parts = reader.args
    chosen = list(parts)[: None if combine is operator.add else 1]
    return combination(combine, parts | {name: _weighted(parts[name], weight) for name in chosen})


def combination(combine: Callable[..., Array], parts: dict[str, Reader]) -> Combination:
    """Joins named terms by `operator.add` or `operator.mul`."""
    if not parts:
        raise ValueError("a sum or product needs parts, given as name=term")
    for name, part in parts.items():
        if not callable(part):
            raise TypeError(
                f"the part {name!r} must be a function of the physics, got {part!r}: for a "
                "fixed number, use terms.constant"
            )
    return Combination(_combined, (combine, parts), {})
