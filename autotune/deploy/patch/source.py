"""A C++ file, read exactly enough to be written back byte for byte."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ....tiling.errors import InputError

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])*'""", re.DOTALL
)


def read_text(path: Path) -> str:
    """Bytes that are not UTF-8, such as comments in GBK, survive `as_bytes`. Line ends are kept."""
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    text: str

    @cached_property
    def code(self) -> str:
        """The text with comments and literals blanked out, and everything else in its place."""
        return _NOT_CODE.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), self.text)

    def place(self, offset: int) -> str:
        return f"{self.name}:{self.text.count(chr(10), 0, offset) + 1}"

    def closing(self, opening: int) -> int | None:
        """Where the brace at `opening` closes."""
        depth = 0
        for brace in re.compile("[{}]").finditer(self.code, opening):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                return brace.start()
        return None
