"""Integer constant expressions of C++."""

import ast
import operator
import re
from collections.abc import Callable, Mapping

INTEGER_TYPE = (
    r"(?:(?:std::)?(?:u?int(?:8|16|32|64)_t|s?size_t)|uint|(?:(?:unsigned|signed|long|short)\s+)*"
    r"(?:int|long|short|unsigned))\b"
)
_LITERAL = r"\b(?:0[xX][\da-fA-F']+|\d[\d']*)[uUlL]*(?![\w.])"
_SIZEOF = r"\bsizeof\s*\(\s*(?:std::)?(\w+)\s*\)"
_CAST = rf"\bstatic_cast\s*<\s*{INTEGER_TYPE}\s*>|\(\s*{INTEGER_TYPE}\s*\)|\b{INTEGER_TYPE}(?=\s*\()"
_NAME = r"(?:[A-Za-z_]\w*::)*([A-Za-z_]\w*)"
_SIZES = {"char": 1, "bool": 1, "half": 2, "short": 2, "int": 4, "float": 4, "double": 8, "size_t": 8}
_OPERATIONS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1),
    ast.Mod: lambda left, right: abs(left) % abs(right) * (-1 if left < 0 else 1),
    ast.LShift: lambda left, right: left << min(right, 64),
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
}


def names_in(expression: str) -> list[str] | None:
    """The constants that it is made of, or None if it has more than those, literals, sizes, casts and arithmetic."""
    rest = re.sub(f"{_SIZEOF}|{_CAST}|{_LITERAL}", " ", expression)
    if (
        not expression.strip()
        or re.search(r"\w\s*\(|->", rest)
        or re.search(r"[^-+*/%<>|&()\s]", re.sub(_NAME, "", rest))
    ):
        return None
    return re.findall(_NAME, rest)


def evaluate(expression: str, constants: Mapping[str, int]) -> int | None:
    """None if only a compiler can tell. Nothing wraps around."""
    if names_in(expression) is None:
        return None
    try:
        text = re.sub(_CAST, "", re.sub(_SIZEOF, lambda found: str(_size(found[1])), expression))
        text = re.sub(_LITERAL, lambda found: str(_number(found[0])), text)
        text = re.sub(_NAME, lambda found: f"({constants[found[1]]})", text)
        return _value(ast.parse(" ".join(text.split()), mode="eval").body)
    except (KeyError, ValueError, SyntaxError, ZeroDivisionError, RecursionError):
        return None


def _size(name: str) -> int:
    bits = re.fullmatch(r"u?int(\d+)_t", name)
    return int(bits[1]) // 8 if bits else _SIZES[name]


def _number(literal: str) -> int:
    digits = literal.replace("'", "").rstrip("uUlL")
    return int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)


def _value(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, operation, right):
            return _OPERATIONS[type(operation)](_value(left), _value(right))
    raise ValueError(node)
