"""The C++ functions that some object files call and do not define, read from their ELF symbol tables."""

import re
import struct
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

_SYMBOL_TABLE = 2
_LOCAL, _GLOBAL = 0, 1
# A function, virtual table or type record in a namespace other than those of the C++ library.
_USER_SYMBOL = re.compile(r"_Z(?:T[VI])?(?:NK?)?(?!9__gnu_cxx|10__cxxabiv1)(?=\d)")


def undefined_functions(objects: Iterable[Path]) -> list[str]:
    """Their mangled names. Variables are left for the linker to refuse, since nothing can stand in for a value."""
    tables = [_symbols(file) for file in objects]
    defined = set().union(*(table[0] for table in tables))
    missing = set().union(*(table[1] for table in tables)) - defined
    return sorted(name for name in missing if _USER_SYMBOL.match(name) and not _is_variable(name))


def name_parts(symbol: str) -> list[str]:
    """The namespaces, the class and the name in a mangled name."""
    return _parse(symbol)[0]


def _parse(symbol: str) -> tuple[list[str], str]:
    parts, rest = [], _USER_SYMBOL.sub("", symbol, count=1).replace("B5cxx11", "")
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
        if not re.match("_Z(T[VI])?N", symbol):
            break
    return parts, rest


def _is_variable(symbol: str) -> bool:
    return not symbol.startswith("_ZT") and _parse(symbol)[1] in ("", "E")


@lru_cache(maxsize=256)
def _symbols(file: Path) -> tuple[frozenset[str], frozenset[str]]:
    """Those that it defines, and those that it needs."""
    data = file.read_bytes()
    if not data.startswith(b"\x7fELF\x02\x01"):
        return frozenset(), frozenset()
    (start,), (size, count) = struct.unpack_from("<Q", data, 40), struct.unpack_from("<HH", data, 58)
    sections = [struct.unpack_from("<4xI16xQQI", data, start + number * size) for number in range(count)]
    defined, needed = set(), set()
    for kind, offset, length, link in sections:
        if kind != _SYMBOL_TABLE:
            continue
        names = sections[link][1]
        for name, info, section in struct.iter_unpack("<IBxH16x", data[offset : offset + length]):
            text = data[names + name : data.index(0, names + name)].decode(errors="replace")
            if section and info >> 4 != _LOCAL:
                defined.add(text)
            elif not section and info >> 4 == _GLOBAL:
                needed.add(text)
    return frozenset(defined), frozenset(needed)
