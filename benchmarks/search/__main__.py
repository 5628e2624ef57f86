"""tiletune against the tuners that one would pick instead: `python benchmarks/search`. Needs the benchmark extra."""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads

from figures import plot, tables
from spaces import solve
from tuners import TUNERS, Trace


def run_problem(names: list[str], seeds: int, number: int) -> tuple[str, int, dict[str, list[Trace]]]:
    space = solve(number)
    TUNERS["tiletune"](space, 0)  # loads the compiled code, which no tuner should pay for
    traces = {name: [TUNERS[name](space, seed) for seed in range(seeds)] for name in names}
    return f"{space.case.operator.name} {space.case.problem.describe()}", len(space.distinct), traces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=100)
    parser.add_argument("--first", type=int, default=1000, help="the search was developed on problems 0 to 199")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--plot", type=Path, help="an image file to write")
    parser.add_argument("--traces", type=Path, help="a JSON file to write every run to")
    args = parser.parse_args()
    names = ["tiletune"] if args.no_peers else list(TUNERS)
    with ProcessPoolExecutor() as workers:
        done = list(workers.map(partial(run_problem, names, args.seeds), range(args.first, args.first + args.problems)))
    if args.traces:
        args.traces.write_text(json.dumps(done))
    runs = {name: [trace for _, _, traces in done for trace in traces[name]] for name in names}
    sizes = sorted(size for _, size, _ in done)
    print(
        f"{len(done)} problems x {args.seeds} seeds; "
        f"{sizes[0]} to {sizes[-1]} tilings, median {sizes[len(sizes) // 2]}\n"
    )
    print(tables(runs))
    for problem, _, traces in done:
        if (worst := max(trace[-1][2] for trace in traces["tiletune"])) > 0.01:
            print(f"tiletune missed by {worst:.1%}: {problem}")
    if args.plot:
        plot(runs, args.plot)


if __name__ == "__main__":
    main()
