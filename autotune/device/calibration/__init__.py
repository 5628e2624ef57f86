"""`calibrate`: fit the cost model to the simulator, and the simulator to devices."""

from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from ....costmodel.calibrate import Accuracy, accuracy, fit
from ....costmodel.library import remember
from ....tiling.chips import find_platform
from ....tiling.errors import InputError
from ....tiling.platform import Platform, architecture
from ....tiling.writing import claim, write_file
from .agreement import Agreement, agreement, roofline_us
from .device_fit import constants_of, fit_chips, held_out_us
from .timings import Timing, read_timings

_OPENING = "# Written by `tiletune calibrate --timings`"


@dataclass(frozen=True)
class Calibration:
    cost_model: dict[str, Accuracy] = field(default_factory=dict)  # by platform: predicted against simulated
    device: dict[str, Agreement] = field(default_factory=dict)  # "fitted", "held_out", "roofline" and "before" the fit
    skipped: dict[str, int] = field(default_factory=dict)  # rows of the timings, by cause
    files: list[str] = field(default_factory=list)  # the platform files written
    on_a_bound: list[str] = field(default_factory=list)  # constants that the rows would push past their range

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def calibrate(
    platform: str | None, timings: str | PathLike[str] | None, out: str | PathLike[str] | None, fresh: bool
) -> Calibration:
    if timings is not None:
        if out is None:
            raise InputError("--timings needs --out: a .toml file for one chip, or a folder for every chip in the rows")
        return _fit_simulator(platform, timings, Path(out), fresh)
    if out is not None or fresh:
        raise InputError("--out and --fresh go with --timings")
    found = {}
    for chip in map(find_platform, [platform] if platform else ["Ascend910B2", "Ascend950PR_9599"]):
        remember(chip, model := fit(chip))
        found[chip.name] = accuracy(model, chip)
    return Calibration(cost_model=found)


def _fit_simulator(platform: str | None, timings: str | PathLike[str], out: Path, fresh: bool) -> Calibration:
    wanted = find_platform(platform) if platform else None
    rows, skipped = read_timings(timings, platform)
    rows = [row for row in rows if wanted is None or row.case.platform.arch == wanted.arch]
    if wanted and not rows:
        raise InputError(f"the timings have no row from a chip of the architecture of {wanted.name}")
    chips = {row.case.platform.name: row.case.platform for row in rows} | ({wanted.name: wanted} if wanted else {})
    names, one_file = [wanted.name] if wanted else list(chips), out.suffix.lower() == ".toml"
    if one_file and len(names) > 1:
        raise InputError(
            f"the timings come from {', '.join(names)}: choose one with --platform, or give a folder as --out"
        )
    files = {name: out if one_file else out / f"{Path(name).name}.toml" for name in names}
    for path in files.values():
        claim(path, _OPENING, [timings, platform])
    starts = [_documented(chip) if fresh else chip for chip in chips.values()]
    fitted, on_a_bound = fit_chips(rows, starts)
    for name, path in files.items():
        write_file(
            path, _platform_file(fitted[name], [row for row in rows if row.case.platform.arch == chips[name].arch])
        )
    times = {
        "fitted": [row.simulated_us(fitted[row.case.platform.name]) for row in rows],
        "held_out": held_out_us(rows, starts),
        "roofline": [roofline_us(row) for row in rows],
        "before": [row.simulated_us(row.case.platform) for row in rows],
    }
    device = {name: agreement(rows, each) for name, each in times.items()}
    return Calibration(device=device, skipped=skipped, files=[*map(str, files.values())], on_a_bound=on_a_bound)


def _documented(chip: Platform) -> Platform:
    return replace(chip, timing=architecture(chip.arch).documented_timing(), ranges={})


def _platform_file(chip: Platform, rows: list[Timing]) -> str:
    """It leaves out the groups of constants that no row depends on."""
    arch = architecture(chip.arch)
    groups = {None, *(arch.constant(name).group for row in rows for name in constants_of(row))}
    timing = {name: value for name, value in chip.timing.items() if arch.constant(name).group in groups}
    ranges = {name: ends for name, ends in chip.ranges.items() if name in timing}
    table = chip.to_table() | {"timing": timing, "ranges": ranges}
    return f"{_OPENING}, from {len(rows)} times measured on {chip.arch} chips.\n" + tomli_w.dumps(table)
