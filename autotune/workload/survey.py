"""Find the workloads among the files, folders and pipes that the user named."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from ...tiling.errors import InputError
from ..wording import listed
from .formats import Kind, NotAWorkload, OurOutput
from .repeats import without_repeats
from .sources import ENCODINGS, UTF_8, Source, identify
from .workload import Summary

STDIN = "<stdin>"
# The files worth opening in a folder. Other databases are left closed: one may be a store that this process has locked.
_WORTH_OPENING = re.compile(r"([^.]+|.*\.(csv|tsv|txt|json|jsonl|ndjson))(\.gz)?|(ascend_\w+_profiler|msprof_).*\.db")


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
