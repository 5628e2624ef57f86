"""What tuning MatMulV3 costs beside NumPy's own product, and how close a search comes to the best of many seeds."""

import argparse
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from speed import case_of, seconds, tune_seconds

import tiletune
from tiletune.autotune.options import DEFAULT_MIN_GAIN, Options
from tiletune.autotune.search.tune import tune_case
from tiletune.tiling.case import Case, resolve

SIDE = 4096
NEAR = 0.01
WORKLOAD = Path(__file__).with_name("matmul_workload.jsonl")


def cubed(chip: str, transpose_x2: bool) -> dict[str, Any]:
    shapes, attrs = [[SIDE, SIDE]] * 2, {"transpose_x2": transpose_x2}
    return {"op": "MatMulV3", "shapes": shapes, "dtype": "float16", "attrs": attrs, "platform": chip}


def print_cost() -> None:
    x1, x2 = np.random.default_rng(0).random((2, SIDE, SIDE), np.float32)
    product = seconds(lambda: x1 @ x2)
    print(f"NumPy takes {product:.2f} s of CPU time for a {SIDE}-cubed product in float32. Tuning one takes:")
    tune_case(case_of(cubed("Ascend910B2", False)), Options())  # loads the compiled code
    for chip in ("Ascend910B2", "Ascend910B3", "Ascend910B4"):
        plain, linear = (tune_seconds(cubed(chip, transposed)) / product for transposed in (False, True))
        print(f"  {chip}: {plain:.2f} of that as NN, {linear:.2f} as NT")


def speedup(case: Case, seed: int, min_gain: float) -> float:
    return tune_case(case, Options(seed=seed, min_gain=min_gain)).speedup


def print_spread(seeds: int, min_gain: float) -> None:
    cases = [resolve(problem) for problem in tiletune.problems(WORKLOAD)]
    found = np.array([[speedup(case, seed, min_gain) for seed in range(seeds)] for case in cases])
    behind, default = found.max(axis=1, keepdims=True) / found - 1, found[:, 0]
    print(
        f"The default seed is within {NEAR:.0%} of the best of {seeds} on {(behind[:, 0] <= NEAR).sum()} of "
        f"{len(cases)} problems, and at worst {behind[:, 0].max():.1%} behind. "
        f"Of all runs, {(behind <= NEAR).mean():.1%} are within {NEAR:.0%}.\n"
        f"It gains on {(default > 1).sum()} problems: at most {default.max():.2f}x, and "
        f"{statistics.geometric_mean(default):.3f}x at the geometric mean of all, simulated."
    )
    for case, own in zip(cases, behind):
        if own.max() > NEAR:
            print(f"  {(own > NEAR).sum()} of the seeds miss, by up to {own.max():.1%}: {case.problem.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--min-gain", type=float, default=DEFAULT_MIN_GAIN, help="with 0, near ties count too")
    arguments = parser.parse_args()
    print_cost()
    print_spread(arguments.seeds, arguments.min_gain)


if __name__ == "__main__":
    main()
