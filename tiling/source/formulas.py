"""The integer formulas of `tiletune.toml`, such as `cdiv(size(x), cores)`. They are evaluated here, never by Python."""

import ast
import operator
from collections.abc import Callable, Mapping
from math import prod
from typing import Any

from ..errors import ProblemError
from ..splits import cdiv, down, up

Names = Mapping[str, Any]  # numbers, and the shapes of operands
_SIGNS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"cdiv": cdiv, "up": up, "down": down, "min": min, "max": max, "size": prod}


def parse(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ProblemError(f"cannot read the formula {text[:60]!r}") from None


def names_in(text: str) -> set[str]:
    return {node.id for node in ast.walk(parse(text)) if isinstance(node, ast.Name)} - _FUNCTIONS.keys()


def evaluate(text: str, names: Names) -> Any:
    """A number, or a tuple of numbers for a shape."""
    try:
        return _value(parse(text), names)
    except (ArithmeticError, IndexError, TypeError, RecursionError) as error:
        raise ProblemError(f"the formula {text[:60]!r} fails: {error}") from None


def _value(node: ast.expr, names: Names) -> Any:
    match node:
        case ast.Constant(int(value) | float(value)):
            return value
        case ast.Name(name):
            if name not in names:
                raise ProblemError(f"a formula names {name!r}, which is none of {', '.join(names)}")
            return names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, names)
        case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
            return _SIGNS[type(sign)](+_value(left, names), +_value(right, names))  # the plus refuses a shape
        case ast.Call(ast.Name(function), arguments, []) if function in _FUNCTIONS:
            return _FUNCTIONS[function](*(_value(each, names) for each in arguments))
        case ast.Subscript(shape, axis):
            return _value(shape, names)[_value(axis, names)]
        case ast.Tuple(sizes) | ast.List(sizes):
            return tuple(_value(each, names) for each in sizes)
    raise ProblemError(f"a formula may hold + - * / %, x[axis] and {', '.join(_FUNCTIONS)}, not {ast.unparse(node)!r}")
