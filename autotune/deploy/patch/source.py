"""A C++ file, read exactly enough to be written back byte for byte."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ....tiling.errors import InputError, ProblemError
from ....tiling.source.text import code_of, line_of


def read_text(path: Path) -> str:
    """Bytes that are not UTF-8, such as comments in GBK, survive `as_bytes`. Line ends are kept."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in data[:256]:
        raise ProblemError(f"{path} is saved as UTF-16, which the compiler does not read either; save it as UTF-8")
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    text: str

    @cached_property
    def code(self) -> str:
        """The text with comments and literals blanked out, and everything else in its place."""
        return code_of(self.text)

    def place(self, offset: int) -> str:
        return f"{self.name}:{line_of(self.text, offset)}"
