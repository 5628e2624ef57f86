"""Shapes, attributes and numbers as people type them, in the cells of a table and in flags."""

import re
from collections.abc import Container, Iterable, Sequence
from reprlib import repr as brief
from typing import Any

from ...tiling.dtypes import dtype_name
from ...tiling.errors import InputError, ProblemError, raised_as
from ...tiling.operator import Operator
from ...tiling.registry import find_operator
from .columns import plain
from .sweeps import Platforms, Reading
from .workload import Entry

FLAGS = "command line"
QUOTES = "\"'\u2018\u2019\u201c\u201d"
_NAMES = {"inf": float("inf"), "nan": float("nan"), "true": True, "false": False, "null": None, "none": None}
_SHAPE_SIGNS = str.maketrans("()\u00d7", "[]x")
_ABSENT = ("null", "none")  # an optional input that is left out
_GROUP = r"(?i)\[([^\[\]]*)\]|(null|none)"
_TIMES = r"(?<=\d)\s*[xX]\s*(?=\w)|(?<=\w)\s*[xX]\s*(?=\d)|\s[xX]\s"


def from_flags(
    op: str | None,
    shapes: Sequence[str],
    dtype: str | None,
    attrs: Sequence[str],
    platform: Platforms,
    context: str | None = None,
    expand: bool = True,
) -> list[Entry]:
    """The problems of `--op`, each `--shape`, `--dtype` and each `--attr`."""
    try:
        row = {
            "op": op,
            "shapes": [shape for text in shapes for shape in parse_shapes(text)],
            "dtype": dtype,
            "attrs": {name: value for text in attrs for name, value in parse_attrs(text, list_attrs_of(op)).items()},
        }
    except ProblemError as error:
        return [Entry(FLAGS, {}, error=str(error))]
    return Reading.of(platform, context, expand).entries(row, FLAGS)


def list_attrs_of(op: object) -> tuple[str, ...]:
    operator = operator_named(op)
    return operator.list_attrs if operator else ()


def operator_named(op: object) -> Operator[Any] | None:
    """None for an unknown one, whose problem is refused with the cause when it is resolved."""
    try:
        return find_operator(op.strip()) if isinstance(op, str) else None
    except ProblemError:
        return None


def parse_shapes(text: str) -> list[list[int | str] | None]:
    """Read `4096,768;768`, `4096x768` or `[[4096,768],[768]]`. An empty shape is a scalar; sweeps stay text."""
    shapes: list[list[int | str] | None] = []
    for piece in " ".join(plain(text).split()).translate(_SHAPE_SIGNS).split(";"):
        if "[" not in piece and "]" not in piece:
            shapes.append(None if piece.strip().lower() in _ABSENT else _axes(piece))
        elif re.fullmatch(r"\[[ ,]*\]|[ ,]*", re.sub(_GROUP, "", piece).strip()):
            groups = re.findall(_GROUP, piece)
            shapes += [None if absent else _axes(sizes.strip().removesuffix(",")) for sizes, absent in groups]
        else:
            raise ProblemError(f"cannot read the shapes {brief(text)}; write 4096,768;768 or [[4096,768],[768]]")
    return shapes


def _axes(text: str) -> list[int | str]:
    text = text.strip().strip(QUOTES)
    if not text:
        return []
    axes = [axis.strip().strip(QUOTES) for axis in (text.split(",") if "," in text else re.split(_TIMES, text))]
    return [int(axis.removesuffix(".0")) if re.fullmatch(r"(0|-?[1-9]\d{0,18})(\.0)?", axis) else axis for axis in axes]


def parse_attrs(text: str, list_attrs: Container[str]) -> dict[str, Any]:
    """Read `perm=1,0`, `seed=1 lambd=0.5`, or an object written as in JSON or Python."""
    if text.lstrip().startswith("{"):
        attrs = literal(text)
        if isinstance(attrs, dict) and all(isinstance(name, str) for name in attrs):
            return attrs
    before, *pairs = re.split(r"\b([A-Za-z_]\w*)\s*[=:]", text)
    if before.strip():
        raise ProblemError(f"cannot read the attributes {brief(text)}; write name=value")
    return {name: attr_value(name, value, list_attrs) for name, value in zip(pairs[::2], pairs[1::2])}


def attrs_by_type(texts: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Read `TYPE.NAME=VALUE`, by which a user completes a profile."""
    found: dict[str, dict[str, Any]] = {}
    for text in texts:
        if not (named := re.fullmatch(r"\s*(\w+)\.(.+=.*)", text)):
            raise InputError(f"beside files, --attr is TYPE.NAME=VALUE, for the rows of a profile; not {brief(text)}")
        with raised_as(InputError, "--attr"):
            found.setdefault(named[1], {}).update(parse_attrs(named[2], ()))
    return found


def attr_value(name: str, text: str, list_attrs: Container[str], decimal_comma: bool = False) -> Any:
    """A number, a truth value, a list of numbers or of such lists, or else the text."""
    text = plain(text).strip().strip(",;").strip()
    if not text:
        raise ProblemError(f"the attribute {name} has no value")
    if re.match(r"[\[(].*[\[(]", text):
        return literal(text.replace("(", "[").replace(")", "]"))
    if name in list_attrs or text.startswith(("[", "(")) or ("," in text and not decimal_comma):
        return [scalar(item) for item in re.findall(r"[^\s,;]+", text.strip("[]()"))]
    return scalar(text, decimal_comma)


def scalar(text: str, decimal_comma: bool = False) -> Any:
    """A number or a truth value if the text is one, else the text, for whoever reads it next to refuse."""
    text = text.strip(QUOTES)
    if re.fullmatch(r"[-+]?\d{1,40}", text):
        return int(text)
    try:
        return number(text, decimal_comma)
    except ValueError:
        return _NAMES.get(text.lower(), text)


def number(text: str, decimal_comma: bool = False) -> float:
    """Read `87.74` or `1,892.92`, and `87,74` or `1.892,92` in a table that has decimal commas."""
    if text.isascii() and text.replace(".", "", 1).isdigit():  # nearly every cell of a profile
        return float(text)
    text = re.sub(r"(?<=\d) (?=\d{3}\b)", "", plain(text))
    if decimal_comma and re.fullmatch(r"\s*[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?\s*", text):
        return float(text.replace(".", "").replace(",", "."))
    if not decimal_comma and re.fullmatch(r"\s*[1-9]\d{0,2}(,\d{3})+(\.\d+)?\s*", text):
        return float(text.replace(",", ""))
    return float(text)


def literal(text: str) -> Any:
    """Parse, and never evaluate, a Python or JSON literal that may hold bare `inf` and `nan`."""
    import ast

    class Names(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return ast.Constant(_NAMES[node.id.lower()])

    try:
        value = ast.literal_eval(Names().visit(ast.parse(re.sub(f"[{QUOTES[2:]}]", "'", text.strip()), mode="eval")))
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        raise ProblemError(f"{brief(text)} is not a literal") from None
    return value


def shared_dtype(words: Iterable[str]) -> str:
    """The one dtype of several tensors."""
    names = list(dict.fromkeys(map(dtype_name, words)))
    if len(names) != 1:
        mixed = f"the inputs must share one dtype, not {' and '.join(names)}"
        raise ProblemError(mixed if names else "no dtype is given")
    return names[0]
