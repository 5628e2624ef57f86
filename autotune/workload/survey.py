"""Find the workloads among the files, folders and pipes that the user named.

Of each profiled run one file is kept, because the profilers write the same launches into several.
"""

import itertools
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from ...tiling.errors import InputError
from ..wording import listed
from .cells import number
from .formats import DURATION, Kind, NotAWorkload, OurOutput
from .sources import ENCODINGS, UTF_8, Source, identify
from .workload import Summary

STDIN = "<stdin>"
# The files worth opening in a folder. Other databases are left closed: one may be a store that this process has locked.
_WORTH_OPENING = re.compile(r"([^.]+|.*\.(csv|tsv|txt|json|jsonl|ndjson))(\.gz)?|(ascend_\w+_profiler|msprof_).*\.db")

TORCH_OUTPUT = "ASCEND_PROFILER_OUTPUT"  # holds kernel_details; the msprof files that it was made from lie beside it
OPENING_ROWS = 32
# An op_summary may come in slices, of which only the first opens as the other forms do. A database has no counters.
_PREFERRED = (Kind.OP_SUMMARY, Kind.KERNEL_DETAILS, Kind.DATABASE)


def survey(paths: Sequence[str | os.PathLike[str]], cleanup: ExitStack) -> tuple[list[Source], list[Summary]]:
    """The workloads in order, and a summary of each folder. Copies of pipes last until `cleanup` closes."""
    sources, summaries = [], []
    for name in (os.fspath(path) for path in paths):
        path = Path(name)
        try:
            if not name:
                raise InputError("a file name is empty")
            if name != "-" and path.is_dir():
                found, summary = _folder(path)
                sources += found
                summaries.append(summary)
            elif name != "-" and path.is_file():
                sources.append(_workload(name, path))
            else:
                sources.append(_workload(STDIN if name == "-" else name, _copy(name, cleanup)))
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from None
    if sum(source.kind.is_profile for source in sources) > 1:
        sources, repeats = without_repeats(sources)
        summaries += [repeats] if repeats.skipped else []
    return sources, summaries + list(_encodings(sources))


def _encodings(sources: list[Source]) -> Iterator[Summary]:
    """No guess is always right, so the user is told of each that was not UTF-8."""
    for encoding, title in ENCODINGS.items():
        names = [source.name for source in sources if source.encoding == encoding != UTF_8]
        if names:
            remark = f"the encoding was taken to be {title}; if names look wrong, save as UTF-8"
            yield Summary(listed(names, 1), heading=remark)


def _workload(name: str, path: Path, in_folder: bool = False) -> Source:
    source = identify(name, path, in_folder)
    if source.kind is Kind.TIMING:
        raise NotAWorkload(
            f"{name}: a timing from `msprof op`, not a workload: it has no shapes. "
            "Give an op_summary or kernel_details profile"
        )
    if source.kind is not Kind.JSON and next(source.rows(), None) is None:
        if source.kind is Kind.DATABASE:
            raise NotAWorkload(f"{name}: the profile has no launches")
        raise NotAWorkload(f"{name}:{source.header.line}: there are no rows below the header")
    return source


def _folder(folder: Path) -> tuple[list[Source], Summary]:
    sources, summary = [], Summary(str(folder), unit="file")
    for parent, folders, files in os.walk(folder, onerror=lambda error: summary.skip("unreadable", error.filename)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            try:
                if not _WORTH_OPENING.fullmatch(path.name.lower()) or not path.is_file():
                    raise NotAWorkload
                sources.append(_workload(str(path), path, in_folder=True))
            except OurOutput:
                summary.skip("written by tiletune", path.name)
            except NotAWorkload:
                summary.skip("not a workload", path.name)
            except InputError as error:
                summary.skip("unreadable", path.name, str(error))
    summary.used = len(sources)
    if not sources:
        raise InputError("\n".join([f"{folder}: no workload in this folder", *summary.lines()[1:]]))
    return sources, summary


def _copy(name: str, cleanup: ExitStack) -> Path:
    """A pipe can be read only once, and may hold more than memory does."""
    import shutil
    import tempfile

    pipe = sys.stdin.buffer if name == "-" else cleanup.enter_context(Path(name).open("rb"))  # noqa: SIM115
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tiletune-")), "input")
    with path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return path


@dataclass(frozen=True)
class _Profile:
    kind: Kind
    path: Path
    opening: frozenset[tuple[float, float]]  # start and duration of the first launches

    @property
    def export(self) -> Path:
        """Its path without the time of the export: msprof adds a new op_summary each time it is asked."""
        return self.path.with_name(re.sub(r"_\d{14}", "", self.path.name.removesuffix(".gz")))

    @property
    def run(self) -> Path | None:
        """The folder that a profiler made for it, if it is still there."""
        return next((up for up in self.path.parents if up.name == TORCH_OUTPUT or up.name.startswith("PROF_")), None)


def without_repeats(sources: list[Source]) -> tuple[list[Source], Summary]:
    """Drop the profiles whose launches another one holds, and account for them."""
    profiles = {
        place: _Profile(source.kind, source.path.resolve(), _opening(source))
        for place, source in enumerate(sources)
        if source.kind.is_profile
    }
    torch_runs = {
        profile.path.parent.parent for profile in profiles.values() if profile.path.parent.name == TORCH_OUTPUT
    }
    kept: dict[int, _Profile] = {}
    for place, profile in sorted(profiles.items(), key=lambda item: _PREFERRED.index(item[1].kind)):
        raw = any(folder.name.startswith("PROF_") and folder.parent in torch_runs for folder in profile.path.parents)
        if not raw and not any(_repeats(profile, other) for other in kept.values()):
            kept[place] = profile
    summary = Summary("profiles", unit="file", used=len(kept))
    for place in sorted(profiles.keys() - kept.keys()):
        summary.skip("another file holds the same launches", sources[place].name)
    return [source for place, source in enumerate(sources) if place in kept or place not in profiles], summary


def _repeats(profile: _Profile, other: _Profile) -> bool:
    if profile.kind is Kind.DATABASE is not other.kind and profile.run and profile.run == other.run:
        return True
    if profile.opening.isdisjoint(other.opening):
        return profile.path == other.path
    return profile.kind is not other.kind or profile.export == other.export


def _opening(source: Source) -> frozenset[tuple[float, float]]:
    header = source.header
    start, duration = header.column("taskstarttimeus", "starttimeus"), header.column(*DURATION)
    launches = set()
    if start is not None and duration is not None:
        for _, cells in itertools.islice(source.rows(), OPENING_ROWS):
            with suppress(ValueError, IndexError):
                start_us, time_us = (number((cells or [])[place], header.decimal_comma) for place in (start, duration))
                launches.add((start_us, time_us))
    return frozenset(launches)
