"""An input file: its text, and the format that its content shows."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from charset_normalizer import from_bytes

from ...tiling.errors import InputError
from .columns import missing, squeeze
from .database import database_rows, header_of
from .formats import Header, Kind, NotAWorkload, OurOutput
from .tables import find_header, table_rows

SAMPLE_BYTES = 2**22  # the encoding is guessed from this much of a file
HEAD_CHARACTERS = 2**16  # and the format is told from this much
UTF_8 = "utf_8"
ENCODINGS = {UTF_8: "UTF-8", "utf_16": "UTF-16", "gb18030": "GB18030 (GBK)", "cp1252": "Windows-1252"}
_GZIP, _SQLITE = b"\x1f\x8b", b"SQLite format 3\0"
_RESULT_KEYS = ({"best", "speedup"}, {"harm", "tilingdatasize"})  # of what `tune --json` prints, and of a kit's cases
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Source:
    name: str  # as the user knows it; `path` may be a copy of a pipe
    path: Path
    encoding: str
    header: Header

    @property
    def kind(self) -> Kind:
        return self.header.kind

    def rows(self) -> Iterator[tuple[int, list[str] | None]]:
        """Of a table or a database: see `table_rows`."""
        if self.kind is Kind.DATABASE:
            yield from database_rows(self.name, self.path)
        else:
            with self.open() as file:
                yield from table_rows(file, self.header)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Decoding is strict: a file that changes its encoding after the sample is refused, not garbled."""
        with _unpacked(self.name, self.path) as raw:
            try:
                yield io.TextIOWrapper(raw, "utf_8_sig" if self.encoding == UTF_8 else self.encoding)
            except UnicodeError:
                raise InputError(
                    f"{self.name}: the text starts as {ENCODINGS[self.encoding]}, but is not in that encoding "
                    f"near byte {raw.tell():,}; save it as UTF-8"
                ) from None

    def require_chip(self, platforms: Sequence[str]) -> None:
        if not platforms:
            raise InputError(
                f"{self.name}: this {self.kind.value} does not say which chip it is for; "
                "pass --platform (`tiletune platforms` lists the chips)"
            )


@contextmanager
def _unpacked(name: str, path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(_GZIP) else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip file is damaged or cut short: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


def identify(name: str, path: Path, in_folder: bool = False) -> Source:
    """Tell a file's format from its start. In a folder, JSON must show a problem there: it may be a huge trace."""
    with _unpacked(name, path) as file:
        sample, gzipped = file.read(SAMPLE_BYTES), isinstance(file, gzip.GzipFile)
    if sample.startswith(_SQLITE) and not gzipped:
        return Source(name, path, UTF_8, header_of(name, path))
    if sample.startswith((*_ARCHIVES, _SQLITE)) or sample[257:262] == b"ustar":
        raise NotAWorkload(f"{name}: a workbook or an archive; save the sheet as CSV, or unpack it")
    if len(sample) == SAMPLE_BYTES:
        sample = sample.rsplit(b"\n", 1)[0]  # so as not to end inside a character
    # The library's tests for prose are off: with them, valid UTF-8 that has a rare Chinese name reads as Windows-1252.
    guess = from_bytes(
        sample, cp_isolation=list(ENCODINGS), steps=1, chunk_size=1, threshold=100, language_threshold=2
    ).best()
    if guess is None or "\0" in (head := str(guess)[:HEAD_CHARACTERS])[:16]:
        known = ", ".join(ENCODINGS.values())
        raise NotAWorkload(f"{name}: not text in {known}, or UTF-16 without a byte-order mark; save it as UTF-8")
    if not head.strip():
        raise NotAWorkload(f"{name}: the file is empty")
    return Source(name, path, guess.encoding, _header(name, head, in_folder))


def _header(name: str, head: str, in_folder: bool) -> Header:
    if re.search(r'^[ \t]*\{\s*"|\A\s*\[\s*[\[\]{]', head, re.MULTILINE):
        if ours := re.match(r'\s*\{\s*"format"\s*:\s*"tiletune-(\w+)', head):
            if in_folder or ours[1] != "manifest":  # a manifest that is named gives `check` the exported tilings
                raise OurOutput(f"{name}: an export of tiletune's, not a workload; `tiletune db merge` reads records")
        elif in_folder and any(keys <= set(json_keys(head)) for keys in _RESULT_KEYS):
            raise OurOutput(f"{name}: results of tiletune's")
        elif in_folder and {"op", "shapes"} & set(missing(json_keys(head))):
            raise NotAWorkload(f"{name}: JSON, but not of problems")
        return Header(Kind.JSON)
    try:
        return find_header(name, head)
    except NotAWorkload:
        if in_folder or not head.lstrip().startswith(("{", "[")):
            raise
        return Header(Kind.JSON)  # broken JSON, whose reader can say more


def json_keys(text: str) -> list[str]:
    """The squeezed keys in JSON that may be broken or cut off."""
    return [squeeze(key) for key in set(re.findall(r'"([\w -]{1,40})"\s*:', text[:HEAD_CHARACTERS]))]
