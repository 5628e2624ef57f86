"""Rewrite the shipped constants, in a checkout: `refit.py simulator [ARCH]`, then `cube`, and then `costmodel`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

from tiletune.autotune.device.calibration.device_fit import PER_CHIP, fit_chips
from tiletune.autotune.device.calibration.timings import read_timings
from tiletune.costmodel.calibrate import accuracy, fit
from tiletune.costmodel.library import SHIPPED
from tiletune.tiling.chips import chip_names, find_platform
from tiletune.tiling.platform import ARCHS, DATA, architecture
from tiletune.tiling.shipped_chips import documented_timing, timed_relative

TIMINGS = Path(__file__).with_name("timings")
CHIPS = {"c220": ("Ascend910B2", "Ascend910B4"), "c310": ("Ascend950PR_9599", "Ascend950DT_9571")}  # fast and slow HBM


def _refit(arch: str, is_cube: bool) -> None:
    """Fit the constants of one kind of core, starting from their documented values."""
    names = [name for name, each in architecture(arch).constants.items() if (each.group == "cube") == is_cube]
    starts = {chip: {name: documented_timing(arch, chip)[name] for name in names} for chip in chip_names(arch)}
    rows = [row for row in read_timings(TIMINGS, None)[0] if row.case.platform.arch == arch]
    rows = [row for row in rows if ("cube" in row.case.operator.timing_groups) == is_cube]
    chips = [replace(find_platform(chip).with_timing(start), ranges={}) for chip, start in starts.items()]
    fitted, on_a_bound = fit_chips(rows, chips)
    moved = {chip: {k: v for k in names if (v := fitted[chip].timing[k]) != starts[chip][k]} for chip in fitted}
    table = {
        "timing": {name: value for name, value in moved[chips[0].name].items() if name not in PER_CHIP},
        "ranges": fitted[chips[0].name].ranges,
        "chips": {
            chip: shares
            for chip in sorted(set(map(timed_relative, fitted)))
            if (shares := {name: value for name, value in moved[chip].items() if name in PER_CHIP})
        },
    }
    lines = [f"# Written by `python benchmarks/refit.py {'cube' if is_cube else 'simulator'}`."]
    for section, values in table.items():
        lines += ["", f"[{section}]", *(f"{name} = {_toml(value)}" for name, value in values.items())]
    (DATA / "fitted" / f"{arch}{'-cube' if is_cube else ''}.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(*on_a_bound, sep="\n")


def _toml(value: object) -> str:
    """On one line."""
    return json.dumps(value, separators=(", ", " = "))


def simulator(*archs: str) -> None:
    for arch in archs or ARCHS:
        _refit(arch, is_cube=False)


def cube() -> None:
    _refit("c220", is_cube=True)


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
    {"simulator": simulator, "cube": cube, "costmodel": costmodel}[sys.argv[1]](*sys.argv[2:])
