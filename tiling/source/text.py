"""C++ text, read exactly enough to find things in it and to keep its line numbers."""

import re
from functools import lru_cache
from pathlib import Path

from ..errors import ProblemError

_NOT_CODE = re.compile(
    r"""//(?:\\\r?\n|[^\n])*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])*'""",
    re.DOTALL,
)
_LARGEST_BYTES = 16 * 2**20


def read_source(path: Path) -> str:
    """Bytes that are not UTF-8, such as comments in GBK, survive. Line ends become those of Unix."""
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ProblemError(f"{path} is too large for a source file: over {_LARGEST_BYTES >> 20} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise ProblemError(f"cannot read {path}: {error.strerror}") from None
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        data = data.decode("utf-16", errors="replace").encode()
    return data.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n").replace("\r", "\n")


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


@lru_cache(maxsize=512)
def code_of(text: str) -> str:
    """The text with comments and literals blanked out, and everything else in its place."""
    return _NOT_CODE.sub(lambda found: _blank(found[0]), text)


@lru_cache(maxsize=512)
def without_comments(text: str) -> str:
    return _NOT_CODE.sub(lambda found: _blank(found[0]) if found[0][0] == "/" else found[0], text)


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def closing(code: str, opening: int) -> int:
    """Where the bracket at `opening` closes, or else the end of the code."""
    pair, depth = {"{": "[{}]", "(": "[()]", "[": r"[\[\]]"}[code[opening]], 0
    for bracket in re.compile(pair).finditer(code, opening):
        depth += 1 if bracket[0] == code[opening] else -1
        if depth == 0:
            return bracket.start()
    return len(code)
