"""Name the line of the user's source that a call stack of a compiled kernel stands for."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

_Row = tuple[int, str | None]


def places_of(program: Path, stack: Sequence[int]) -> list[str]:
    """Each `file:line` of the stack that is the user's. Both start with the innermost call."""
    addresses, places = _table(program) if stack else ([], [])
    rows = (bisect_right(addresses, address) - 1 for address in stack)
    return list(dict.fromkeys(place for row in rows if row >= 0 and (place := places[row])))


@lru_cache(maxsize=8)
def _table(program: Path) -> tuple[list[int], list[str | None]]:
    from elftools.elf.elffile import ELFFile  # only a finding needs it

    with program.open("rb") as file:
        dwarf: Any = ELFFile(file).get_dwarf_info(relocate_dwarf_sections=False)
        units = (unit for unit in dwarf.iter_CUs() if b"tiletune_main" in _name_of(unit))
        rows = [row for unit in units for row in _rows(dwarf.line_program_for_CU(unit))]
    # A function starts where another's end is marked, so the mark must come first.
    rows.sort(key=lambda row: (row[0], row[1] is not None))
    return [address for address, _ in rows], [place or None for _, place in rows]


def _name_of(unit: Any) -> bytes:
    name = unit.get_top_DIE().attributes.get("DW_AT_name")
    return name.value if name else b""


def _rows(lines: Any) -> list[_Row]:
    """The place is empty for a file that is not the user's, and None past the end of a function."""
    folders = [b"", *lines["include_directory"]]
    files = [PurePosixPath(), *(_path(folders[file.dir_index], file.name) for file in lines["file_entry"])]
    # The user's files are named relative to the operator. The model's are absolute, and a program's own start alike.
    names = ["" if file.is_absolute() or str(file).startswith("tiletune_") else str(file) for file in files]
    states = (entry.state for entry in lines.get_entries() if entry.state)
    return [
        (state.address, None if state.end_sequence else names[state.file] and f"{names[state.file]}:{state.line}")
        for state in states
        if state.line or state.end_sequence
    ]


def _path(folder: bytes, name: bytes) -> PurePosixPath:
    return PurePosixPath(folder.decode(errors="replace"), name.decode(errors="replace"))
