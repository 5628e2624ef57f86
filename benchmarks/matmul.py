"""What tuning MatMulV3 costs beside NumPy's own product, and how close a search comes to the best that is known."""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
from speed import case_of, seconds, tune_seconds

import tiletune
from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.options import Options
from tiletune.autotune.search.candidates import Candidates, Effort
from tiletune.autotune.search.space import Space
from tiletune.autotune.search.tune import tune_case
from tiletune.tiling.case import Case, resolve

SIDE = 4096
NEAR = 0.01
LONG, LONG_SIMULATIONS = Effort(drawn=3600, varied=3000, rounds=12, patience=4), 24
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


def long_search_us(case: Case) -> float:
    """Ten times the usual candidates. The simulations thin out down their ranking, in case the cost model is wrong."""
    candidates = Candidates(Space(case, Options()), evaluator(case).model)
    candidates.explore(LONG, np.random.default_rng(2**16))
    ranked = candidates.ranked()[:500]
    places = np.unique(np.geomspace(1, len(ranked), LONG_SIMULATIONS).astype(int)) - 1 if ranked else []
    return min(map(evaluator(case).time_us, {case.rule, *(candidates.tiling(ranked[place]) for place in places)}))


def print_spread(workload: Path, seeds: int) -> None:
    """With no margin, so that near ties count too."""
    cases, start = [resolve(problem) for problem in tiletune.problems(workload)], time.process_time()
    found = np.array([[tune_case(case, Options(seed=n, min_gain=0)).time_us for n in range(seeds)] for case in cases])
    print(f"A run takes {(time.process_time() - start) / found.size:.2f} s of CPU time.")
    behind = found / np.minimum(found.min(axis=1), [*map(long_search_us, cases)])[:, None] - 1
    print(f"{(behind <= NEAR).sum()} of {behind.size} runs are within {NEAR:.0%} of the best of all and a long search.")
    for case, own in zip(cases, behind):
        if own.max() > NEAR:
            print(f"  {(own > NEAR).sum()} of the seeds miss, by up to {own.max():.1%}: {case.problem.name}")
    gains = [tune_case(case, Options()).speedup for case in cases]
    print(
        f"By default {sum(gain > 1 for gain in gains)} of {len(cases)} problems gain: at most {max(gains):.2f}x, and "
        f"{statistics.geometric_mean(gains):.3f}x at the geometric mean of all, simulated."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", type=Path, default=WORKLOAD)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print_cost()
    print_spread(arguments.workload, arguments.seeds)


if __name__ == "__main__":
    main()
