"""The files of a kit: a folder that takes tilings to a host without tiletune, and their times back.

`run.sh` is the other half of this format. `export.kit` writes a kit, and `collect` judges what it brings back.
"""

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
from ...tiling.errors import InputError

MANIFEST, CHECKSUMS, RESULTS = "kit.json", "checksums", "results"
_LISTED = re.compile(r"(\d+) (\d+) ([\w-][\w.-]*(?:/[\w-][\w.-]*)*)", re.ASCII)
_START = re.compile(r"start ([1-9]\d{0,8}) ?(.*)", re.ASCII | re.DOTALL)
_RUN = re.compile(r"(\d{1,3}) (\d{1,3}) (ok|failed) (.*)", re.ASCII | re.DOTALL)
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Packed(Struct):
    """One problem of a kit."""

    folder: Annotated[str, Meta(pattern=r"^[\w-]+\Z")]  # holds a folder for each tiling, by number; the vendor's is 0
    problem: dict[str, Any]
    files: Files
    policy: Policy
    revision: str
    count: Annotated[int, Meta(ge=1, le=999)]  # of its tilings
    incumbents: int  # this many tilings, from number 1, are stored winners
    not_before: Annotated[datetime, Meta(tz=True)]  # the earliest date that its measurement may bear


class Manifest(Struct):
    format: Literal["tiletune-kit"]
    version: Literal[1]
    problems: list[Packed]  # in the order in which they were given


class Run(NamedTuple):
    stage: int  # 0 for the rounds of all tilings; else the number of the leader whose final it is
    tiling: int
    result: float | str  # microseconds, or what the command did instead


class Log(NamedTuple):
    repeats: int
    cann: str
    runs: list[Run]
    ended: datetime  # by the other host's clock, rounded down to a second


def cksum(content: bytes) -> int:
    """What POSIX `cksum` prints: zlib's CRC with the bits in the other order, over the content and its length."""
    content += len(content).to_bytes((len(content).bit_length() + 7) // 8, "little")
    return int(f"{zlib.crc32(content.translate(_REVERSED_BITS), 0xFFFFFFFF):032b}"[::-1], 2)


def checksums(files: Mapping[str, bytes]) -> bytes:
    return "".join(f"{cksum(content)} {len(content)} {name}\n" for name, content in files.items()).encode()


def listed_files(folder: Path) -> list[str] | None:
    """The names in a kit's `checksums`, or None if the folder has no such file."""
    try:
        matches = list(map(_LISTED.fullmatch, (folder / CHECKSUMS).read_text(encoding="ascii").splitlines()))
    except (OSError, ValueError):
        return None
    names = [match[3] for match in matches if match]
    return names if all(matches) and MANIFEST in names else None


class Kit:
    """A kit that has come back. Raises `InputError` if anything in it was altered."""

    def __init__(self, folder: Path) -> None:
        names = listed_files(folder)
        if names is None:
            raise InputError(f"{folder} is not a kit, or its file {CHECKSUMS} was altered or lost")
        self.folder, self._files = folder, {name: self._read(folder / name) for name in names}
        listed = self._read(folder / CHECKSUMS)
        for (name, content), line in zip(self._files.items(), listed.splitlines(keepends=True)):
            if checksums({name: content}) != line:
                raise _altered(folder / name)
        try:
            self.problems = msgspec.convert(json.loads(self._files[MANIFEST]), Manifest).problems
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"{folder / MANIFEST} is not from this release of tiletune: {error}") from None
        self.logs = {packed.folder: self._log(packed, cksum(listed)) for packed in self.problems}

    def launch(self, packed: Packed, number: int) -> dict[str, Any]:
        """A tiling's `case.json`."""
        folder = f"{packed.folder}/{number}"
        try:
            launch: dict[str, Any] = json.loads(self._files[f"{folder}/case.json"])
            if launch["bytes"] == self._files[f"{folder}/tiling.bin"].hex():
                return launch
        except (KeyError, TypeError, ValueError):
            pass
        raise _altered(self.folder / folder)

    def _log(self, packed: Packed, seal: int) -> Log | None:
        path = self.folder / RESULTS / f"{packed.folder}.log"
        lines = self._read(path).split(b"\n")[:-1] if path.exists() else []  # a kill may have cut the last one short
        earlier, texts, date = f"{seal}\n{packed.folder}\n".encode(), [], ""
        for number, line in enumerate(lines, 1):
            stated, _, rest = line.partition(b" ")
            if stated != b"%d" % cksum(earlier + rest + b"\n"):
                raise _altered(f"{path}, line {number},")
            earlier += line + b"\n"
            date, _, text = rest.decode(errors="replace").partition(" ")
            texts.append(text)
        if len(texts) < 2:
            return None
        start, runs = _START.fullmatch(texts[0]), [run for text in texts[1:] if (run := _RUN.fullmatch(text))]
        try:
            if start and len(runs) == len(texts) - 1 and all(int(run[2]) < packed.count for run in runs):
                parsed = [Run(int(r[1]), int(r[2]), float(r[4]) if r[3] == "ok" else r[4]) for r in runs]
                return Log(int(start[1]), start[2].strip(), parsed, datetime.strptime(date, "%Y-%m-%dT%H:%M:%S%z"))
        except ValueError:
            pass
        raise _altered(path)

    @staticmethod
    def _read(path: Path) -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            raise InputError(f"the kit is incomplete: {path}: {error.strerror}; nothing was stored") from None


def _altered(what: object) -> InputError:
    return InputError(f"{what} was altered after it was written; nothing was stored")
