"""The files of a kit: a folder that takes tilings to a host without tiletune, and their times back.

`run.sh` is the other half of this format. `deploy.files.kit` writes a kit, and `collect` judges what it brings back.
"""

import codecs
import json
import re
import zlib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ...db.record import Files, Policy
from ...tiling.errors import InputError, ProblemError
from .folder import LAUNCH

MANIFEST, CHECKSUMS, RESULTS = "kit.json", "checksums", "results"
_LISTED = re.compile(r"(\d+) \d+ ([\w-][\w.-]*(?:/[\w-][\w.-]*)*)", re.ASCII)
_START = re.compile(r"\S+ start (\d+) ?(.*)", re.ASCII)
_RUN = re.compile(r"(\d{4}-\S+Z) (\d+) (\d+) (ok|compared|failed) (.*)", re.ASCII)
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Packed(Struct):
    """One problem of a kit."""

    folder: Annotated[str, Meta(pattern=r"^[\w-]+\Z")]  # holds a folder for each tiling, by number; the vendor's is 0
    problem: dict[str, Any]
    files: Files
    policy: Policy
    revision: str
    count: Annotated[int, Meta(ge=1, le=999)]  # of its tilings
    incumbents: int  # this many tilings, from number 1, are served by the store
    not_before: Annotated[datetime, Meta(tz=True)]  # the earliest date that its measurement may bear


class Manifest(Struct):
    format: Literal["tiletune-kit"]
    version: Literal[2]
    problems: list[Packed]  # in the order in which they were given


class LoggedRun(NamedTuple):
    tiling: int
    state: str  # "ok", "compared" or "failed"
    text: str  # the cause of a failure; else the last line printed, and the profile's lines with a tab before each
    ended: datetime  # by the other host's clock, rounded down to a second


class Log(NamedTuple):
    repeats: int
    cann: str
    runs: list[LoggedRun]


def cksum(content: bytes) -> int:
    """What POSIX `cksum` prints: zlib's CRC with the bits in the other order, over the content and its length."""
    content += len(content).to_bytes((len(content).bit_length() + 7) // 8, "little")
    return int(f"{zlib.crc32(content.translate(_REVERSED_BITS), 0xFFFFFFFF):032b}"[::-1], 2)


def checksums(files: Mapping[str, bytes]) -> bytes:
    return "".join(f"{cksum(content)} {len(content)} {name}\n" for name, content in files.items()).encode()


def listed_files(folder: Path) -> dict[str, int]:
    """The checksum of each file of a kit, by name. Empty if the folder is no kit."""
    try:
        matches = [_LISTED.fullmatch(line) for line in (folder / CHECKSUMS).read_text(encoding="ascii").splitlines()]
    except (OSError, ValueError):
        return {}
    listed = {match[2]: int(match[1]) for match in matches if match}
    return listed if all(matches) and MANIFEST in listed else {}


class Kit:
    """A kit that has come back, perhaps with CRLF line ends. A damaged file of one problem raises `ProblemError`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._listed = folder, listed_files(folder)
        if not self._listed:
            raise InputError(f"{folder} is not a kit, or its file {CHECKSUMS} was altered or lost")
        try:
            self._seal = cksum(self._text(CHECKSUMS))
            self.problems = msgspec.convert(json.loads(self._checked_text(MANIFEST)), Manifest).problems
        except ProblemError as error:
            raise InputError(f"{folder}: {error}; nothing was stored") from None
        except (ValueError, msgspec.ValidationError):
            raise InputError(f"{folder} is from another release of tiletune; collect it with that one") from None

    def launch(self, packed: Packed, number: int) -> dict[str, Any]:
        """A tiling's `case.json`. The runner has checked its other files before it ran them."""
        launch: dict[str, Any] = json.loads(self._checked_text(f"{packed.folder}/{number}/{LAUNCH}"))
        return launch

    def log(self, packed: Packed) -> Log | None:
        """None if nothing has run."""
        name, texts = f"{RESULTS}/{packed.folder}.log", []
        lines = self._text(name).split(b"\n") if (self._folder / name).exists() else []
        advice = "delete that file, and run the kit again"
        for number, line in enumerate(lines, 1):
            stated, _, rest = line.rstrip().partition(b" ")
            if stated == b"%d" % cksum(f"{self._seal} {packed.folder} ".encode() + rest):
                texts.append(rest.decode(errors="replace"))
            elif line.strip() and number < len(lines):  # a last line without its end was torn by a full disk or a kill
                raise ProblemError(f"{name}, line {number}, was altered or is from another kit; {advice}")
        if len(texts) < 2:
            return None
        start, runs = _START.fullmatch(texts[0]), {int(run[2]): run for run in map(_RUN.fullmatch, texts) if run}
        if not start or not runs:
            raise ProblemError(f"{name} has lost lines; {advice}")
        logged = [LoggedRun(int(r[3]), r[4], r[5], datetime.fromisoformat(r[1])) for _, r in sorted(runs.items())]
        return Log(int(start[1]), start[2].strip(), logged)

    def _checked_text(self, name: str) -> bytes:
        if cksum(text := self._text(name)) != self._listed.get(name):
            raise ProblemError(f"{name} was altered after the export")
        return text

    def _text(self, name: str) -> bytes:
        try:
            return (self._folder / name).read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        except OSError as error:
            raise ProblemError(f"cannot read {name}: {error.strerror}") from None
