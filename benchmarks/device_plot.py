"""Plot simulated against measured times for the public device timings. Needs the benchmark extra."""

import sys
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from tiletune.autotune.device.calibration.timings import Timing, read_timings
from tiletune.tiling.problem import CONTEXTS

TIMINGS = Path(__file__).with_name("timings")
KERNELS = ("elementwise", "RmsNorm", "SwiGlu", "InterleaveRope", "Transpose", "MatMulV3")
MARKERS = "os^Dv+"


def kernel_of(row: Timing) -> str:
    """AddRmsNorm goes with RmsNorm."""
    return next((name for name in KERNELS if row.case.operator.name.endswith(name)), "elementwise")


def main(image: str) -> None:
    series = defaultdict[tuple[str, str], list[tuple[float, float]]](list)
    for row in read_timings(TIMINGS, None)[0]:
        series[row.case.problem.context, kernel_of(row)].append((row.measured_us, row.simulated_us(row.case.platform)))
    figure = Figure(figsize=(10, 6), layout="constrained")
    columns = figure.subplots(2, len(CONTEXTS), sharex=True, sharey="row", height_ratios=(3, 2)).T
    legend = {}
    for context, (times, errors) in zip(CONTEXTS, columns):
        times.axline((10, 10), (100, 100), color="grey", lw=0.8)
        errors.axhline(0, color="grey", lw=0.8)
        for number, kernel in enumerate(KERNELS):
            if points := series[context, kernel]:
                style = {"s": 14, "alpha": 0.7, "marker": MARKERS[number], "color": f"C{number}"}
                legend[kernel] = times.scatter(*zip(*points), **style)
                errors.scatter(*zip(*((real, 100 * (ours / real - 1)) for real, ours in points)), **style)
        times.set(xscale="log", yscale="log", title=context)
        errors.set(xlabel="measured on a device, µs")
    columns[0][0].set(ylabel="simulated, µs")
    columns[0][1].set(ylabel="error, %")
    figure.suptitle("The shipped constants, on the rows that they were fitted to")
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=len(legend), frameon=False)
    figure.savefig(image, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1])
