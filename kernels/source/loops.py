"""Find the loops around a line of source, to name them when a kernel does not finish."""

import re

from ...tiling.source.text import closing, code_of, line_of

_LOOP = re.compile(r"\b(?:for|while)\s*\(|\bdo\s*(?=\{)")


def loops_around(text: str, line: int) -> list[int]:
    """The lines on which they start, innermost first."""
    code, found = code_of(text), []
    for loop in _LOOP.finditer(code):
        body = closing(code, loop.end() - 1) + 1 if loop[0].endswith("(") else loop.end()
        ending = re.compile("[;{]").search(code, body)
        end = len(code) if ending is None else ending.start() if ending[0] == ";" else closing(code, ending.start())
        if line_of(code, loop.start()) <= line <= line_of(code, end):
            found.append(line_of(code, loop.start()))
    return found[::-1]
