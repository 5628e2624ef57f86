"""How long simulating, scoring and tuning take, as ratios to a NumPy copy and to a TPE trial in the same run."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import optuna

import tiletune
from tiletune.autotune.options import Options
from tiletune.autotune.search.parameters import Parameters
from tiletune.autotune.search.space import Space
from tiletune.autotune.search.tune import tune_case
from tiletune.costmodel.library import model_for
from tiletune.tiling.case import Case, resolve

C220, C310 = "Ascend910B2", "Ascend950PR_9599"
TIMEOUT, BATCH = 1.0, 500


def problems(scale: float) -> dict[str, dict[str, Any]]:
    """Each has an output of 256 MiB times `scale`."""

    def n(size: int) -> int:
        return max(1, round(size * scale))

    def rope(batch: int, heads: int, length: int) -> tuple[Any, ...]:
        return "InterleaveRope", [[batch, heads, length, 64], *[[batch, 1, length, 64]] * 2], "bfloat16", {}, C220

    rows = {
        "InterleaveRope, prefill": rope(1, 128, n(16384)),
        "InterleaveRope, tokens on B": rope(n(32768), 64, 1),
        "InterleaveRope, one head": rope(n(2**21), 1, 1),
        "RmsNorm": ("RmsNorm", [[n(32768), 4096], [4096]], "bfloat16", {}, C220),
        "RmsNorm, heads": ("RmsNorm", [[n(2**20), 128], [128]], "bfloat16", {}, C220),
        "AddRmsNorm": ("AddRmsNorm", [*[[n(16384), 4096]] * 2, [4096]], "bfloat16", {}, C220),
        "SwiGlu": ("SwiGlu", [[n(16384), 16384]], "bfloat16", {}, C220),
        "Pow, scalar": ("Pow", [[n(16384), 4096], []], "float32", {}, C310),
        "Pow, broadcast": ("Pow", [[n(32768), 4096], [4096]], "float16", {}, C310),
        "Transpose, heads": ("Transpose", [[n(8), 32, 4096, 128]], "float16", {"perm": [0, 2, 1, 3]}, C310),
        "Transpose, matrix": ("Transpose", [[n(8192), 8192]], "int32", {"perm": [1, 0]}, C310),
        "MatrixDiag": ("MatrixDiag", [[n(1024), 256]], "float32", {}, C310),
        "SimThreadExponential": ("SimThreadExponential", [[n(512), 131072]], "float32", {}, C220),
    }
    return {name: dict(zip(("op", "shapes", "dtype", "attrs", "platform"), row)) for name, row in rows.items()}


def case_of(problem: dict[str, Any]) -> Case:
    return resolve(tiletune.Problem.parse(problem))


def seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """Of this process's CPU time."""

    def once() -> float:
        start = time.process_time()
        action()
        return time.process_time() - start

    return statistics.median(once() for _ in range(repeats))


def tune_seconds(problem: dict[str, Any], repeats: int = 3, **options: Any) -> float:
    return seconds(lambda: tune_case(case_of(problem), Options(**options)), repeats)


def large(name: str) -> tuple[float, float, float]:
    """In a process of its own: the seconds and peak MiB to tune ten times the size, then with a timeout."""
    tune_seconds(problems(0.01)[name], 1, timeout=60)
    spent = tune_seconds(problems(10)[name], 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return spent, peak, tune_seconds(problems(10)[name], 1, timeout=TIMEOUT)


def candidates_per_trial(case: Case) -> float:
    space, model, rng = Space(case, Options()), model_for(case.platform), np.random.default_rng(0)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, parameters = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0)), Parameters(space)

    def trial() -> None:
        asked = study.ask()
        study.tell(asked, float(hash(parameters.suggest(asked)) % 1000))

    trial_seconds = seconds(trial, 100)
    draws = [(each, each.draw(rng, BATCH)) for each in space.lattices]  # a small space repeats to fill a batch
    batches = [(s.layout.template, s.knobs(points[:, np.arange(BATCH) % points.shape[1]])) for s, points in draws]
    spent = seconds(lambda: [model.score(case, template, knobs) for template, knobs in batches])
    return trial_seconds / spent * BATCH * len(batches)


def cold_compile_seconds() -> float:
    """Tune one problem of every operator with an empty numba cache, less the same with a warm one."""
    script = f"import tiletune; tiletune.tune({list(problems(0.02).values())}, force=True, jobs=1)"
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"NUMBA_CACHE_DIR": folder, "TILETUNE_DB": f"{folder}/store.db"}
        spent = []
        for _ in range(2):
            before = os.times().children_user
            subprocess.run([sys.executable, "-c", script], env=env, check=True)
            spent.append(os.times().children_user - before)
    return spent[0] - spent[1]


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as alone:
        larger = dict(zip(problems(1), alone.map(large, problems(1))))
    data = np.ones(2**28, np.uint8)
    copy = seconds(data.copy, 7)
    print(f"One NumPy copy of 256 MiB takes {copy * 1000:.0f} ms.\n")
    print("| Problem | Simulate 256 MiB, copies | Tune it, copies | Tune 2.5 GiB, times that | Its peak MiB ", end="")
    print(f"| With `--timeout {TIMEOUT}`, s | Candidates scored per TPE trial |\n|" + " --- |" * 7)
    for name, problem in problems(1).items():
        tune_seconds(problem, 1)
        simulating, tuning = seconds(lambda: tiletune.simulate(problem)), tune_seconds(problem)  # noqa: B023
        spent, peak, hurried = larger[name]
        print(
            f"| {name} | {simulating / copy:.2f} | {tuning / copy:.1f} | {spent / tuning:.1f} | {peak:.0f} "
            f"| {hurried:.2f} | {candidates_per_trial(case_of(problem)):.0f} |"
        )
    many = tune_seconds(problems(8e6 / 2**21)["InterleaveRope, one head"])
    print(f"\nA one-head rope of 8 million batches is tuned in {many / copy:.1f} copies.")
    print(f"A cold numba compile of everything takes {cold_compile_seconds():.0f} s.")


if __name__ == "__main__":
    main()
