"""One operator's source, found by rule in its folder and the checkout around it. Nothing here needs a compiler."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..digest import digest
from ..errors import ProblemError
from .checkout import SOURCES, Checkout, checkout_of, is_for_other_chips, walk
from .survey import HOST, KERNEL, Survey, is_operator, squeezed
from .tree import Tree

Stamp = list[tuple[int, int, int] | None]


@dataclass(frozen=True, eq=False)
class Folder:
    """File names are relative to `path`."""

    path: Path
    types: tuple[str, ...]  # all that the folder defines; the rest describes the first
    refusal: str | None  # why it cannot be run
    host: Tree
    host_units: tuple[str, ...]
    host_helpers: tuple[str, ...]  # sources elsewhere in the checkout, compiled only if the host calls into them
    tiling_unit: str | None  # the file that registers the tiling function, unless a macro hides it
    kernel: Tree
    kernel_entry: str | None

    @property
    def type(self) -> str:
        return self.types[0]

    @cached_property
    def digest(self) -> str:
        """Of the content of host and kernel, wherever they lie."""
        return digest([self.host.fingerprint(), self.kernel.fingerprint()])


_read: dict[tuple[Path, str | None, bool], tuple[Folder, list[str], Stamp]] = {}


def read_folder(path: str | os.PathLike[str], op_type: str | None = None, patched: bool = False) -> Folder:
    """The same object until a file changes. `op_type` chooses among the operators that share a folder.

    tiletune's own patch is left out of the host, unless `patched`.
    """
    key = Path(path).expanduser().resolve(), op_type, patched
    if key not in _read or _stamp(_read[key][1]) != _read[key][2]:
        folder = _read_anew(*key)
        watched = [str(tree.path_of(name)) for tree in (folder.host, folder.kernel) for name in tree.texts]
        watched += [str(each) for side in (HOST, KERNEL) for each, _, _ in walk(folder.path / side)]
        _read[key] = folder, watched, _stamp(watched)
    return _read[key][0]


def _stamp(paths: list[str]) -> Stamp:
    def of(path: str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)  # noqa: PTH116 (lookups pass through here, and pathlib is slow)
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns, status.st_size

    return [of(path) for path in paths]


def _read_anew(path: Path, op_type: str | None, patched: bool) -> Folder:
    if path.name in (HOST, KERNEL):
        raise ProblemError(f"{path} is half of an operator; name the folder above it")
    if not is_operator(path):
        what = f"it has no {HOST} or {KERNEL} folder" if path.is_dir() else "there is no such folder"
        raise ProblemError(f"{path} is not an operator's source: {what}")
    survey, checkout = Survey(path), checkout_of(path)
    chosen = _chosen_type(survey, op_type)
    host, kernel = Tree(path, HOST, checkout, patched), Tree(path, KERNEL, checkout)
    tiling_file, entry = survey.tiling_file(chosen), survey.kernel_entry(chosen)
    units = tuple(host.add(file) for file in _host_files(survey, chosen, tiling_file))
    helpers = _add_helpers(host, checkout, tiling_file)
    return Folder(
        path=path,
        types=(chosen, *(name for name in survey.types if name != chosen)),
        refusal=survey.refusal(chosen),
        host=host,
        host_units=units,
        host_helpers=helpers,
        tiling_unit=host.name_of(tiling_file) if tiling_file else None,
        kernel=kernel,
        kernel_entry=kernel.add(entry) if entry else None,
    )


def _chosen_type(survey: Survey, op_type: str | None) -> str:
    if op_type is None:
        if len(survey.types) > 1 and squeezed(survey.types[0]) != squeezed(survey.path.name):
            names = ", ".join(survey.types)
            raise ProblemError(f"{survey.path} holds several operators: {names}. Pass it as --kernel, and one as --op")
        return survey.types[0]
    for name in survey.types:
        if squeezed(name) == squeezed(op_type):
            return name
    raise ProblemError(f"{survey.path} holds no operator {op_type}; it has {', '.join(survey.types)}")


def _host_files(survey: Survey, op_type: str, tiling_file: Path | None) -> list[Path]:
    """The folder's own, less those of its other operators, and those beside it that register this one."""
    places = [survey.registered(what) for what in ("definition", "tiling", "shapes")]
    own = {each[op_type] for each in places if op_type in each}
    others = {each[name] for each in places for name in survey.types if name in each} - own
    others |= {file for file in survey.host_sources if _namesake(file, survey.types) not in (op_type, None)} - own
    files = [file for file in survey.host_sources if file not in others]
    if not files:
        return []
    infers_shapes = "SetInferShape" in survey.definition_text(op_type)
    shapes_file = None if infers_shapes else survey.registering("shapes", op_type)
    return list(dict.fromkeys(filter(None, [*files, tiling_file, shapes_file, *survey.graph_inference(op_type)])))


def _namesake(file: Path, types: tuple[str, ...]) -> str | None:
    """The operator with whose name that of the file begins."""
    return max((name for name in types if squeezed(file.stem).startswith(squeezed(name))), key=len, default=None)


def _add_helpers(host: Tree, checkout: Checkout, tiling_file: Path | None) -> tuple[str, ...]:
    """The source of each included header: beside it, or where its `inc` folder has a `src` folder beside it."""
    waiting = []
    if tiling_file and host.name_of(tiling_file).startswith(".."):
        waiting += [file for file in sorted(tiling_file.parent.iterdir()) if file.suffix in SOURCES]
    helpers: list[str] = []
    seen = set()
    while True:
        for name in [name for name in host.texts if name not in seen]:
            seen.add(name)
            waiting += _sources_of(host.path_of(name), checkout)
        wanted = (file for file in waiting if not is_for_other_chips(host.name_of(file)) and "op_api" not in file.parts)
        new = [file for file in dict.fromkeys(wanted) if host.name_of(file) not in host.texts]
        if not new:
            return tuple(helpers)
        helpers += [host.add(file) for file in new]


def _sources_of(header: Path, checkout: Checkout) -> list[Path]:
    if header.suffix in SOURCES or KERNEL in header.parts:
        return []
    found = [file for suffix in SOURCES if (file := header.with_suffix(suffix)).is_file()]
    for folder in header.parents:
        if not found and folder.name in ("inc", "include") and folder.is_relative_to(checkout.root):
            found = sorted((folder.parent / "src").rglob(f"{header.stem}.cpp"))
    return found
