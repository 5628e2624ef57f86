"""Compile users' C++ against a library of ours, once for each content.

An error in the user's files is remembered like a success, so a broken operator costs one compilation however many
problems name it. No other failure is, since installing a library or changing `CXX` may cure it.
"""

import hashlib
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from .cache import content_key, entry, remove_unused
from .compiler import STANDARD, compiler
from .diagnostics import compile_error, is_about_source

_RESULT, _FAILURE = "result", "failure.txt"
_PRELUDE = "tiletune_prelude.h"
# zig turns on debug information and traps for undefined behaviour unless it is told not to.
_FLAGS = (STANDARD, "-w", "-g0", "-fPIC", "-fno-sanitize=undefined", "-fdiagnostics-color=never")
# Vendor code is written for compilers that let these pass.
_GCC_FLAGS = ("-fpermissive", "-Wno-narrowing", "-fmax-errors=50")
_CLANG_FLAGS = ("-Wno-everything", "-ferror-limit=50")  # -w spares the warnings that are errors by default


class Unit(NamedTuple):
    """A translation unit, with every file of the user's that it includes. File names have no folder."""

    main: str
    files: Mapping[str, str]
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Library:
    """C++ that ships with tiletune. Each unit is compiled with `flags`, after the header `prelude`."""

    name: str  # for messages, such as "the host API"
    folder: Path
    prelude: str
    sources: tuple[str, ...] = ()  # linked into every program
    flags: tuple[str, ...] = ()
    source_flags: tuple[str, ...] = ("-O2",)  # with none, the sources are compiled together, as one unit
    zeroes_locals: bool = False  # whether variables that are never set hold zeros, where the compiler can do that

    @cached_property
    def files(self) -> list[Path]:
        return sorted(file.relative_to(self.folder) for file in self.folder.rglob("*") if file.suffix in (".h", ".cpp"))

    @cached_property
    def digest(self) -> str:
        hashes = {str(name): hashlib.sha256((self.folder / name).read_bytes()).hexdigest() for name in self.files}
        return content_key(hashes, self.zeroes_locals)


def build(library: Library, units: Sequence[Unit], what: str, base: Path | None, link: Sequence[str] = ()) -> Path:
    """A program. For messages, `what` says what it is, and `base` is the folder of the user's files."""
    return link_program(library, [compile_unit(library, unit, what, base) for unit in units], what, link)


def compile_unit(library: Library, unit: Unit, what: str, base: Path | None) -> Path:
    """An object file."""

    def arguments(folder: Path) -> list[str]:
        for name, text in unit.files.items():
            (folder / name).write_bytes(text.encode(errors="surrogateescape"))
        return [*_flags(library), *library.flags, *_prelude_flags(library), *unit.flags, "-c", "-x", "c++", unit.main]

    key = library.digest, library.prelude, library.flags, unit.main, dict(unit.files), unit.flags
    return _compiled(key, arguments, library, what, base)


def link_program(library: Library, objects: Sequence[Path], what: str, link: Sequence[str] = ()) -> Path:
    every = [*objects, *library_objects(library)]

    def arguments(folder: Path) -> list[str]:
        for number, file in enumerate(every):
            (folder / f"{number}.o").symlink_to(file)
        return [*(f"{number}.o" for number in range(len(every))), *link]

    return _compiled(([file.parent.name for file in every], link), arguments, library, what, None)


def library_objects(library: Library) -> list[Path]:
    if not library.source_flags:
        whole = Unit("library.cpp", {"library.cpp": "".join(f"#include <{name}>\n" for name in library.sources)})
        return [compile_unit(library, whole, _model_of(library), None)]

    def compile_source(name: str) -> Path:
        def arguments(_: Path) -> list[str]:
            return [*_flags(library), *library.source_flags, "-c", str(_copy_of(library) / name)]

        return _compiled((library.digest, library.source_flags, name), arguments, library, _model_of(library), None)

    return [compile_source(name) for name in library.sources]


@cache
def _announce(what: str) -> None:
    print(f"compiling {what}", file=sys.stderr, flush=True)


def _model_of(library: Library) -> str:
    return f"tiletune's model of {library.name}"


def _flags(library: Library) -> list[str]:
    own = _CLANG_FLAGS if compiler().is_clang else _GCC_FLAGS
    zeros = ["-ftrivial-auto-var-init=zero"] if library.zeroes_locals and compiler().can_zero_locals else []
    return [*_FLAGS, *own, *zeros, f"-I{_copy_of(library)}"]


def _copy_of(library: Library) -> Path:
    """A precompiled header holds the paths and dates of its files, so it is made from a copy that stays put."""

    def copy(folder: Path) -> None:
        remove_unused()
        for name in library.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(library.folder / name, folder / name)

    return entry(library.digest, copy)


def _prelude_flags(library: Library) -> list[str]:
    header = _copy_of(library) / library.prelude
    if "ziglang" in compiler().command:  # it cannot write a precompiled header
        return ["-include", str(header)]

    def arguments(folder: Path) -> list[str]:
        # g++ reads this file only if it cannot use the precompiled one beside it.
        (folder / _PRELUDE).write_text(f"#include <{library.prelude}>\n")
        (folder / f"{_PRELUDE}.gch").symlink_to(_RESULT)
        main = str(header) if compiler().is_clang else _PRELUDE
        return [*_flags(library), *library.flags, "-x", "c++-header", main]

    key = library.digest, library.prelude, library.flags, str(header)
    made = _compiled(key, arguments, library, _model_of(library), None)
    return ["-include-pch", str(made)] if compiler().is_clang else ["-include", str(made.with_name(_PRELUDE))]


def _compiled(
    key: object, arguments: Callable[[Path], list[str]], library: Library, what: str, base: Path | None
) -> Path:
    """The output of one run of the compiler. `arguments` lays out the inputs in the folder where it runs."""

    def make(folder: Path) -> None:
        command = [*arguments(folder), "-o", _RESULT]
        _announce(what)
        status, output = compiler().run(command, folder)
        if status and not (base and is_about_source(output)):
            raise compile_error(output, what, library.name, base)
        for file in list(folder.iterdir()):
            if file.name != _RESULT and not file.name.startswith(_PRELUDE):
                file.unlink()
        if status:
            (folder / _FAILURE).write_text(output, encoding="utf-8")

    folder = entry(content_key(compiler().version, _FLAGS, _GCC_FLAGS, _CLANG_FLAGS, key), make)
    if (folder / _FAILURE).exists():
        raise compile_error((folder / _FAILURE).read_text(encoding="utf-8"), what, library.name, base)
    return folder / _RESULT
