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
from ....tiling.platform import IN_MODEL, Platform, architecture
from ....tiling.shipped_chips import documented_timing
from ....tiling.writing import claim, write_file
from .agreement import Agreement, agreement, mean_error, roofline_us
from .device_fit import LEAST_SHAPES, constants_of, fit_chips, held_out_us
from .timings import Timing, read_timings

_OPENING = "# Written by `tiletune calibrate --timings`"
_LEAST_IMPROVEMENT = 0.05  # of the mean error; less is not worth making every record stale


@dataclass(frozen=True)
class Calibration:
    cost_model: dict[str, Accuracy] = field(default_factory=dict)  # by platform: predicted against simulated
    device: dict[str, Agreement] = field(default_factory=dict)  # "fitted", "held_out", "roofline" and "before" the fit
    skipped: dict[str, int] = field(default_factory=dict)  # measurements, by cause
    files: list[str] = field(default_factory=list)  # the platform files written
    on_a_bound: list[str] = field(default_factory=list)  # constants that the fit would push past their range
    not_improved: list[str] = field(default_factory=list)  # kernels whose median error the fit does not lower

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def calibrate(
    platform: str | None, timings: str | PathLike[str] | None, out: str | PathLike[str] | None, fresh: bool
) -> Calibration:
    if timings is not None:
        if out is None:
            raise InputError(
                "--timings needs --out: a .toml file for one chip, or a folder for every chip that was timed"
            )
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
    measured, skipped = read_timings(timings, platform)
    measured = [each for each in measured if wanted is None or each.case.platform.arch == wanted.arch]
    if wanted and not measured:
        raise InputError(f"the timings have no measurement from a chip of the architecture of {wanted.name}")
    chips = {each.case.platform.name: each.case.platform for each in measured} | (
        {wanted.name: wanted} if wanted else {}
    )
    names, one_file = [wanted.name] if wanted else list(chips), out.suffix.lower() == ".toml"
    if one_file and len(names) > 1:
        raise InputError(
            f"the timings come from {', '.join(names)}: choose one with --platform, or give a folder as --out"
        )
    files = {name: out if one_file else out / f"{Path(name).name}.toml" for name in names}
    for path in files.values():
        claim(path, _OPENING, [timings, platform])
    starts = [documented(chip) if fresh else chip for chip in chips.values()]
    fitted, on_a_bound = fit_chips(measured, starts)
    times = {
        "fitted": [each.simulated_us(fitted[each.case.platform.name]) for each in measured],
        "held_out": held_out_us(measured, starts),
        "roofline": [roofline_us(each) for each in measured],
        "before": [each.simulated_us(each.case.platform) for each in measured],
    }
    device = {name: agreement(measured, times_us) for name, times_us in times.items()}
    if not fresh:
        _refuse_unless_better(measured, times)
    for name, path in files.items():
        own = [each for each in measured if each.case.platform.arch == chips[name].arch]
        write_file(path, _platform_file(fitted[name], own))
    not_improved = [
        kernels
        for kernels, before in device["before"].errors.items()
        if not fresh
        and max(device[column].errors[kernels].median for column in ("fitted", "held_out")) >= before.median
    ]
    return Calibration({}, device, skipped, [*map(str, files.values())], on_a_bound, not_improved)


def _refuse_unless_better(measured: list[Timing], times_us: dict[str, list[float]]) -> None:
    before, fitted, held_out = (mean_error(measured, times_us[column]) for column in ("before", "fitted", "held_out"))
    if max(fitted, held_out) >= before * (1 - _LEAST_IMPROVEMENT):
        shapes = len({each.shape for each in measured})
        cause = "What is left is not something that the simulator's constants describe"
        if all(each.case.problem.context == IN_MODEL for each in measured):
            cause = (
                "In a model, a launch is quicker if its code or inputs are still cached, which no constant describes"
            )
        if shapes <= LEAST_SHAPES + 1:
            cause = f"There are only {shapes} shape(s); a constant needs {LEAST_SHAPES}, and more to check it on"
        raise InputError(
            f"calibrating cannot improve on these measurements, so no file was written. The mean error is {before:.0%} "
            f"now, {fitted:.0%} fitted, and {held_out:.0%} on shapes left out of the fit. {cause}"
        )


def documented(chip: Platform) -> Platform:
    return replace(chip, timing=documented_timing(chip.arch, chip.name), ranges={})


def _platform_file(chip: Platform, measured: list[Timing]) -> str:
    """It leaves out the groups of constants that no measurement depends on."""
    arch = architecture(chip.arch)
    groups = {None, *(arch.constants[name].group for each in measured for name in constants_of(each))}
    timing = {name: value for name, value in chip.timing.items() if arch.constants[name].group in groups}
    ranges = {name: ends for name, ends in chip.ranges.items() if name in timing}
    table = chip.to_table() | {"timing": timing, "ranges": ranges}
    return f"{_OPENING}, from {len(measured)} times measured on {chip.arch} chips.\n" + tomli_w.dumps(table)
