"""How a job scales from one worker to two, whether their results agree, and its memory over a long run.

    python benchmarks/jobs.py [--problems 1000] [--long 10000] [--long-jobs 2]

Each job runs in a fresh process on a new store, and its wall time includes every import and the workers' start. The
problems are distinct, seeded, and spread over the vendor's operators. Needs two cores that are idle.
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from tiletune.autotune.jobs import Progress, run_job
from tiletune.autotune.options import Options
from tiletune.autotune.records import key_of
from tiletune.autotune.results import Result
from tiletune.db.record import Key
from tiletune.tiling.case import Case, resolve_on
from tiletune.tiling.chips import chip_names, find_platform
from tiletune.tiling.ops import built_in

LOG2_ELEMENTS = (14, 22)
SAMPLES = 10


class Memory(NamedTuple):
    done: int
    client_mib: float
    workers_mib: float


class JobCost(NamedTuple):
    wall_s: float
    client_cpu_s: float
    times_us: list[float | None]  # None for a failure
    memory: list[Memory]


def draw(count: int) -> list[Case]:
    rng, operators = random.Random(0), [operator for operator in built_in() if operator.author == "vendor"]
    cases: dict[Key, Case] = {}
    while len(cases) < count:
        operator = operators[len(cases) % len(operators)]
        platform = find_platform(chip_names(operator.archs[0])[0])
        case = resolve_on(operator, platform, operator.example(rng, round(2 ** rng.uniform(*LOG2_ELEMENTS))))
        cases.setdefault(key_of(case), case)
    return list(cases.values())


def resident_mib() -> tuple[float, float]:
    """Of this process, and of its children together."""
    own = psutil.Process()
    return own.memory_info().rss / 2**20, sum(child.memory_info().rss for child in own.children()) / 2**20


def job(count: int, jobs: int) -> JobCost:
    cases, memory = draw(count), []

    def sample(progress: Progress) -> None:
        if progress.done and progress.done % max(1, count // SAMPLES) == 0:
            memory.append(Memory(progress.done, *resident_mib()))

    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        outcomes = run_job(cases, Options(), Path(folder, "store.db"), jobs=jobs, progress=sample)
        times_us = [outcome.time_us if isinstance(outcome, Result) else None for outcome in outcomes]
        return JobCost(time.perf_counter() - wall, time.process_time() - cpu, times_us, memory)


def fresh_job(count: int, jobs: int) -> JobCost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, count, jobs).result()


def describe(run: JobCost, jobs: int) -> None:
    print(
        f"{len(run.times_us):,} problems, --jobs {jobs}: {run.wall_s:.1f} s, "
        f"{run.client_cpu_s:.1f} s of CPU in the client, {run.times_us.count(None)} failed",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=1000, help="for the ratio; 0 skips it")
    parser.add_argument("--long", type=int, default=10_000, help="problems for the memory run; 0 skips it")
    parser.add_argument("--long-jobs", type=int, default=2, help="workers for the memory run")
    arguments = parser.parse_args()
    fresh_job(10, 1)  # fills numba's cache
    if arguments.problems:
        describe(one := fresh_job(arguments.problems, 1), 1)
        describe(two := fresh_job(arguments.problems, 2), 2)
        worst = max(max(a / b, b / a) - 1 for a, b in zip(one.times_us, two.times_us) if a and b)
        print(f"two against one: {one.wall_s / two.wall_s:.2f}x; worst disagreement in simulated time: {worst:.2%}")
    if arguments.long:
        describe(run := fresh_job(arguments.long, arguments.long_jobs), arguments.long_jobs)
        print(f"{'done':>8} {'client MiB':>11} {'workers MiB':>12}")
        for memory in run.memory:
            print(f"{memory.done:>8,} {memory.client_mib:>11.0f} {memory.workers_mib:>12.0f}")


if __name__ == "__main__":
    main()
