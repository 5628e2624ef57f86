"""The byte layout of tiling data: a little-endian C struct with natural alignment."""

import re
import struct
from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any, NamedTuple

from .errors import ProblemError

Fields = dict[str, Any]
_CODES = {
    **{"int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
    **{"float16": "e", "float32": "f", "float64": "d"},
}


class Field(NamedTuple):
    name: str
    ctype: str
    length: int | None  # None for a scalar
    offset: int

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value of an integer field."""
        count = 1 << 8 * struct.calcsize(_CODES[self.ctype])
        return (0, count - 1) if self.ctype.startswith("u") else (-count // 2, count // 2 - 1)

    @property
    def size(self) -> int:
        return struct.calcsize(_CODES[self.ctype]) * (self.length or 1)


class Struct:
    """Declared as text: a type name holds for the fields after it, as in `"int64 count shape[8] float32 rate"`.

    A field named `_` is padding.
    """

    def __init__(self, declaration: str) -> None:
        self.fields: dict[str, Field] = {}
        self._layout, ctype, offset, widest = "<", "int64", 0, 1
        for word, length in re.findall(r"([\w.]+)(?:\[(\d+)])?", declaration):
            if word in _CODES:
                ctype = word
                continue
            width = struct.calcsize(_CODES[ctype])
            if word == "_":
                self._layout, offset = f"{self._layout}{width}x", offset + width
                continue
            gap, widest = -offset % width, max(widest, width)
            self.fields[word] = Field(word, ctype, int(length) if length else None, offset + gap)
            self._layout += f"{gap}x{length}{_CODES[ctype]}"
            offset += gap + self.fields[word].size
        self._layout += f"{-offset % widest}x"
        self.size = struct.calcsize(self._layout)

    def complete(self, given: Mapping[str, Any]) -> Fields:
        """Every field in struct order; what `given` leaves out is zero."""
        fields = {}
        for name, _, length, _ in self.fields.values():
            value = given.get(name, 0 if length is None else ())
            fields[name] = value if length is None else [*value, *[0] * (length - len(value))]
        return fields

    def pack(self, fields: Fields) -> bytes:
        flat: list[Any] = []
        for name, _, length, _ in self.fields.values():
            flat += [fields[name]] if length is None else fields[name]
        try:
            return struct.pack(self._layout, *flat)
        except (struct.error, OverflowError) as error:
            raise ProblemError(f"the tiling data does not fit its struct: {error}") from None

    def unpack(self, data: bytes) -> Fields:
        if len(data) != self.size:
            raise ProblemError(f"the tiling data has {len(data)} bytes where its struct has {self.size}")
        flat, fields, at = struct.unpack(self._layout, data), {}, 0
        for name, _, length, _ in self.fields.values():
            fields[name] = flat[at] if length is None else list(flat[at : at + length])
            at += length or 1
        return fields

    def patch(self, data: bytes, values: Mapping[str, Any]) -> bytes:
        """Overwrite some scalar fields in packed data."""
        patched = bytearray(data)
        for name, value in values.items():
            struct.pack_into(f"<{_CODES[self.fields[name].ctype]}", patched, self.fields[name].offset, value)
        return bytes(patched)

    def parse(self, given: object) -> bytes:
        """Pack a user's fields, naming the first that is missing, unknown or out of range."""
        if not isinstance(given, Mapping):
            raise ProblemError(f"tiling_data must be an object of fields, not {brief(given)}")
        if strange := [name for name in given if name not in self.fields]:
            raise ProblemError(f"tiling_data has a field {strange[0]!r} that this key's struct lacks")
        for name, ctype, length, _ in self.fields.values():
            if name not in given:
                raise ProblemError(f"tiling_data lacks the field {name}")
            try:
                struct.pack(f"<{length or 1}{_CODES[ctype]}", *(given[name] if length else [given[name]]))
            except (struct.error, OverflowError, TypeError):
                wanted = f"{ctype}[{length}]" if length else ctype
                raise ProblemError(f"tiling_data field {name} must be {wanted}, not {brief(given[name])}") from None
        return self.pack(dict(given))
