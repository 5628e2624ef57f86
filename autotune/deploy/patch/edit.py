"""Make and undo the change to one host file.

A host function ends by returning the call that does all the work, so there is no place for the lookup between the
vendor's success and the return. That statement is split to make one.
"""

import re
from collections.abc import Sequence
from textwrap import indent

from ....tiling.errors import ProblemError
from ....tiling.source import text as cpp
from ....tiling.source.patch_marks import ADDED, BEGIN, END, HEADER, KEPT, WRAPPER
from .source import Source

_OUR_INCLUDE = re.compile(rf'#include "\w+\.h"{ADDED}\r?\n')
_LOOKUP = """\
    if (tiletune_status != ge::GRAPH_SUCCESS) {{
        return tiletune_status;
    }}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
{lines}#pragma GCC diagnostic pop
    return tiletune_status;
"""


def require_unpatched(source: Source, text: str, marks: str) -> Source:
    """`text` is the source less an earlier patch. None of the `marks` may be left in it."""
    if left := re.search(marks, text):
        where = source.place(source.text.index(left[0]))
        raise ProblemError(f"{where}: this was patched or changed by hand; restore the author's file first")
    return Source(source.name, text)


def with_include(source: Source, header: str, before: int) -> str:
    """Our includes are kept in order, so that it does not matter which patch of a file was made first."""
    text, at = source.text, _after_includes(source, before)
    line = f'#include "{header}"{ADDED}{_newline(text)}'
    while (ours := _OUR_INCLUDE.match(text, at)) and ours[0] < line:
        at = ours.end()
    return text[:at] + line + text[at:]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def patched(source: Source, function: str, operators: Sequence[str], lines: str) -> str:
    """`source` is unpatched. The function that it registers for the operators is patched, or else `function`."""
    text, newline = source.text, _newline(source.text)
    opening = _body(source, function, operators)
    start, word, end = _last_return(source, opening)
    added = f"{_LOOKUP.format(lines=indent(lines, '    '))}{END}\n".replace("\n", newline)
    split = f"{BEGIN}{newline}{text[start:word]}{KEPT}{text[word + len('return') : end]}{added}"
    return with_include(Source(source.name, f"{text[:start]}{split}{text[end:]}"), HEADER, opening)


def _body(source: Source, function: str, operators: Sequence[str]) -> int:
    """The opening brace of the host function."""
    registration = rf"IMPL_OP_OPTILING\s*\(\s*(?:{'|'.join(operators)})\s*\)[^;]*?\.\s*Tiling\s*\(\s*"
    registered = re.findall(rf"{registration}(?:{WRAPPER}\(\w+,\s*)*&?(?:\w+::)*(\w+)", source.code)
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
    """The line after the author's last `#include` that is outside every brace and every `#if`."""
    braces = conditions = found = 0
    for mark in re.compile(r"[{}]|^[\ufeff \t]*#[ \t]*(\w+).*\n", re.MULTILINE).finditer(source.code, 0, before):
        braces += (mark[0] == "{") - (mark[0] == "}")
        conditions += (mark[1] in ("if", "ifdef", "ifndef")) - (mark[1] == "endif")
        if (
            mark[1] == "include"
            and not braces
            and not conditions
            and not _OUR_INCLUDE.search(source.text, mark.start(), mark.end())
            and "/*" not in source.text[mark.start() : mark.end()].rpartition("*/")[2]
        ):
            found = mark.end()
    return found or int(source.text.startswith("\ufeff"))
