"""MatMulV3's simulated times against a 910B3's, on shapes left out of the fit, and beside Huawei's TileSim.

TileSim pins old versions of NumPy and SciPy. To keep it in an environment of its own, pass the Python of that one.
"""

import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tiletune.autotune.device.calibration.agreement import TIE, agreement, loss_of_pick
from tiletune.autotune.device.calibration.device_fit import held_out_us
from tiletune.autotune.device.calibration.timings import Timing, read_timings
from tiletune.autotune.evaluate import evaluator
from tiletune.tiling.ops.matmul.launch import PLAIN
from tiletune.tiling.platform import Platform, architecture

TIMINGS = Path(__file__).parent / "timings/matmul.jsonl"
LOSS = 0.98  # a measured speed-up under this is a loss; repeats on the device agree to 1.6%


def unfitted(chip: Platform) -> Platform:
    """With the cube's documented constants. The others come from vector kernels, and have seen none of these rows."""
    constants = architecture(chip.arch).constants
    return chip.with_timing({name: each.value for name, each in constants.items() if each.group == "cube"})


def report(title: str, rows: Sequence[Timing], times_us: Sequence[float]) -> None:
    found, groups = agreement(rows, times_us), defaultdict(list)
    for row, time_us in zip(rows, times_us):
        groups[row.group].append((time_us, row.measured_us, row.tiling == row.case.rule))
    sweeps = [group for group in groups.values() if len(group) > 1]
    losses = [loss_of_pick([(our_us, real_us) for our_us, real_us, _ in group]) for group in sweeps]
    claims = []  # the measured speed-ups of the tilings that we call faster than the vendor's
    for group in sweeps:
        if rule := next((each for each in group if each[2]), None):
            claims += [rule[1] / real_us for our_us, real_us, _ in group if our_us * TIE < rule[0]]
    print(title)
    for name, errors in found.errors.items():
        print(f"  {name}: error {errors.median:.1%} / {errors.p90:.1%} (median / 90th percentile) of {errors.rows}")
    print(
        f"  {found.pairs_ordered} of {found.pairs} pairs in order; the pick loses {statistics.mean(losses):.1%} on "
        f"average and {max(losses):.1%} at worst; {sum(gain < LOSS for gain in claims)} of {len(claims)} claimed gains "
        "are losses"
    )


def main(tilesim_python: str = sys.executable) -> None:
    rows, _ = read_timings(TIMINGS, None)
    starts = {row.case.platform.name: unfitted(row.case.platform) for row in rows}
    ours_us = held_out_us(rows, list(starts.values()), folds=2)
    report("tiletune, all rows", rows, ours_us)

    # TileSim has only the block kernel, and does not convert operands.
    shared = {n: row for n, row in enumerate(rows) if row.tiling.key in (0, PLAIN) and not row.mhz}
    script, tilings = Path(__file__).with_name("tilesim_times.py"), [row.tiling.fields for row in shared.values()]
    peer = json.loads(subprocess.check_output([tilesim_python, script], input=json.dumps(tilings), text=True))
    theirs_us, start = dict(zip(shared, peer["times_us"])), time.process_time()
    for row in shared.values():
        evaluator(row.case).time_us(row.tiling)
    print(f"CPU for a tiling: {(time.process_time() - start) / len(shared):.3f} s, and TileSim {peer['cpu_s']:.3f} s")
    for key, kind in ((PLAIN, "block kernel"), (0, "block kernel after a conversion")):
        numbers = [n for n, row in shared.items() if row.tiling.key == key]
        for name, times_us in (("tiletune", ours_us), ("TileSim", theirs_us)):
            report(f"{name}, {kind}", [rows[n] for n in numbers], [times_us[n] for n in numbers])


if __name__ == "__main__":
    main(*sys.argv[1:])
