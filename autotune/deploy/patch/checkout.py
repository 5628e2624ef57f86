"""Find our operators in a checkout, work out each one's change, and make all of them or none."""

import difflib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ....tiling.errors import InputError, ProblemError
from ....tiling.host import HostSource
from ....tiling.operator import Operator
from ....tiling.registry import find_operator, operators
from ....tiling.writing import write_file, writing
from ...results import Failure
from .. import header as cpp
from ..header.operators import why_unpatchable
from . import structs
from .edit import HEADER, patched, unpatched
from .source import Source, as_bytes, read_text

_NOT_SOURCES = ("build", "build_out", "third_party", "tests", "examples")
_MOST_DEPTH = 2  # folders between the checkout and the root of a repository


class Change(NamedTuple):
    """Of one file. None is no file."""

    path: str  # from the checkout
    old: str | None
    new: str | None

    def diff(self) -> str:
        """As `git apply` and `patch -p1` take it."""
        old_name, new_name = (
            "/dev/null" if text is None else f"{side}/{self.path}" + "\t" * (" " in self.path)
            for side, text in (("a", self.old), ("b", self.new))
        )
        lines = difflib.unified_diff(_lines(self.old), _lines(self.new), old_name, new_name)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _lines(text: str | None) -> list[str]:
    """`str.splitlines` also breaks at form feeds, which `patch` does not."""
    *whole, rest = (text or "").split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)


def is_header(text: str) -> bool:
    """Whether tiletune exported it."""
    skeleton = Path(cpp.__file__).with_name("header.h").read_text(encoding="utf-8")
    return text.lstrip("\ufeff").startswith(skeleton.partition("\n")[0])


@dataclass(frozen=True)
class Patched:
    """The change to one host function, and to the header beside it."""

    op: str
    source: Change
    header: Change
    state: Literal["unchanged", "to be written", "written", "held back"]  # the last, if another operator is refused

    @property
    def ok(self) -> bool:
        return self.state != "held back"

    @property
    def diff(self) -> str:
        return self.source.diff() + self.header.diff()

    def to_json(self) -> dict[str, Any]:
        paths = {"file": self.source.path, "header": self.header.path}
        return {"op": self.op, **paths, "state": self.state, "ok": self.ok, "diff": self.diff}


class _Site(NamedTuple):
    operators: list[Operator[Any]]  # that one function serves
    where: HostSource
    folder: Path


def patch(
    checkout: Path, names: Sequence[str], header: Callable[[], str] | None, write: bool
) -> list[Patched | Failure]:
    """One outcome for each host function. `header` gives the header's text; without it, the patch is undone."""
    outcomes: list[Patched | Failure] = []
    for site in _sites(checkout, names):
        try:
            outcomes.append(_plan(checkout, site, header))
        except ProblemError as error:
            name = site.operators[0].name
            outcomes.append(Failure({"op": name, "folder": _name(checkout, site.folder)}, f"{name}: {error}"))
    refused = any(isinstance(outcome, Failure) for outcome in outcomes)
    for place, outcome in enumerate(outcomes):
        if isinstance(outcome, Patched) and outcome.state != "unchanged" and (refused or write):
            if not refused:
                _write(checkout, outcome)
            outcomes[place] = replace(outcome, state="held back" if refused else "written")
    return outcomes


def _sites(checkout: Path, names: Sequence[str]) -> list[_Site]:
    if not checkout.is_dir():
        raise InputError(f"{checkout} is not a folder; give a checkout of the vendor's operators")
    served: dict[HostSource, list[Operator[Any]]] = {}
    for operator in _named(names) or operators():
        if operator.host_function and operator.host_function.source:
            served.setdefault(operator.host_function.source, []).append(operator)
        elif names:
            raise InputError(why_unpatchable(operator))
    roots = list(_roots(checkout, _MOST_DEPTH))
    sites = [
        _Site(own, where, root / where.folder)
        for where, own in served.items()
        for root in roots
        if (root / where.folder / "op_host").is_dir()
    ]
    missing = [where for where in served if not any(site.where == where for site in sites)]
    if missing and (names or not sites):
        raise InputError(
            f"{checkout} has none of the operators' folders: {', '.join(where.folder for where in missing)}"
        )
    return sites


def _named(names: Sequence[str]) -> list[Operator[Any]]:
    try:
        return [find_operator(name) for name in dict.fromkeys(names)]
    except ProblemError as error:
        raise InputError(str(error)) from None


def _roots(folder: Path, depth: int) -> Iterator[Path]:
    """The checkout may be one repository, or hold several."""
    yield folder
    for child in _subfolders(folder) if depth else ():
        yield from _roots(child, depth - 1)


def _subfolders(folder: Path) -> list[Path]:
    _, names, _ = next(os.walk(folder), (None, [], None))
    children = (folder / name for name in sorted(names) if not name.startswith(".") and name not in _NOT_SOURCES)
    return [child for child in children if not child.is_symlink()]


def _name(checkout: Path, path: Path) -> str:
    return path.relative_to(checkout).as_posix()


def _plan(checkout: Path, site: _Site, header: Callable[[], str] | None) -> Patched:
    operator, where = site.operators[0], site.where
    files = sorted({file for glob in where.files.split() for file in site.folder.glob(glob)})
    if len(files) != 1:
        found = ", ".join(_name(site.folder, file) for file in files) or "none"
        wanted = " or ".join(where.files.split())
        raise ProblemError(f"{_name(checkout, site.folder)} should have one {wanted}, and has {found}")
    source, beside = Source(_name(checkout, files[0]), read_text(files[0])), files[0].with_name(HEADER)
    old_header = read_text(beside) if beside.exists() else None
    if old_header and not is_header(old_header):
        raise ProblemError(f"{_name(checkout, beside)} is not a header that tiletune exported; move it away")
    plain = unpatched(source)
    if header:
        _compare_structs(checkout, site, files[0])
    names = [each.name for each in site.operators]
    new = patched(plain, where.function, names, cpp.patch_lines(operator)) if header else plain.text
    changes = (
        Change(source.name, source.text, new),
        Change(_name(checkout, beside), old_header, header() if header else None),
    )
    return Patched(
        operator.name, *changes, "unchanged" if all(old == new for _, old, new in changes) else "to be written"
    )


def _compare_structs(checkout: Path, site: _Site, file: Path) -> None:
    """Another chip's header may define a struct of the same name, so the search starts beside the host function."""
    operator = site.operators[0]
    paths = [
        path
        for root in _roots(site.folder, 4)
        for path in sorted(root.glob("*.h"))
        if path.name != HEADER and path.is_file()
    ]
    paths.sort(key=lambda path: (path.stem != file.stem, path.parent != file.parent))
    headers = [Source(_name(checkout, path), read_text(path)) for path in paths]
    ours = {template.name: template.struct for template in operator.templates}
    for name, template in site.where.structs.items():
        try:
            structs.compare(headers, name, ours[template], site.where.old_names)
        except ProblemError as error:
            assert operator.host_function
            releases = ", ".join(operator.host_function.releases)
            raise ProblemError(f"{error}. Our tilings are only known to fit {releases}") from None


def _write(checkout: Path, outcome: Patched) -> None:
    """The source never includes a header that is not there."""
    changes = outcome.header, outcome.source
    for path, old, new in changes if outcome.header.new else reversed(changes):
        if new is None:
            with writing(checkout / path):
                (checkout / path).unlink(missing_ok=True)
        elif new != old:
            write_file(checkout / path, as_bytes(new))
