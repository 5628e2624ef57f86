"""Time a lineup with the user's command, on this host."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ...tiling.operator import Tiling
from ...tiling.writing import fill_folder, writing
from ..records.measured import Measurement
from .command import Command
from .folder import COMPARED, launch_files
from .judge import believed, floor_us, judge
from .lineup import Lineup
from .process import RunFailed
from .race import Race


def measure(lineup: Lineup, command: Command, repeats: int, warn: Callable[[str], None]) -> Measurement:
    case, violation, least_us, compared = lineup.case, lineup.rule_violation, floor_us(lineup.case), set[Tiling]()
    title = f"{case.operator.name} {case.problem.describe()}"
    if violation:
        # The installed operator makes this very launch, so no other baseline would be honest.
        warn(f"{title}: {case.baseline_name} is unsafe ({violation}); it is run as the baseline, and cannot win")

    def run(tiling: Tiling) -> float:
        with writing("a folder for --measure"), TemporaryDirectory("", "tiletune-", ignore_cleanup_errors=True) as name:
            folder = fill_folder(Path(name), launch_files(case, tiling, violation))
            time_us = believed(command.time_us(folder), least_us)
            if (folder / COMPARED).exists():
                compared.add(tiling)
        return time_us

    def drop(tiling: Tiling, failure: RunFailed) -> None:
        knobs = "".join(f", {name} {value}" for name, value in tiling.knobs.items())
        fate = "withdrew the stored winner," if tiling in lineup.incumbents else "dropped"
        warn(f"{title}: {fate} key {tiling.key}, block dim {tiling.block_dim}{knobs}: the command {failure}")

    return judge(lineup, Race(case.rule, run, drop), repeats, compared, _installed_cann())


def _installed_cann() -> str | None:
    """`TILETUNE_CANN`, else the version of the operator package that the vendor's `set_env.sh` points to.

    A kit's runner looks in the same places.
    """
    if stated := os.environ.get("TILETUNE_CANN", "").strip():
        return stated
    if folder := os.environ.get("ASCEND_OPP_PATH"):
        with suppress(OSError, UnicodeError):
            if found := re.search(r"^Version=(\S+)", Path(folder, "version.info").read_text(encoding="utf-8"), re.M):
                return found[1]
    return None
