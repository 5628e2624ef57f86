"""Integer formulas over a family's variables. They are plain JSON, so a stored rule can hold no code."""

import operator
from collections.abc import Callable, Mapping
from reprlib import repr as brief
from typing import TypeAlias

from ...tiling.errors import ProblemError
from ...tiling.splits import Ints, cdiv, down, maximum, minimum, up

Formula: TypeAlias = int | str | tuple[str, "Formula", "Formula"]  # a number, a variable, or an operation on two

OPERATIONS: dict[str, Callable[[Ints, Ints], Ints]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "cdiv": cdiv,
    "up": up,
    "down": down,
    "min": minimum,
    "max": maximum,
}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "%": 2}  # of those written between their operands
_MOST_DEPTH = 32


def evaluate(formula: Formula, values: Mapping[str, Ints]) -> Ints:
    if isinstance(formula, tuple):
        name, left, right = formula
        return OPERATIONS[name](evaluate(left, values), evaluate(right, values))
    return values[formula] if isinstance(formula, str) else formula


def combine(name: str, left: Formula, right: Formula) -> Formula:
    """The operation, worked out if both sides are numbers and left out if it changes nothing."""
    if isinstance(left, int) and isinstance(right, int):
        return int(OPERATIONS[name](left, right))
    if right == 1 and name in ("*", "/", "cdiv", "up", "down"):
        return left
    if (left == 1 and name == "*") or (left == right and name in ("min", "max")):
        return right
    return name, left, right


def length(formula: Formula) -> int:
    """How many operations it has."""
    return 1 + length(formula[1]) + length(formula[2]) if isinstance(formula, tuple) else 0


def text(formula: Formula, binding: int = 0) -> str:
    """As a person would write it. `/` rounds down."""
    if not isinstance(formula, tuple):
        return str(formula)
    name, left, right = formula
    if name not in _BINDING:
        return f"{name}({text(left)}, {text(right)})"
    own = _BINDING[name]
    written = f"{text(left, own)} {name} {text(right, own + 1)}"
    return f"({written})" if own < binding else written


def parse(given: object, variables: Mapping[str, object], depth: int = 0) -> Formula:
    """Check what JSON gave back."""
    if (type(given) is int and 0 <= given < 2**63) or (isinstance(given, str) and given in variables):
        return given
    if isinstance(given, list | tuple) and len(given) == 3 and str(given[0]) in OPERATIONS and depth < _MOST_DEPTH:
        return given[0], parse(given[1], variables, depth + 1), parse(given[2], variables, depth + 1)
    raise ProblemError(f"{brief(given)} is no formula over {', '.join(variables)}")
