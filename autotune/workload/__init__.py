"""Read workloads: JSON, tables typed in a spreadsheet, profiles, the vendor's test lists, and folders of these.

Start at `read`. A cold `lookup` passes through here, so the readers of lists and profiles load only when needed.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from ...tiling.errors import InputError
from .cells import from_flags
from .formats import Kind
from .json_rows import read_json
from .survey import survey
from .sweeps import Platforms, Reading
from .workload import Entry, Summary, Workload

if TYPE_CHECKING:
    from .profiles import Launches, Profiles

__all__ = ["Entry", "Summary", "Workload", "from_flags", "read"]


def read(
    paths: Sequence[str | os.PathLike[str]],
    platform: Platforms = None,
    context: str | None = None,
    expand: bool = True,
    attrs: Mapping[str, Mapping[str, Any]] | None = None,
) -> Workload:
    """Read files and folders, recognised by content; `-` is standard input.

    `platform` and `context` fill in where a file names none; with several platforms, such a problem comes once for
    each. With `expand` off, a row keeps its sweeps. A bad line becomes an entry with an error; a file that cannot be
    read at all raises `InputError`. `attrs` are what a profile does not record, by the type of an operator from source.
    """
    reading = Reading.of(platform, context, expand)
    found: list[Entry | Launches] = []
    by_chip: list[Profiles] = []
    with ExitStack() as cleanup:
        sources, summaries = survey(paths, cleanup)
        for source in sources:
            if source.kind is Kind.JSON:
                entries, summary = read_json(source, reading)
                found += entries
                summaries += [summary] if summary.notes else []
            elif source.kind.is_profile:
                from . import profiles

                source.require_chip(reading.platforms)
                if not by_chip:
                    by_chip = [profiles.Profiles(chip, reading.context or "in model") for chip in reading.platforms]
                    summaries += [each.summary for each in by_chip]
                found += [launches for each in by_chip for launches in each.add(source)]
            else:
                from .lists import read_list

                entries, summary = read_list(source, reading)
                found += entries
                summaries.append(summary)
    if attrs and not by_chip:
        raise InputError("attributes by operator type are for the rows of a profile, and no profile is given")
    for each in by_chip:
        each.finish(attrs or {})
    served = (item for item in found if isinstance(item, Entry) or not item.row)
    return Workload([item if isinstance(item, Entry) else item.entry() for item in served], summaries)
