"""Plot simulated against measured times for the public device timings. Needs the benchmark extra."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from tiletune.autotune.calibration.agreement import family
from tiletune.autotune.calibration.timings import read_timings

TIMINGS = Path(__file__).with_name("timings")
CHIPS = {"c220": "910B and 910_93", "c310": "950"}


def main(image: str) -> None:
    series: dict[str, list[tuple[float, float]]] = {}
    for row in read_timings(TIMINGS, None)[0]:
        simulated = row.schedule.run(row.case.platform, row.dirty_l2).time_us
        series.setdefault(f"{family(row)}, {CHIPS[row.case.platform.arch]}", []).append((row.measured_us, simulated))
    figure = Figure(figsize=(7, 7.5), layout="constrained")
    times, errors = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    times.axline((10, 10), (100, 100), color="grey", lw=0.8)
    errors.axhline(0, color="grey", lw=0.8)
    for (name, points), marker in zip(series.items(), "os^"):
        times.scatter(*zip(*points), s=16, marker=marker, alpha=0.7, label=f"{name} ({len(points)} rows)")
        errors.scatter(
            *zip(*((real, 100 * (ours / real - 1)) for real, ours in points)), s=16, marker=marker, alpha=0.7
        )
    times.set(
        xscale="log",
        yscale="log",
        ylabel="simulated, µs",
        title="The shipped constants, on the rows that they were fitted to",
    )
    errors.set(xlabel="measured on a device, µs", ylabel="error, %")
    times.legend(frameon=False)
    figure.savefig(image, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
