"""What it costs to tune and run an operator from its source, beside a port of the same kernel and beside NumPy.

Each FOLDER holds the source of an operator that tiletune also has a port of. With --workload, the two are compared on
each of its rows: their baselines' bytes, and their simulated times.
"""

import argparse
import json
import statistics
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import tiletune
from tiletune.tiling.source.folder import read_folder

HERE = Path(__file__).resolve().parent
NORM, DECLARED_NORM = HERE / "row_norm", HERE.parent / "examples/rms_norm.toml"
WIDTH, REPEATS = 7168, 3
SHAPES: dict[str, Callable[[int], list[list[int]]]] = {
    "RowNorm": lambda tokens: [[tokens, WIDTH], [WIDTH]],
    "RmsNorm": lambda tokens: [[tokens, WIDTH], [WIDTH]],
    "AddRmsNorm": lambda tokens: [[tokens, WIDTH], [tokens, WIDTH], [WIDTH]],
    "SwiGlu": lambda tokens: [[tokens, 8192]],
    "InterleaveRope": lambda tokens: [[tokens, 32, 1, 64], [tokens, 1, 1, 64], [tokens, 1, 1, 64]],
}


def family() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    """Of this process and of all that it starts."""

    def so_far() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in family())

    before = so_far()
    work(*arguments)
    return so_far() - before


def peak_bytes(work: Callable[[], object]) -> int:
    """Of all processes together, with shared pages counted once. It is sampled."""
    worker, peak = threading.Thread(target=work), 0
    worker.start()
    while worker.is_alive():
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(process.memory_full_info().pss for process in family()))
        worker.join(0.01)
    return peak


def problem(op: str | Path, name: str, tokens: int) -> dict[str, Any]:
    return {"op": str(op), "shapes": SHAPES[name](tokens), "dtype": "float16", "platform": "Ascend910B2"}


def tune(row: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tiletune.tune(row, Path(folder, "store.db"))


def tuning(source: Path, port: str | Path) -> None:
    """Each repeat has a few tokens more, so that nothing is remembered from the last."""
    name = read_folder(source).type
    for op in (source, port):
        tune(problem(op, name, 12))  # compiles
    for tokens in (16, 4096):
        ours, theirs = (
            statistics.median(cpu_seconds(tune, problem(op, name, tokens + more)) for more in range(REPEATS))
            for op in (source, port)
        )
        print(f"tune {name}, {tokens} tokens: {ours:.2f} s from source, {theirs:.2f} s as a port: {ours / theirs:.1f}x")


def running() -> None:
    rng = np.random.default_rng(0)
    x, gamma = (rng.standard_normal(shape, np.float32).astype(np.float16) for shape in SHAPES["RowNorm"](4096))

    def reference() -> Any:
        wide = x.astype(np.float32)
        return (wide / np.sqrt((wide * wide).mean(-1, keepdims=True) + 1e-6) * gamma).astype(np.float16)

    def run() -> Any:
        return tiletune.run(problem(NORM, "RowNorm", 4096), [x, gamma])[0]

    run()  # compiles
    peak, tensors = peak_bytes(run) / 2**20, 2 * x.nbytes / 2**20
    np.testing.assert_allclose(run()[::64], reference()[::64], rtol=2e-3, atol=1e-6)
    ours, theirs = np.median([[cpu_seconds(work) for work in (run, reference)] for _ in range(2 * REPEATS)], axis=0)
    print(f"run RowNorm, 4096 x {WIDTH}: {ours:.2f} s, NumPy {theirs:.2f} s: {ours / theirs:.1f}x")
    print(f"  peak memory {peak:.0f} MiB, for tensors of {tensors:.0f} MiB")


def agreement(folders: list[Path], workloads: list[Path]) -> None:
    sources = {read_folder(folder).type: str(folder) for folder in folders}
    rows = [json.loads(line) for file in workloads for line in file.read_text().splitlines()]
    rows = [row for row in rows if row["op"] in sources and "Ascend910" in row["platform"]]
    same, errors = 0, []
    for row in rows:
        attrs = dict(row.get("attrs", {}))
        dtypes = {key.removesuffix("_dtype"): attrs.pop(key) for key in list(attrs) if key.endswith("_dtype")}
        port = tiletune.simulate(row)
        ours = tiletune.simulate(row | {"op": sources[row["op"]], "attrs": attrs | {"input_dtypes": dtypes}})
        same += len({(each.tiling.key, each.tiling.block_dim, each.tiling.data) for each in (port, ours)}) == 1
        errors.append(100 * abs(ours.time_us / port.time_us - 1))
    median, high, most = np.percentile(errors, [50, 90, 100])
    print(f"{', '.join(sources)}: the same tiling on {same} of {len(rows)} rows")
    print(f"  simulated times differ by {median:.1f}% at the median, {high:.2f}% at the 90th, {most:.1f}% at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--workload", action="append", type=Path, help="a file of JSON lines; may be repeated")
    options = parser.parse_args()
    if not options.folders:
        running()
        tuning(NORM, DECLARED_NORM)
    elif options.workload:
        agreement(options.folders, options.workload)
    else:
        for folder in options.folders:
            tuning(folder, read_folder(folder).type)
