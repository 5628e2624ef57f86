"""Find an operator: built in, declared in a TOML file, or plugged in by another package."""

import difflib
import re
from functools import cache, lru_cache
from typing import Any

from .errors import InputError, ProblemError, TiletuneError
from .operator import Author, Operator
from .ops import built_in, built_in_names, load_built_in, load_declaration

ENTRY_POINTS = "tiletune.operators"
_declared: dict[str, Operator[Any]] = {}


@lru_cache(maxsize=1024)
def _squeeze(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


@lru_cache(maxsize=1024)
def _built_in(key: str) -> Operator[Any] | None:
    return next((load_built_in(name) for name in built_in_names() if _squeeze(name) == key), None)


@cache
def _plugged_in() -> dict[str, Operator[Any]]:
    from importlib.metadata import entry_points

    found = {}
    for point in entry_points(group=ENTRY_POINTS):
        try:
            operator = point.load()
        except Exception as error:
            raise InputError(f"the operator plug-in {point.value} does not load: {error}") from error
        if not isinstance(operator, Operator):
            raise InputError(f"the operator plug-in {point.value} is not an instance of Operator")
        found[_squeeze(operator.name)] = operator
    return found


def declare(path: str) -> Operator[Any]:
    """Make the kernel declared in a TOML file known by its name. It takes the place of any other of that name."""
    operator = load_declaration(path)
    _declared[_squeeze(operator.name)] = operator
    return operator


def operators() -> list[Operator[Any]]:
    known = {_squeeze(operator.name): operator for operator in built_in()}
    return list((known | {key: op for key, op in _plugged_in().items() if key not in known} | _declared).values())


def author_of(op: str) -> Author:
    try:
        return find_operator(op).author
    except TiletuneError:  # only a user's files can go missing
        return "user"


def find_operator(name: str) -> Operator[Any]:
    """Letter case, `_`, `-` and spaces do not matter. A name that ends in `.toml` is a kernel declaration."""
    key = _squeeze(name)
    if key.endswith(".toml"):
        return load_declaration(name)
    operator = _declared.get(key) or _built_in(key) or _plugged_in().get(key)
    if operator is None:
        names = {_squeeze(operator.name): operator.name for operator in operators()}
        close = difflib.get_close_matches(key, names, n=1)
        hint = f" Did you mean {names[close[0]]}?" if close else ""
        raise ProblemError(f"unknown operator {name!r}.{hint} `tiletune ops` lists the operators")
    return operator
