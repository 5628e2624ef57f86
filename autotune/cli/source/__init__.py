"""Show the operators of a checkout in a terminal. Hundreds of them are gathered by their reason."""

import re
from collections.abc import Sequence

from ...present.report.overview import grouped
from ...wording import counted, listed
from ...workload.source.listing import MOST_COMPILED, SourceInfo
from ..output import table, wrapped

_MOST_NAMED = 12  # of the operators that share a reason


def show_sources(sources: Sequence[SourceInfo]) -> None:
    runs = [each for each in sources if each.ok]
    print(f"\nFrom source: {len(runs):,} of {counted(len(sources), 'operator')} can be tuned.")
    if not all(each.compiled for each in runs):
        print("That rests on reading the source; --compile compiles each, in a few seconds.")
    if len(sources) <= MOST_COMPILED:
        print()
        table(["Operator", "Folder", "State"], ((each.op, each.folder, _state(each)) for each in sources))
        return
    for state, own in sorted(
        grouped(sources, _general_state).items(), key=lambda pair: (not pair[1][0].ok, -len(pair[1]))
    ):
        names = listed([each.op for each in own], len(own) if own[0].ok else _MOST_NAMED)
        print(f"\n{wrapped(f'{len(own):,}: {state}', hanging='  ')}\n{wrapped(names, '  ')}")
    print("\n--json has each one's folder and reason.")


def _state(source: SourceInfo) -> str:
    if source.reason:
        return source.reason
    if source.overridden_by:
        return f"ok, but its name means {source.overridden_by}"
    return "ok, but experimental: a profile's rows need --kernel with its own folder" if source.experimental else "ok"


def _general_state(source: SourceInfo) -> str:
    """Without the file or the call that differs from one operator to the next. A compiler's message stays whole."""
    if source.ok and source.overridden_by:
        return "ok, but its name means a port or another copy"
    return re.sub(r" \([^()]*\)(?=, and only)|(?<=no kernel source):.*|^\S+ (?=has no host)", "", _state(source))
