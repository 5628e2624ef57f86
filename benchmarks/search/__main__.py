"""tiletune against the tuners that one would pick instead: `python benchmarks/search`. Needs the benchmark extra."""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy loads

from figures import plot, tables
from spaces import large, small
from tuners import PEERS, PEERS_THAT_NEED_EVERY_POINT, tiletune

SIZES = {"small": small, "large": large}
LARGE_SEEDS = 20  # on a large space, each of tiletune's runs is judged against the best of them and of the peers'


def run_problem(seeds: int, peer_seeds: int, problem: tuple[int, str]) -> dict[str, Any]:
    number, size = problem
    solved = SIZES[size](number)
    tiletune(solved, 0)  # loads the compiled code, which no tuner should pay for
    peers = PEERS | (PEERS_THAT_NEED_EVERY_POINT if solved.legal else {})
    traces = {"tiletune": [tiletune(solved, seed) for seed in range(seeds if solved.legal else LARGE_SEEDS)]}
    solved.best_us = min(solved.best_us, *(trace[-1][2] for trace in traces["tiletune"]))
    traces |= {name: [peer(solved, seed) for seed in range(peer_seeds)] for name, peer in peers.items() if peer_seeds}
    solved.best_us = min(solved.best_us, *(trace[-1][2] for runs in traces.values() for trace in runs))
    return {
        "number": number,
        "size": size,
        "problem": f"{solved.case.operator.name} {solved.case.problem.describe()} on {solved.case.platform.name}",
        "tilings": solved.distinct and len(solved.distinct),
        "best_us": solved.best_us,
        "traces": traces,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=100, help="problems whose every tiling is simulated")
    parser.add_argument("--large", type=int, default=100, help="problems with too many tilings for that")
    parser.add_argument("--first", type=int, default=3000, help="the search was developed on lower numbers")
    parser.add_argument("--seeds", type=int, default=3, help="tiletune's, on a small space")
    parser.add_argument("--peer-seeds", type=int, default=3, help="0 leaves the peers out")
    parser.add_argument("--jobs", type=int, help="worker processes")
    parser.add_argument("--plot", type=Path, help="an image file to write")
    parser.add_argument("--runs", type=Path, help="a JSON Lines file that keeps every run; it is resumed if it exists")
    args = parser.parse_args()
    wanted = sorted((args.first + place, size) for size in SIZES for place in range(getattr(args, size)))
    kept = map(json.loads, args.runs.read_text().splitlines()) if args.runs and args.runs.exists() else ()
    done = {(row["number"], row["size"]): row for row in kept}
    with ProcessPoolExecutor(args.jobs) as workers, Path(args.runs or os.devnull).open("a") as file:
        missing = [problem for problem in wanted if problem not in done]
        for problem, row in zip(missing, workers.map(partial(run_problem, args.seeds, args.peer_seeds), missing)):
            done[problem] = row
            print(json.dumps(row), file=file, flush=True)
    groups = {size: [done[each] for each in wanted if each[1] == size] for size in SIZES if getattr(args, size)}
    for size, rows in groups.items():
        print(f"## {size.capitalize()} spaces\n\n{tables(rows)}")
    if args.plot:
        plot(groups, args.plot)


if __name__ == "__main__":
    main()
