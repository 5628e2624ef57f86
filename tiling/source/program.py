"""Build an operator's host files, with our stand-in for the host API, into a program that answers calls."""

import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from .diagnostics import CompileError
from .folder import Folder
from .survey import only_infers
from .symbols import name_parts, undefined_functions
from .text import code_of
from .toolchain import Library, Unit, compile_unit, library_objects, link_program

_API = Path(__file__).parent / "api"
HOST_API = Library(
    name="the host API",
    folder=_API,
    prelude="host_api.h",
    sources=tuple(sorted(file.name for file in _API.glob("*.cpp"))),
    # Hosts are written in C++17, which also compiles faster. On every machine, signed overflow wraps and products are
    # rounded before they are added.
    flags=("-std=c++17", "-O0", "-fwrapv", "-ffp-contract=off"),
    source_flags=(),
    zeroes_locals=True,  # or else the padding of a struct on the stack would differ from call to call
)


class Program(NamedTuple):
    path: Path
    shapes_failure: str | None  # why the file that infers output shapes was left out


def build_host(folder: Folder, edits: Mapping[str, str] = MappingProxyType({})) -> Program:
    """`edits` replace the texts of some files."""
    what = f"the host of {folder.type}"

    def compiled(name: str) -> Path:
        unit = folder.host.staged(name, {} if only_infers(folder.host.texts[name]) else edits)
        try:
            return compile_unit(HOST_API, unit, what, folder.path)
        except CompileError as error:
            raise error.with_missing(folder.host.not_in_checkout(name)) from None

    objects, shapes_failure = [], None
    for name in folder.host_units:
        try:
            objects.append(compiled(name))
        except CompileError as error:
            if not only_infers(folder.host.texts[name]):
                raise
            shapes_failure = str(error) if "InferShape" in folder.host.texts[name] else shapes_failure
    helpers, ours = list(folder.host_helpers), library_objects(HOST_API)
    while missing := undefined_functions([*objects, *ours]):
        helper = next((name for name in helpers if _defines_any(folder.host.texts[name], missing)), None)
        if helper is None:
            objects.append(compile_unit(HOST_API, _stand_ins(missing), what, None))
            break
        helpers.remove(helper)
        objects.append(compiled(helper))
    return Program(link_program(HOST_API, objects, what, ("-Wl,-z,now",)), shapes_failure)


def _defines_any(text: str, symbols: list[str]) -> bool:
    names = "|".join({re.escape(name_parts(symbol)[-1]) for symbol in symbols})
    return bool(re.search(rf"\b(?:{names})\s*(?:::|\([^;{{}}]*\)\s*(?:const\s*)?\{{)", code_of(text)))


def _stand_ins(symbols: list[str]) -> Unit:
    """For the functions of the sources that were left out, such as the 950's. A call of one stops with its name."""
    lines = (
        f'void Missing{number}() __asm__("{symbol}");\nvoid Missing{number}() {{ tiletune::LeftOut("{symbol}"); }}\n'
        for number, symbol in enumerate(symbols)
    )
    return Unit("left_out.cpp", {"left_out.cpp": "".join(lines)})
