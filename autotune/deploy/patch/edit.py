"""Make and undo the change to one host file.

A host function ends by returning the call that does all the work, so there is no place for the lookup between the
vendor's success and the return. That statement is split to make one.
"""

import re
from collections.abc import Sequence
from textwrap import indent

from ....tiling.errors import ProblemError
from ....tiling.source import text as cpp
from ....tiling.source.patch_marks import BEGIN, END, HEADER, INCLUDE, KEPT, without_patch
from .source import Source

_ADDED = """\
    if (tiletune_status != ge::GRAPH_SUCCESS) {{
        return tiletune_status;
    }}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
{lines}#pragma GCC diagnostic pop
    return tiletune_status;
"""


def unpatched(source: Source) -> Source:
    """The vendor's text, exactly."""
    text = without_patch(source.text)
    if left := re.search(rf"tiletune_status|tiletune::|{HEADER}", text):
        where = source.place(source.text.index(left[0]))
        raise ProblemError(f"{where}: this was patched or changed by hand; restore the vendor's file first")
    return Source(source.name, text)


def patched(source: Source, function: str, operators: Sequence[str], lines: str) -> str:
    """`source` is unpatched. The function that it registers for the operators is patched, or else `function`."""
    text, newline = source.text, "\r\n" if "\r\n" in source.text else "\n"
    opening = _body(source, function, operators)
    start, word, end = _last_return(source, opening)
    added = f"{_ADDED.format(lines=indent(lines, '    '))}{END}\n".replace("\n", newline)
    split = f"{BEGIN}{newline}{text[start:word]}{KEPT}{text[word + len('return') : end]}{added}"
    include = _after_includes(source, opening)
    return f"{text[:include]}{INCLUDE}{newline}{text[include:start]}{split}{text[end:]}"


def _body(source: Source, function: str, operators: Sequence[str]) -> int:
    """The opening brace of the host function."""
    registration = rf"IMPL_OP_OPTILING\s*\(\s*(?:{'|'.join(operators)})\s*\)[^;]*?\.\s*Tiling\s*\(\s*&?(?:\w+::)*(\w+)"
    registered = re.findall(registration, source.code)
    name = registered[0] if registered else function
    definition = rf"\bgraphStatus\s+{name}\s*\(\s*(?:gert::)?TilingContext\s*\*\s*context\s*\)\s*\{{"
    found = list(re.finditer(definition, source.code))
    if len(found) == 1:
        return found[0].end() - 1
    times = f"{len(found)} times" if found else "nowhere"
    raise ProblemError(f"{source.name}: `ge::graphStatus {name}(gert::TilingContext* context)` is defined {times}")


def _last_return(source: Source, opening: int) -> tuple[int, int, int]:
    """The start of the statement's line, the place of the word, and the start of the line after the statement."""
    closing = cpp.closing(source.code, opening)
    last = re.compile(r"[;{}]\s*\n([ \t]*)(return)\b[^;{}#]*;[ \t\r]*\n(?=\s*$)").search(source.code, opening, closing)
    if last is None or source.text[last.start(1) : last.end(1)].strip():
        raise ProblemError(
            f"{source.place(closing)}: the host function does not end with a `return` on lines of its own"
        )
    return last.start(1), last.start(2), last.end()


def _after_includes(source: Source, before: int) -> int:
    """The line after the last `#include` that is outside every brace and every `#if`."""
    braces = conditions = found = 0
    for mark in re.compile(r"[{}]|^[\ufeff \t]*#[ \t]*(\w+).*\n", re.MULTILINE).finditer(source.code, 0, before):
        braces += (mark[0] == "{") - (mark[0] == "}")
        conditions += (mark[1] in ("if", "ifdef", "ifndef")) - (mark[1] == "endif")
        if (
            mark[1] == "include"
            and not braces
            and not conditions
            and "/*" not in source.text[mark.start() : mark.end()].rpartition("*/")[2]
        ):
            found = mark.end()
    return found or int(source.text.startswith("\ufeff"))
