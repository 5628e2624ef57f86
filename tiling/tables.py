"""Check a table that a user wrote against the type that describes it."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from .errors import ProblemError

S = TypeVar("S", bound=msgspec.Struct)


def convert(table: Mapping[str, Any], kind: type[S]) -> S:
    if strange := [key for key in table if key not in kind.__struct_fields__]:
        raise ProblemError(f"unknown key {strange[0]!r}; known: {', '.join(kind.__struct_fields__)}")
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        fault, _, place = str(error).partition(" - at `$.")
        raise ProblemError(f"{place.rstrip('`')}: {fault}" if place else fault) from None
