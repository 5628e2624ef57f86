"""`calibrate`: fit the cost model to the machine, and the machine to devices."""

from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from ...costmodel.calibrate import Accuracy, accuracy, fit
from ...costmodel.library import remember
from ...tiling.chips import find_platform
from ...tiling.errors import InputError
from ...tiling.files import write_text
from ...tiling.platform import Platform
from .agreement import Agreement, agreement, roofline_us
from .device_fit import fit_chips, held_out_us, simulated_us
from .timings import read_timings


@dataclass(frozen=True)
class Calibration:
    cost_model: dict[str, Accuracy] = field(default_factory=dict)  # by platform: predicted against simulated
    device: dict[str, Agreement] = field(default_factory=dict)  # "fitted", "held_out" and "roofline" against measured
    skipped: dict[str, int] = field(default_factory=dict)  # rows of the timings, by cause
    files: list[str] = field(default_factory=list)  # the platform files written

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def calibrate(
    platform: str | None, timings: str | PathLike[str] | None, out: str | PathLike[str] | None, fresh: bool
) -> Calibration:
    if timings is not None:
        if out is None:
            raise InputError("--timings needs --out: a .toml file for one chip, or a folder for every chip in the rows")
        return _fit_machine(platform, timings, Path(out), fresh)
    if out is not None or fresh:
        raise InputError("--out and --fresh go with --timings")
    found = {}
    for chip in map(find_platform, [platform] if platform else ["Ascend910B2", "Ascend950PR_9599"]):
        remember(chip, model := fit(chip))
        found[chip.name] = accuracy(model, chip)
    return Calibration(cost_model=found)


def _fit_machine(platform: str | None, timings: str | PathLike[str], out: Path, fresh: bool) -> Calibration:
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
    fitted = fit_chips(rows, list(chips.values()), fresh)
    files = {out if one_file else out / f"{Path(chip.name).name}.toml": chip for chip in fitted if chip.name in names}
    for path, chip in files.items():
        write_text(path, _platform_file(chip, sum(row.case.platform.arch == chip.arch for row in rows)))
    times = {
        "fitted": simulated_us(rows, fitted),
        "held_out": held_out_us(rows, list(chips.values()), fresh),
        "roofline": [roofline_us(row) for row in rows],
    }
    device = {name: agreement(rows, each) for name, each in times.items()}
    return Calibration(device=device, skipped=skipped, files=[str(path) for path in files])


def _platform_file(chip: Platform, rows: int) -> str:
    header = f"# Written by `tiletune calibrate --timings`, from {rows} times measured on {chip.arch} chips.\n"
    return header + tomli_w.dumps({"name": chip.name, **chip.geometry(), "timing": dict(chip.timing)})
