"""List the operators of a checkout, without a compiler."""

from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, ProblemError
from .checkout import walk
from .survey import Survey, is_operator


class Listed(NamedTuple):
    type: str
    folder: Path
    refusal: str | None  # why it cannot be run from its source
    checkout: str  # the folder below which it was found, as the user spelled it
    is_experimental: bool  # a checkout's usual build leaves it out


def index(checkout: str | PathLike[str]) -> list[Listed]:
    """Every operator at or below a folder. Where two have one type, the better comes first.

    That is one which can run, then one that is no experiment, and then the one that lies less deep.
    """
    top = Path(checkout).expanduser().resolve()
    if not top.is_dir():
        raise InputError(f"{top} is not a folder")
    found: list[Listed] = []
    for folder, below, _ in walk(top):
        if is_operator(folder):
            below[:] = [name for name in below if not name.startswith("op_")]
            is_experimental = "experimental" in folder.relative_to(top).parts
            found += [Listed(name, folder, why, fspath(checkout), is_experimental) for name, why in _types_in(folder)]
    return sorted(found, key=lambda each: (each.type, *standing(each), len(each.folder.parts)))


def standing(listed: Listed) -> tuple[bool, bool]:
    """Lower for the better of two operators of one type."""
    return listed.refusal is not None, listed.is_experimental


def _types_in(folder: Path) -> list[tuple[str, str | None]]:
    """Each with its refusal."""
    survey = Survey(folder)
    try:
        if not survey.registered("definition") and not survey.kernel_entry(survey.types[0]):
            return []  # code that other operators share, or the shape inference of a closed operator
        return [(name, survey.refusal(name)) for name in survey.types]
    except ProblemError as error:
        return [(folder.name, str(error))]
