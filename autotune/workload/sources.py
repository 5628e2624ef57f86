"""An input file: its text, and the format that its content shows."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ...tiling.errors import InputError

if TYPE_CHECKING:
    from .tables import Header

HEAD_BYTES = 1 << 16  # what is read of a file to tell its format


class Kind(Enum):
    JSON = "JSON"
    SHEET = "table"
    TTK = "ttk list"
    OP_SUMMARY = "op_summary profile"
    KERNEL_DETAILS = "kernel_details profile"
    TIMING = "OpBasicInfo timing"

    @property
    def is_profile(self) -> bool:
        return self in (Kind.OP_SUMMARY, Kind.KERNEL_DETAILS)


class NotAWorkload(InputError):
    """An error where the user named the file, and only a remark where it lies in a folder."""


@dataclass(frozen=True)
class Source:
    name: str  # as the user knows it; `path` may be a copy of a pipe
    path: Path
    encoding: str
    header: "Header | None"  # None for JSON

    @property
    def kind(self) -> Kind:
        return self.header.kind if self.header else Kind.JSON

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """A damaged byte becomes U+FFFD, so that it costs at most its own line."""
        try:
            with self.path.open(encoding=self.encoding, errors="replace") as text:
                yield text
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}") from None

    def named_chip(self, platform: str | None) -> str:
        """The platform, which a file of this kind cannot do without."""
        if not platform:
            raise InputError(
                f"{self.name}: this {self.kind.value} does not say which chip it is for; "
                "pass --platform (`tiletune platforms` lists the chips)"
            )
        return platform


def identify(name: str, path: Path, in_folder: bool = False) -> Source:
    """Tell a file's format from its start. In a folder, JSON must show a problem there: it may be a huge trace."""
    try:
        with path.open("rb") as file:
            start = file.read(HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    encoding = _encoding(start)
    head = start.decode(encoding, errors="replace")
    if not head.strip():
        raise NotAWorkload(f"{name}: the file is empty")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise NotAWorkload(f"{name}: a workbook or an archive; save the sheet as CSV, or unpack it")
    if head.count("\0") > len(head) // 1000 + 8:
        raise NotAWorkload(f"{name}: not text, or UTF-16 without a byte-order mark; save it as UTF-8")
    if re.search(r'^[ \t]*\{\s*"|\A\s*\[\s*[\[\]{]', head, re.MULTILINE):
        if in_folder and not all(re.search(rf'"{key}"\s*:', head, re.IGNORECASE) for key in ("op", "shapes")):
            raise NotAWorkload(f"{name}: JSON, but not of problems")
        return Source(name, path, encoding, None)

    from .tables import find_header

    try:
        return Source(name, path, encoding, find_header(name, head))
    except NotAWorkload:
        if in_folder or not head.lstrip().startswith(("{", "[")):
            raise
        return Source(name, path, encoding, None)  # broken JSON, whose reader can say more


def _encoding(start: bytes) -> str:
    """Excel saves Unicode text as UTF-16, and CSV on Chinese Windows as GBK."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        if not start.startswith(codecs.BOM_UTF8):
            return "gbk"
    return "utf-8-sig"
