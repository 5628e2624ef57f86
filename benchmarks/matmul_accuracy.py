"""MatMulV3's simulated times against a 910B3's: with the shipped constants, cross-validated, and before any fit."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tiletune.autotune.device.calibration.agreement import TIE, agreement, loss_of_pick
from tiletune.autotune.device.calibration.device_fit import held_out_us
from tiletune.autotune.device.calibration.timings import Timing, read_timings
from tiletune.tiling.platform import Platform, architecture

TIMINGS = Path(__file__).parent / "timings/matmul.jsonl"
LOSS = 0.98  # a measured speed-up under this is a loss; repeats on the device agree to 1.6%


def unfitted(chip: Platform) -> Platform:
    """With the cube's documented constants. The others come from vector kernels, and have seen none of these rows."""
    constants = architecture(chip.arch).constants
    return chip.with_timing({name: each.value for name, each in constants.items() if each.group == "cube"})


def figures(rows: Sequence[Timing], times_us: Sequence[float]) -> list[str]:
    found, groups = agreement(rows, times_us), defaultdict(list)
    for row, time_us in zip(rows, times_us):
        groups[row.group].append((time_us, row.measured_us, row.tiling == row.case.rule))
    sweeps = [group for group in groups.values() if len(group) > 1]
    losses = [loss_of_pick([(our_us, real_us) for our_us, real_us, _ in group]) for group in sweeps]
    claims = []  # the measured speed-ups of the tilings that we call faster than the vendor's
    for group in sweeps:
        if rule := next((each for each in group if each[2]), None):
            claims += [rule[1] / real_us for our_us, real_us, _ in group if our_us * TIE < rule[0]]
    swept, in_model = found.errors["MatMulV3, back to back"], found.errors["MatMulV3, in model"]
    return [
        f"{swept.median:.1%} / {swept.p90:.1%} of {swept.rows}",
        f"{found.pairs_ordered} of {found.pairs}",
        f"{statistics.mean(losses):.1%} / {max(losses):.1%} of {len(losses)}",
        f"{sum(gain < LOSS for gain in claims)} of {len(claims)}",
        f"{in_model.median:.1%} / {in_model.p90:.1%} of {in_model.rows}",
    ]


def main() -> None:
    rows, _ = read_timings(TIMINGS, None)
    starts = {row.case.platform.name: unfitted(row.case.platform) for row in rows}
    columns = {
        "Shipped": [row.simulated_us(row.case.platform) for row in rows],
        "Cross-validated": held_out_us(rows, list(starts.values())),
        "Before the fit": [row.simulated_us(starts[row.case.platform.name]) for row in rows],
    }
    titles = [
        "Error on the sweeps: median / 90th percentile",
        "Pairs of tilings in the device's order",
        "Loss of our pick: mean / worst",
        "Claimed gains that are losses",
        "Error inside a model: median / 90th percentile",
    ]
    print(f"| | {' | '.join(columns)} |\n|" + "---|" * (len(columns) + 1))
    for cells in zip(titles, *(figures(rows, times_us) for times_us in columns.values())):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
