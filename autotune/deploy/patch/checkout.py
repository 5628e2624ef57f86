"""Find our operators in a checkout, work out each one's change, and write all the changes or none."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ....tiling.errors import InputError, ProblemError
from ....tiling.host import HostSource
from ....tiling.operator import Operator
from ....tiling.registry import find_operator, operators
from ....tiling.source.patch_marks import HEADER
from ...results import Failure
from ..header.contents import Contents, Item, is_header
from ..header.operators import patch_lines, why_unpatchable
from . import structs
from .change import Change, write_all
from .edit import patched, unpatched
from .kernel import require_known_kernel
from .source import Source, read_text

Header = Callable[[], tuple[str, Contents]]  # gives the header's text, and what it holds
_NOT_SOURCES = ("build", "build_out", "third_party", "tests", "examples")
_MOST_DEPTH = 2  # folders between the checkout and the root of a repository


@dataclass(frozen=True)
class Patched:
    """The change to one host function, and to the header beside it."""

    op: str
    source: Change
    header: Change
    state: Literal["unchanged", "to be written", "written"]
    installs: tuple[Item, ...] = ()

    @property
    def restores(self) -> bool:
        """Whether it leads to the vendor's files."""
        return self.header.new is None

    @property
    def diff(self) -> str:
        return self.source.diff() + self.header.diff()

    def to_json(self) -> dict[str, Any]:
        paths = {"file": self.source.path, "header": self.header.path}
        installs = [item._asdict() for item in self.installs]
        return {"op": self.op, **paths, "state": self.state, "ok": True, "installs": installs, "diff": self.diff}


class _Site(NamedTuple):
    operators: list[Operator[Any]]  # that one function serves
    where: HostSource
    folder: Path


def patch(checkout: Path, names: Sequence[str], header: Header | None, write: bool) -> list[Patched | Failure]:
    """One outcome for each host function. Without `header`, the patch is undone.

    An operator that is left alone loses an earlier patch too, since that was made for another kernel.
    """
    outcomes: list[Patched | Failure] = []
    for site in _sites(checkout, names):
        try:
            outcomes.append(_plan(checkout, site, header))
        except ProblemError as error:
            name, folder = site.operators[0].name, _name(checkout, site.folder)
            outcomes.append(Failure({"op": name, "folder": folder}, f"{name} is left alone: {error}"))
            with suppress(ProblemError):
                if (restoring := _plan(checkout, site, None)).state != "unchanged":
                    outcomes.append(restoring)
    if not write:
        return outcomes
    due = [each for each in outcomes if isinstance(each, Patched) and each.state == "to be written"]
    write_all(checkout, [change for each in due for change in (each.header, each.source)])
    return [replace(each, state="written") if isinstance(each, Patched) and each in due else each for each in outcomes]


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


def _plan(checkout: Path, site: _Site, header: Header | None) -> Patched:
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
    new_source, new_header, installs = plain.text, None, tuple[Item, ...]()
    if header:
        try:
            _compare_structs(checkout, site, files[0])
            require_known_kernel(operator, where, site.folder)
        except ProblemError as error:
            raise ProblemError(f"{error}. Our tilings are only known to fit {where.releases}") from None
        new_source = patched(plain, where.function, [each.name for each in site.operators], patch_lines(operator))
        new_header, contents = header()
        assert operator.host_function
        installs = contents.of_operators(operator.host_function.node_types or [operator.name])
    changes = Change(source.name, source.text, new_source), Change(_name(checkout, beside), old_header, new_header)
    unchanged = all(change.old == change.new for change in changes)
    return Patched(operator.name, *changes, "unchanged" if unchanged else "to be written", installs)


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
        structs.compare(headers, name, ours[template], site.where.old_names)
