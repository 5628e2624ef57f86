"""Find an operator: built in, declared in a TOML file, given as source, or plugged in by another package."""

import difflib
import os
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from .errors import InputError, ProblemError, TiletuneError
from .operator import Author, Operator
from .ops import built_in, built_in_names, load_built_in, load_declaration

if TYPE_CHECKING:
    from .source.index import Listed

ENTRY_POINTS = "tiletune.operators"
_declared: dict[str, Operator[Any]] = {}
# The source operators below the folders that the user has declared. Of those of one type, the first has the name.
_checked_out: dict[str, list["Listed"]] = {}
_checkouts: list[str] = []  # those folders, in order and as the user spelled them
_named_folders: dict[str, str] = {}  # and by type, the folders that the user's problems have named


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


def declare_folder(path: str) -> list["Listed"]:
    """Make every operator at or below a folder known by its type. A port keeps its name.

    A later folder overrides an earlier one, as a custom package does the vendor's, unless its operator is the worse.
    """
    from .source.index import index, standing

    found = index(path)
    if not found:
        raise InputError(f"{path} holds no operator: no folder at or below it has an op_host or an op_kernel")
    _checkouts[:] = [*(each for each in _checkouts if each != path), path]
    for listed in reversed(found):
        others = (each for each in copies_of(listed.type) if each.folder != listed.folder)
        _checked_out[_squeeze(listed.type)] = sorted([listed, *others], key=standing)
    return found


def declare_any(path: str) -> str:
    """A TOML file or a folder. Returns the name of its first operator."""
    return declare_folder(path)[0].type if os.path.isdir(os.path.expanduser(path)) else declare(path).name  # noqa: PTH111, PTH112


def checked_out() -> list["Listed"]:
    return [listed for key in sorted(_checked_out) for listed in _checked_out[key]]


def checkouts() -> list[str]:
    return list(_checkouts)


def is_port(name: str) -> bool:
    return getattr(_built_in(_squeeze(name)), "author", None) == "vendor"


def copies_of(op_type: str) -> list["Listed"]:
    """The declared source of this type. The first is the one that is used."""
    return _checked_out.get(_squeeze(op_type), [])


def given_source(op_type: str) -> Operator[Any] | None:
    """The operator of this type among the folders that the user has named. A stored entry can lead to no other code."""
    key = _squeeze(op_type)
    folder = _named_folders.get(key) or (_checked_out[key][0].folder if key in _checked_out else None)
    if folder is None:
        return None
    from .source.operator import load_source

    return load_source(folder, op_type)


def is_folder(name: str) -> bool:
    """A bare word names a folder only if there is one, and no operator has that name."""
    if "/" in name or name in (".", ".."):
        return not name.lower().endswith(".toml")
    key = _squeeze(name)
    return not (key in _declared or _built_in(key) or key in _checked_out) and os.path.isdir(name)  # noqa: PTH112


def operators() -> list[Operator[Any]]:
    known = {_squeeze(operator.name): operator for operator in built_in()}
    return list((known | {key: op for key, op in _plugged_in().items() if key not in known} | _declared).values())


def author_of(op: str) -> Author:
    try:
        return find_operator(op).author
    except TiletuneError:  # only a user's files can go missing
        return "user"


def find_operator(name: str) -> Operator[Any]:
    """A name, in which case, `_`, `-` and spaces do not matter; a declaration's `.toml`; or a folder of source."""
    if is_folder(name):
        from .source.operator import load_source

        source = load_source(name)
        _named_folders[_squeeze(source.name)] = str(source.folder.path)
        return source
    key = _squeeze(name)
    if key in _checked_out and key not in _declared and not is_port(name):
        from .source.operator import load_source

        return load_source(_checked_out[key][0].folder, _checked_out[key][0].type)
    return find_described(name)


def find_described(name: str) -> Operator[Any]:
    """As `find_operator`, but never one that would be compiled."""
    key = _squeeze(name)
    if key.endswith(".toml"):
        return load_declaration(name)
    operator = _declared.get(key) or _built_in(key) or _plugged_in().get(key)
    if operator is None:
        names = {_squeeze(operator.name): operator.name for operator in operators()}
        names |= {key: copies[0].type for key, copies in _checked_out.items()}
        close = difflib.get_close_matches(key, names, n=1)
        hint = f" Did you mean {names[close[0]]}?" if close else ""
        raise ProblemError(f"unknown operator {name!r}.{hint} `tiletune ops` lists the operators")
    return operator
