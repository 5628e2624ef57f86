"""List the operators of a checkout, without a compiler."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, ProblemError
from .checkout import walk
from .survey import Survey, is_operator


class Listed(NamedTuple):
    type: str
    folder: Path
    refusal: str | None  # why it cannot be run from its source


def index(top: str | PathLike[str]) -> list[Listed]:
    """Every operator at or below a folder. Where two have one type, the better comes first.

    That is one which can run, and then the one that lies less deep, as a released operator does beside an experiment.
    """
    top = Path(top).expanduser().resolve()
    if not top.is_dir():
        raise InputError(f"{top} is not a folder")
    found: list[Listed] = []
    for folder, below, _ in walk(top):
        if is_operator(folder):
            below[:] = [name for name in below if not name.startswith("op_")]
            found += _listed(Survey(folder))
    return sorted(found, key=lambda each: (each.type, each.refusal is not None, len(each.folder.parts)))


def _listed(survey: Survey) -> list[Listed]:
    try:
        if not survey.registered("definition") and not survey.kernel_entry(survey.types[0]):
            return []  # code that other operators share, or the shape inference of a closed operator
        return [Listed(name, survey.path, survey.refusal(name)) for name in survey.types]
    except ProblemError as error:
        return [Listed(survey.path.name, survey.path, str(error))]
