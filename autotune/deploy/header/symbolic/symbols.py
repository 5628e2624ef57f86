"""Stand-ins for ints and floats, which record what is done with them.

To `splits` they look like arrays, and they take over the NumPy functions that it then calls.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NoReturn, Protocol

from .sums import MEANINGS, ONE, ZERO, Algebra, Sum

PLACEHOLDER = "<size>"  # what a symbol looks like in a text
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq}
_FLOAT_MEANINGS: dict[str, Callable[..., Any]] = {**_ARITHMETIC, **_COMPARISONS, "?": MEANINGS["?"]}
_METHODS_OF_UFUNCS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "floor_divide": "floordiv",
    "remainder": "mod",
    "divide": "truediv",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}


class Untraceable(Exception):
    """The function does something with a size that cannot be written as C++."""


class Path(Protocol):
    """One run of the function."""

    algebra: Algebra

    def require(self, holds: Any) -> None: ...
    def decide(self, condition: Sum) -> bool: ...
    def pin(self, value: Sum) -> int: ...


@dataclass(frozen=True, eq=False)
class FloatExpression:
    """An operation in double precision. Its operands are others, `Sum`s and floats."""

    operation: str  # one of _FLOAT_MEANINGS, or else a description of what could not be followed
    operands: tuple[Any, ...] = ()

    def check(self) -> None:
        if self.operation not in _FLOAT_MEANINGS:
            raise Untraceable(f"a field or a limit depends on {self.operation}")

    def evaluate(self, whole: Callable[[Sum], int]) -> Any:
        self.check()
        return _FLOAT_MEANINGS[self.operation](*(value_of(each, whole) for each in self.operands))


def value_of(found: FloatExpression | Sum | float, whole: Callable[[Sum], int]) -> Any:
    """`whole` gives the value of a sum."""
    return whole(found) if isinstance(found, Sum) else found if isinstance(found, float) else found.evaluate(whole)


def _operator(name: str, reflected: bool = False) -> Callable[["Symbol", Any], Any]:
    def method(self: "Symbol", other: Any) -> Any:
        if not isinstance(other, Symbol | Real) and getattr(other, "dtype", None) != bool:  # noqa: E721
            return NotImplemented
        return _apply(self.path, name, *((other, self) if reflected else (self, other)))

    return method


class Symbol:
    ndim = 1

    def __init__(self, path: Path, value: Sum | FloatExpression) -> None:
        self.path, self.value = path, value

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __and__, __rand__ = _operator("&"), _operator("&", True)
    __or__, __ror__ = _operator("|"), _operator("|", True)
    __lt__, __gt__ = _operator("<"), _operator("<", True)
    __le__, __ge__ = _operator("<="), _operator("<=", True)
    __eq__, __ne__ = _operator("=="), _operator("!=")

    def __neg__(self) -> Any:
        return 0 - self

    def __pos__(self) -> Any:
        return self

    def __invert__(self) -> Any:
        return -1 - self

    def __abs__(self) -> Any:
        return select(self.path, self < 0, -self, self)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __lshift__(self, bits: Any) -> Any:
        return self * (1 << operator.index(bits))

    def __rshift__(self, bits: Any) -> Any:
        return self // (1 << operator.index(bits))

    def __pow__(self, exponent: Any) -> Any:
        if type(exponent) is not int or exponent < 0 or not isinstance(self.value, Sum):
            return self.unknown("a power")
        return 1 if exponent == 0 else self * self ** (exponent - 1)

    def __bool__(self) -> bool:
        return self.path.decide(truth(self.path, self))

    def __index__(self) -> int:
        if not isinstance(self.value, Sum):
            raise Untraceable("a float that depends on a size is used as a whole number")
        return self.path.pin(self.value)

    def __hash__(self) -> int:
        return hash(self.__index__())

    def __float__(self) -> NoReturn:
        raise Untraceable("a size goes into a function of floats")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("a size goes into a NumPy array")

    def __repr__(self) -> str:
        return PLACEHOLDER

    def __format__(self, _: str) -> str:
        return PLACEHOLDER

    def min(self) -> int:
        """As of an array that holds every value that it may have."""
        return self.path.algebra.bounds(whole(self))[0]

    def max(self) -> int:
        return self.path.algebra.bounds(whole(self))[1]

    def unknown(self, what: str) -> "Symbol":
        """A value that cannot be followed. That is an error only if the C++ needs it."""
        return Symbol(self.path, FloatExpression(what))

    def __array_function__(self, function: Any, _: Any, args: tuple[Any, ...], __: Any) -> Any:
        name = function.__name__
        return select(self.path, *args) if name == "where" else self.unknown(f"numpy.{name}")

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **_: Any) -> Any:
        name, args = ufunc.__name__, tuple(each.item() if hasattr(each, "item") else each for each in args)
        if method == "__call__" and name in ("minimum", "maximum"):
            return _apply(self.path, name, *args)
        if method == "__call__" and name in _METHODS_OF_UFUNCS:
            return getattr(operator, f"__{_METHODS_OF_UFUNCS[name]}__")(*args)
        return self.unknown(f"numpy.{name}")


def expression(value: Any) -> Sum | FloatExpression | float:
    if isinstance(value, Symbol):
        return value.value
    return Sum(int(value)) if isinstance(value, Integral) or getattr(value, "dtype", None) == bool else float(value)  # noqa: E721


def whole(value: Any) -> Sum:
    found = expression(value)
    if isinstance(found, FloatExpression):
        found.check()
    if not isinstance(found, Sum):
        raise Untraceable("a float stands where a whole number is needed")
    return found


def wrapped(path: Path, value: Sum) -> Any:
    """A plain int if the value is known."""
    value = path.algebra.settled(value)
    return Symbol(path, value) if value.terms else value.constant


def truth(path: Path, value: Any) -> Sum:
    return path.algebra.truth(whole(value if isinstance(expression(value), Sum) else value != 0))


def select(path: Path, condition: Any, a: Any, b: Any) -> Any:
    holds, first, second = truth(path, condition), expression(a), expression(b)
    if isinstance(first, Sum) and isinstance(second, Sum):
        return wrapped(path, path.algebra.select(holds, first, second))
    return Symbol(path, FloatExpression("?", (holds, first, second))) if holds.terms else a if holds == ONE else b


def _apply(path: Path, name: str, left: Any, right: Any) -> Any:
    algebra, a, b = path.algebra, expression(left), expression(right)
    if name == "!=":
        return 1 - _apply(path, "==", left, right)
    if name in ("/", "//", "%") and isinstance(b, Sum):
        if algebra.settled(b) == ZERO:
            raise ZeroDivisionError
        path.require(right != 0)
    if name == "/" or not (isinstance(a, Sum) and isinstance(b, Sum)):
        if name in ("minimum", "maximum"):
            takes_right = _apply(path, "<", right, left) if name == "minimum" else _apply(path, "<", left, right)
            return select(path, takes_right, right, left)
        result = FloatExpression(name if name in _FLOAT_MEANINGS else f"{name} of floats", (a, b))
        return Symbol(path, algebra.atom("test", (result,), 0, 1) if name in _COMPARISONS else result)
    if name in _COMPARISONS:
        difference = algebra.add(a, b, -1)
        test = algebra.is_zero if name == "==" else algebra.at_most_zero
        holds = test(difference.plus(ONE) if name == "<" else difference)
        return Symbol(path, holds) if holds.terms else holds == ONE
    operations: dict[str, Callable[[Sum, Sum], Sum]] = {
        "+": algebra.add,
        "-": lambda a, b: algebra.add(a, b, -1),
        "*": algebra.multiply,
        "//": algebra.divide,
        "%": algebra.remainder,
        "&": algebra.both,
        "|": algebra.either,
        "minimum": algebra.smaller,
        "maximum": lambda a, b: algebra.smaller(a, b, -1),
    }
    return wrapped(path, operations[name](a, b))
