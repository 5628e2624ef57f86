"""Turn a declaration into an operator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError, raised_as
from ...files import file_cache, read_toml
from ...operator import Author
from .base import Declared
from .declaration import parse_declaration
from .elementwise import Elementwise
from .rows import RowReduction

TYPICAL = Path(__file__).parent / "typical"


def from_table(table: Mapping[str, Any], author: Author = "user") -> Declared[Any]:
    declaration = parse_declaration(table)
    return (RowReduction if declaration.formula.reduces else Elementwise)(declaration, author)


@file_cache
def load(path: Path) -> Declared[Any]:
    with raised_as(InputError, path):
        return from_table({"name": path.stem} | read_toml(path), "typical" if path.parent == TYPICAL else "user")
