"""Read workloads: JSON, tables typed in a spreadsheet, profiles, the vendor's test lists, and folders of these.

Start at `read`. A cold `lookup` passes through here, so the code for tables loads only when a file is one.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from .cells import from_flags
from .json_rows import read_json
from .sources import Kind
from .survey import survey
from .sweeps import expand
from .workload import Entry, Summary, Workload

if TYPE_CHECKING:
    from .profiles import Launches

__all__ = ["Entry", "Summary", "Workload", "expand", "from_flags", "read"]


def read(paths: Sequence[str | os.PathLike[str]], platform: str | None = None) -> Workload:
    """Read files and folders, recognised by content; `-` is standard input.

    `platform` fills in where a file names none. A bad line becomes an entry with an error; a file that cannot be
    read at all raises `InputError`.
    """
    found: list[Entry | Launches] = []
    profiles = None
    with ExitStack() as cleanup:
        sources, summaries = survey(paths, cleanup)
        for source in sources:
            if source.kind is Kind.JSON:
                found += read_json(source, platform)
            elif source.kind.is_profile:
                from .profiles import Profiles

                if profiles is None:
                    profiles = Profiles(source.named_chip(platform))
                    summaries.append(profiles.summary)
                found += profiles.add(source)
            else:
                from .lists import read_list

                entries, summary = read_list(source, platform)
                found += entries
                summaries.append(summary)
    return Workload([item if isinstance(item, Entry) else item.entry() for item in found], summaries)
