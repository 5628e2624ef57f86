"""Find the operators that tiletune has ports of in a checkout, and patch each one that takes our tilings."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ....tiling.errors import ProblemError
from ....tiling.host import HostSource
from ....tiling.operator import Operator
from ....tiling.registry import operators
from ....tiling.source.patch_marks import HEADER, without_lookup
from ..header.contents import Item
from ..header.operators import patch_lines
from . import structs
from .edit import patched, require_unpatched
from .kernel import require_known_kernel
from .site import Made, Site
from .source import Source, read_text
from .table import Tables

_NOT_SOURCES = ("build", "build_out", "third_party", "tests", "examples")
_MOST_DEPTH = 2  # folders between the checkout and the root of a repository


@dataclass
class PortSite(Site):
    operators: list[Operator[Any]]  # that one function serves
    where: HostSource
    checkout: Path
    tables: Tables

    @property
    def header(self) -> str:
        return HEADER

    def host_file(self) -> Path:
        files = sorted({file for glob in self.where.files.split() for file in self.folder.glob(glob)})
        if len(files) != 1:
            found = ", ".join(str(file.relative_to(self.folder)) for file in files) or "none"
            wanted = " or ".join(self.where.files.split())
            raise ProblemError(f"{self.folder.relative_to(self.checkout)} should have one {wanted}, and has {found}")
        return files[0]

    def unpatched(self, source: Source) -> Source:
        return require_unpatched(source, without_lookup(source.text), rf"tiletune_status|tiletune::|{HEADER}")

    def patched(self, source: Source) -> Made:
        operator, names = self.operators[0], [each.name for each in self.operators]
        self._compare_structs()
        if self.where.kernels:
            require_known_kernel(operator, self.where, self.folder)
        edit = partial(patched, function=self.where.function, operators=names, lines=patch_lines(operator))
        text, (header, contents) = edit(source), self.tables.of_ports
        left_out: list[Item] = []
        while (installs := contents.of_operators(names)) and not self.where.kernels:
            from ..source.ports import prove  # loads the simulator

            proof = prove(self.folder, self.drafts(source, edit, header), installs, self.tables.wanted)
            if not proof.unfit:
                return Made(text, header, installs, proof.statement)
            for item, why in proof.unfit:
                if self.tables.file or item in left_out:  # a user's header is taken whole
                    raise ProblemError(why)
                self.tables.warn(f"left out: {item.op} {item.problem}: {why}")
                left_out.append(item)
            header, contents = self.tables.without(left_out)
        return Made(text, header, installs)

    def _compare_structs(self) -> None:
        """Another chip's header may define a struct of the same name, so the search starts beside the host function."""
        file = self.host_file()
        every = (path for root in _roots(self.folder, 4) for path in sorted(root.glob("*.h")))
        paths = [path for path in every if not path.name.startswith("tiletune_") and path.is_file()]
        paths.sort(key=lambda path: (path.stem != file.stem, path.parent != file.parent))
        headers = [Source(path.relative_to(self.checkout).as_posix(), read_text(path)) for path in paths]
        ours = {template.name: template.struct for template in self.operators[0].templates}
        for name, template in self.where.structs.items():
            structs.compare(headers, name, ours[template], self.where.old_names)


def patchable() -> dict[HostSource, list[Operator[Any]]]:
    served: dict[HostSource, list[Operator[Any]]] = {}
    for operator in operators():
        if operator.host_function and operator.host_function.source:
            served.setdefault(operator.host_function.source, []).append(operator)
    return served


def sites(checkout: Path, tables: Tables) -> Sequence[PortSite]:
    roots = list(_roots(checkout, _MOST_DEPTH))
    return [
        PortSite(own[0].name, root / where.folder, own, where, checkout, tables)
        for where, own in patchable().items()
        for root in roots
        if (root / where.folder / "op_host").is_dir()
    ]


def _roots(folder: Path, depth: int) -> Iterator[Path]:
    """The checkout may be one repository, or hold several."""
    yield folder
    _, names, _ = next(os.walk(folder), (None, [], None))
    for name in sorted(names) if depth else ():
        if not (name.startswith(".") or name in _NOT_SOURCES or (folder / name).is_symlink()):
            yield from _roots(folder / name, depth - 1)
