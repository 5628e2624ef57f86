"""Source files with all that they include, read once, so that hashing and compiling see the same text."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from .checkout import Checkout, is_for_other_chips, is_installed
from .patch_marks import without_patch
from .text import read_source, without_comments
from .toolchain import Unit

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](?P<name>[^">\n]+)[">]', re.MULTILINE)
_HAS_INCLUDE = re.compile(r'__has_include\s*\(\s*["<](?P<name>[^">\n]+)[">]\s*\)')
_EXPRESSION_GRAPH = re.compile(r"_dag\.h$")  # a 950 kernel in the form of types, which hosts include too


class Tree:
    """One side of an operator. Files are named relative to the operator's folder, as in `op_host/add.cpp`."""

    def __init__(self, operator: Path, side: str, checkout: Checkout, patched: bool = False) -> None:
        self._operator, self._side, self._checkout, self._patched = operator, side, checkout, patched
        self.texts: dict[str, str] = {}
        self._includes: dict[str, dict[str, str | None]] = {}  # by file and spelling; None is not in the checkout
        self._masked: set[str] = set()
        self._drafts: Mapping[Path, str] = {}

    def with_drafts(self, drafts: Mapping[Path, str]) -> "Tree":
        """As it would be read, patch included, if these files were written."""
        tree = Tree(self._operator, self._side, self._checkout, patched=True)
        tree._drafts = drafts
        for name in self.texts:
            tree.add(self.path_of(name))
        return tree

    def add(self, path: Path) -> str:
        """Read a file and all that it includes. Conditions are ignored, so this may be more than a compiler reads."""
        waiting = [path]
        while waiting:
            if (name := self.name_of(file := waiting.pop())) in self.texts:
                continue
            text = self._drafts[file] if file in self._drafts else read_source(file)
            self.texts[name] = text = text if self._patched else without_patch(text)
            self._includes[name] = {}
            code = without_comments(text)
            for include in (*_INCLUDE.finditer(code), *_HAS_INCLUDE.finditer(code)):
                spelling = include["name"]
                found = self._checkout.find_include(spelling.replace("\\", "/"), file, self._operator, self._side)
                found = file.parent / spelling if file.parent / spelling in self._drafts else found
                self._includes[name][spelling] = target = self.name_of(found) if found else None
                if found and target and self._is_masked(target):
                    self._masked.add(target)
                elif found:
                    waiting.append(found)
        return self.name_of(path)

    def name_of(self, path: Path) -> str:
        return os.path.relpath(path, self._operator)

    def path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self._operator / name))

    def closure(self, unit: str) -> list[str]:
        """A file, and those that it includes directly or not."""
        found = [unit]
        for name in found:
            for target in self._includes[name].values():
                if target and target not in found and target not in self._masked:
                    found.append(target)
        return found

    def not_found(self, unit: str) -> list[str]:
        """The includes that lead out of the checkout."""
        includes = (self._includes[name].items() for name in self.closure(unit))
        return list(dict.fromkeys(spelling for each in includes for spelling, target in each if target is None))

    def not_in_checkout(self, unit: str) -> list[str]:
        """Those of `not_found` that belong neither to the toolkit nor to C++."""
        return [spelling for spelling in self.not_found(unit) if not is_installed(spelling)]

    def staged(self, unit: str, edits: Mapping[str, str] = MappingProxyType({})) -> Unit:
        """A copy that compiles anywhere. `edits` replace the texts of some files, and must keep their lines."""
        files = {_flat(name): self._rewritten(name, edits.get(name, self.texts[name])) for name in self.closure(unit)}
        # Our prelude stands in for the toolkit's headers, so any that the compiler lacks is skipped.
        for spelling in self.not_found(unit):
            files[_flat(f"<{spelling}>")] = f"#if __has_include(<{spelling}>)\n#include <{spelling}>\n#endif\n"
        return Unit(_flat(unit), files)

    def fingerprint(self) -> list[tuple[str, str]]:
        """Stands for the content. Where the files lie plays no part."""
        hashes = (
            (Path(name).name, hashlib.sha256(self.texts[name].encode(errors="surrogateescape")).hexdigest())
            for name in self.texts
        )
        return sorted(hashes)

    def _is_masked(self, name: str) -> bool:
        """Hosts need the declarations in their 950 headers. Kernels need no more of theirs than tiling structs."""
        if self._side == "op_kernel" and is_for_other_chips(name):
            return not re.search("tiling|struct", Path(name).name)
        return bool(_EXPRESSION_GRAPH.search(name))

    def _rewritten(self, name: str, text: str) -> str:
        targets, code = self._includes[name], without_comments(text)
        quoted = name.replace("\\", "\\\\").replace('"', '\\"')
        changes = [(*test.span(), "1") for test in _HAS_INCLUDE.finditer(code) if targets.get(test["name"])]
        for include in _INCLUDE.finditer(code):
            target = targets.get(include["name"]) or f"<{include['name']}>"
            changes.append((*include.span(), "" if target in self._masked else f'#include "{_flat(target)}"'))
        for start, end, new in sorted(changes, reverse=True):
            text = text[:start] + new + text[end:]
        return f'#line 1 "{quoted}"\n{text}\n'


def _flat(name: str) -> str:
    plain = re.sub(r"[^\w.]", "_", Path(name).name, flags=re.ASCII)[-100:]
    return f"{hashlib.sha256(name.encode(errors='surrogateescape')).hexdigest()[:8]}_{plain}"
