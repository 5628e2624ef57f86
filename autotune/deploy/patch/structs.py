"""Compare the tiling structs that a checkout declares with ours, field by field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ....tiling.errors import ProblemError
from ....tiling.source.text import closing
from ....tiling.struct import Struct
from .source import Source

_MACRO = re.compile(r"TILING_DATA_FIELD_DEF(?:_ARR|_STRUCT)?\s*\(\s*([\w:]+)\s*,(?:([^,;]+),)?\s*(\w+)\s*\)\s*;?")
_MEMBER = re.compile(r"([\w:]+)\s+(\w+)\s*(?:\[([^\]]+)\])?\s*(?:=?\s*\{[^{}]*\}|=[^;,]*)?\s*;")
_BETWEEN_FIELDS = re.compile(r"(?:\s|;|public\s*:)*")
_NUMBER = re.compile(r"\(?(0[xX][0-9A-Fa-f]+|[1-9]\d*)[uUlL]*\)?")
_PLAIN_TYPE = re.compile(r"(?:std::)?(?:(u?int\d+)_t|(float))")
_MOST_DEPTH = 8  # of structs in structs, and of constants defined by others


class Declared(NamedTuple):
    """A field of the checkout's."""

    name: str
    ctype: str  # as `Struct` spells it
    length: int | None
    place: str


def _spelled(name: str, ctype: str, length: int | None) -> str:
    return f"{ctype} {name}" + (f"[{length}]" if length else "")


def compare(headers: Sequence[Source], name: str, ours: Struct, old_names: Mapping[str, str]) -> None:
    """Raises `ProblemError` unless the struct is ours. `headers` are searched in order."""
    place, fields = _fields(headers, name, 0)
    for number, (own, theirs) in enumerate(zip_longest(ours.fields.values(), fields), 1):
        wanted = _spelled(own.name, own.ctype, own.length) if own else "none"
        if theirs is None:
            raise ProblemError(f"{place}: {name} ends after {number - 1} fields, where ours goes on with {wanted}")
        alike = own and (own.ctype, own.length) == (theirs.ctype, theirs.length)
        if not (alike and theirs.name in (own.name, old_names.get(own.name))):
            found = _spelled(theirs.name, theirs.ctype, theirs.length)
            raise ProblemError(f"{theirs.place}: field {number} of {name} is {found}, where ours has {wanted}")


def _fields(headers: Sequence[Source], name: str, depth: int) -> tuple[str, list[Declared]]:
    """Where a struct is defined, and its fields. Those of a nested struct stand in its place."""
    header, start, end, pattern = _definition(headers, name)
    fields: list[Declared] = []
    nearest = [header, *headers]
    for offset, ctype, field, length in _members(header, start, end, pattern, name):
        place = header.place(offset)
        if plain := _PLAIN_TYPE.fullmatch(ctype):
            count = _number(nearest, length.strip(), place, 0) if length else None
            fields.append(Declared(field, plain[1] or "float32", count, place))
        elif length or depth == _MOST_DEPTH or not any(_definitions(nearest, ctype.rpartition(":")[2])):
            fields.append(Declared(field, ctype, None, place))  # a type that no struct of ours has
        else:
            fields += _fields(nearest, ctype.rpartition(":")[2], depth + 1)[1]
    return header.place(start), fields


def _definition(headers: Sequence[Source], name: str) -> tuple[Source, int, int, re.Pattern[str]]:
    for found in _definitions(headers, name):
        return found
    raise ProblemError(f"no header in the operator's folder defines {name}")


def _definitions(headers: Sequence[Source], name: str) -> Iterator[tuple[Source, int, int, re.Pattern[str]]]:
    """The header, the span of the fields, and the form that a field has there."""
    for header in (header for header in headers if name in header.text):
        listed = rf"BEGIN_TILING_DATA_DEF\s*\(\s*{name}\s*\)(.*?)END_TILING_DATA_DEF"
        if found := re.search(listed, header.code, re.DOTALL):
            yield header, found.start(1), found.end(1), _MACRO
        elif found := re.search(rf"\b(?:struct|class)\s+{name}\s*\{{", header.code):
            yield header, found.end(), closing(header.code, found.end() - 1), _MEMBER


def _members(
    header: Source, start: int, end: int, pattern: re.Pattern[str], struct: str
) -> Iterator[tuple[int, str, str, str | None]]:
    """Each one's offset, type, name and length. Anything else in a struct could move its fields, and is refused."""
    while (start := _skip(header.code, start, end)) < end:
        member = pattern.match(header.code, start, end)
        if member is None:
            line = header.text[start:end].splitlines()[0].strip()
            raise ProblemError(f"{header.place(start)}: cannot tell what `{line}` does to {struct}")
        ctype, second, third = member.groups()
        yield (start, ctype, third, second) if pattern is _MACRO else (start, ctype, second, third)
        start = member.end()


def _skip(code: str, start: int, end: int) -> int:
    gap = _BETWEEN_FIELDS.match(code, start, end)
    return gap.end() if gap else start


def _number(headers: Sequence[Source], text: str, place: str, depth: int) -> int:
    """An array's length: a number, or the name of one."""
    if number := _NUMBER.fullmatch(text):
        return int(number[1], 0)
    if re.fullmatch(r"[\w:]+", text) and depth < _MOST_DEPTH:
        name = text.rpartition(":")[2]
        defined = re.compile(rf"#\s*define\s+{name}[ \t]+([^\r\n]+)|\b{name}\s*(?:=(?!=)|\{{)\s*([^;,}}]+)")
        for found in filter(None, (defined.search(header.code) for header in headers if name in header.text)):
            return _number(headers, (found[1] or found[2]).strip(), place, depth + 1)
    raise ProblemError(f"{place}: cannot work out the array length {text}")
