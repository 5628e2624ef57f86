"""Where the fields of a tiling struct lie."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ..struct import Struct

# The kernel's model of the high-level API declares these itself.
_LIBRARY_STRUCTS = ("SoftMaxTiling", "LayerNormTiling", "LayerNormSeparateTiling", "TopkTiling")
_NUMBERS = ("int", "uint", "float", "bool")


class Member(NamedTuple):
    name: str
    kind: str  # int, uint, float, bool, or the name of a struct
    size: int  # of one element
    length: int  # 0 unless it is an array
    offset: int

    @property
    def end(self) -> int:
        return self.offset + self.size * (self.length or 1)


class Layout(NamedTuple):
    size: int
    members: tuple[Member, ...]


@dataclass(frozen=True)
class MacroStructs:
    """The structs that an operator declares with BEGIN_TILING_DATA_DEF. A nested one comes before its holder."""

    layouts: Mapping[str, Layout]
    by_key: Mapping[int | None, str]  # None stands for every other key

    @classmethod
    def read(cls, op_type: str, lines: Mapping[str, list[list[Any]]]) -> Self:
        layouts = {
            name: Layout(size, tuple(Member(*field[1:]) for field in lines["field"] if field[0] == name))
            for name, size in lines["struct"]
        }
        by_key: dict[int | None, str] = {}
        for registered_as, name in lines["registered"]:
            if own := re.fullmatch(rf"{op_type}(?:_(\d+))?", registered_as):
                by_key.setdefault(int(own[1]) if own[1] else None, name)
        return cls(layouts, by_key)

    def cpp(self) -> str:
        return "".join(_declaration(name, each) for name, each in self.layouts.items() if name not in _LIBRARY_STRUCTS)


def _declaration(name: str, layout: Layout) -> str:
    lines, end = [], 0
    for member in (*layout.members, Member("", "", 0, 0, layout.size)):
        if member.offset > end:
            lines.append(f"uint8_t padding_at_{end}[{member.offset - end}] = {{}};")
        if member.name:
            lines.append(f"{_cpp_type(member)} {member.name}{f'[{member.length}]' if member.length else ''} = {{}};")
        end = member.end
    body = "".join(f"    {line}\n" for line in lines)
    return f"struct {name} {{\n{body}}};\nstatic_assert(sizeof({name}) == {layout.size or 1});\n"


def _cpp_type(member: Member) -> str:
    if member.kind == "float":
        return {2: "half", 4: "float", 8: "double"}[member.size]
    return f"{member.kind}{8 * member.size}_t" if member.kind in ("int", "uint") else member.kind


def struct_of(name: str | None, layouts: Mapping[str, Layout], size: int) -> Struct:
    """A struct of exactly `size` bytes. Nested fields are named `outer.inner`, and bytes of no known field `word_N`."""
    members = list(_flattened(layouts[name], layouts, "", 0)) if name and name in layouts else []
    if any(member.offset % member.size or member.end > size or size % member.size for member in members):
        members = []  # packed, or not the struct of these bytes
    words, end = [], 0
    for member in members:
        words += ["uint8", *["_"] * (member.offset - end)]
        kind = "uint" if member.kind == "bool" else member.kind
        words.append(f"{kind}{8 * member.size} {member.name}{f'[{member.length}]' if member.length else ''}")
        end = member.end
    padded = min(size, layouts[name].size) if name and members else 0
    words += ["uint8", *["_"] * (padded - end)]
    if size % 4 or padded % 4:
        return Struct(" ".join([*words, *(f"byte_{at}" for at in range(padded, size))]))
    return Struct(" ".join([*words, "uint32", *(f"word_{at // 4}" for at in range(padded, size, 4))]))


def without_padding(data: bytes, name: str, layouts: Mapping[str, Layout]) -> bytes:
    """With zeros between the fields, where a copy of a struct can bring along whatever lay on the stack."""
    if name not in layouts or layouts[name].size != len(data):
        return data
    clean = bytearray(len(data))
    for member in _flattened(layouts[name], layouts, "", 0):
        clean[member.offset : member.end] = data[member.offset : member.end]
    return bytes(clean)


def _flattened(layout: Layout, layouts: Mapping[str, Layout], prefix: str, start: int) -> Iterator[Member]:
    for member in layout.members:
        if member.kind in _NUMBERS:
            yield member._replace(name=prefix + member.name, offset=start + member.offset)
            continue
        for index in range(member.length or 1):
            name = f"{prefix}{member.name}.{index}." if member.length else f"{prefix}{member.name}."
            yield from _flattened(layouts[member.kind], layouts, name, start + member.offset + index * member.size)
