"""Rewrite the shipped constants, in a checkout: `refit.py simulator [ARCH]`, and after it `refit.py costmodel`."""

import json
import sys
from pathlib import Path

from tiletune.autotune.device.calibration import documented
from tiletune.autotune.device.calibration.device_fit import PER_CHIP, fit_chips
from tiletune.autotune.device.calibration.timings import read_timings
from tiletune.costmodel.calibrate import accuracy, fit
from tiletune.costmodel.library import SHIPPED
from tiletune.tiling.chips import chip_names, find_platform
from tiletune.tiling.platform import ARCHS, DATA, architecture
from tiletune.tiling.shipped_chips import timed_relative

TIMINGS = Path(__file__).with_name("timings")
CHIPS = {"c220": ("Ascend910B2", "Ascend910B4"), "c310": ("Ascend950PR_9599", "Ascend950DT_9571")}  # fast and slow HBM


def simulator(*archs: str) -> None:
    timings, _ = read_timings(TIMINGS, None)
    for arch in archs or ARCHS:
        own = [each for each in timings if each.case.platform.arch == arch]
        fitted, on_a_bound = fit_chips(own, [documented(find_platform(name)) for name in chip_names(arch)])
        first, start = fitted[chip_names(arch)[0]], architecture(arch).documented_timing()
        moved = {name: value for name, value in first.timing.items() if value != start.get(name)}
        lines = ["# Written by `python benchmarks/refit.py simulator`.", "", "[timing]"]
        lines += [f"{name} = {value}" for name, value in moved.items() if name not in PER_CHIP]
        lines += ["", "[ranges]", *(f"{name} = {list(ends)}" for name, ends in first.ranges.items()), "", "[chips]"]
        for chip in sorted(set(map(timed_relative, fitted))):
            shares = ", ".join(f"{name} = {fitted[chip].timing[name]}" for name in PER_CHIP)
            lines.append(f"{chip} = {{ {shares} }}")
        (DATA / "fitted" / f"{arch}.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
        print(*on_a_bound, sep="\n")


def costmodel() -> None:
    fitted = {}
    for arch, names in CHIPS.items():
        model = fit(*map(find_platform, names))
        fitted[arch] = model.coefficients._asdict()
        for name in names:
            held_out = accuracy(model, find_platform(name))
            print(
                f"{name:18} median {held_out.median_error:.1%}, 90th percentile {held_out.p90_error:.1%}, "
                f"rank correlation {held_out.rank_correlation:.3f}"
            )
    SHIPPED.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    {"simulator": simulator, "costmodel": costmodel}[sys.argv[1]](*sys.argv[2:])
