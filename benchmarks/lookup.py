"""Lookups in a store of a million records, against a bare sqlite3 query; and the gain that borrowed tilings keep."""

import argparse
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tiletune
from tiletune.db.interchange import read_records
from tiletune.db.store import Store

C220, C310 = "Ascend910B2", "Ascend950PR_9599"
SWEEPS = {
    "InterleaveRope `[1,16,n,64]`": ("InterleaveRope", [[1, 16, "n=16..520+8", 64], *[[1, 1, "n", 64]] * 2], {}, C220),
    "InterleaveRope `[n,64,1,64]`": ("InterleaveRope", [["n=1..64", 64, 1, 64], *[["n", 1, 1, 64]] * 2], {}, C220),
    "Pow `[n,4096]`, scalar": ("Pow", [["4..256+4", 4096], []], {}, C310),
    "Transpose `[n,32,128]`, 1,0,2": ("Transpose", [["8..512+8", 32, 128]], {"perm": [1, 0, 2]}, C310),
    "Transpose `[n,1000]`, 1,0": ("Transpose", [["50..3200+50", 1000]], {"perm": [1, 0]}, C310),
    "MatrixDiag `[n,17]`": ("MatrixDiag", [["64..4096+64", 17]], {}, C310),
}


def microseconds(action: Callable[[Any], object], arguments: Sequence[Any]) -> float:
    start = time.process_time()
    for argument in arguments:
        action(argument)
    return (time.process_time() - start) / len(arguments) * 1e6


def latency(folder: Path, records: int) -> None:
    def problem(size: int) -> dict[str, Any]:
        return {"op": "Pow", "shapes": [[size], []], "dtype": "float32", "platform": C310}

    db, sizes = str(folder / "large.db"), range(300_000, 300_000 + records)
    tiletune.tune(problem(sizes[0]), db)
    with Store(db) as store:  # copies of one real record, under other keys: only their number matters here
        (record,) = read_records(store.location)
        store.merge(replace(record, key=record.key._replace(sizes=(size,))) for size in sizes)
    bare = sqlite3.connect(folder / "bare.db")
    bare.execute("CREATE TABLE t (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID")
    with bare:
        bare.executemany("INSERT INTO t VALUES (?, ?)", ((f"Pow float32 {size}", record.data) for size in sizes))
    rounds, rng = [], random.Random(0)
    for _ in range(9):
        chosen = rng.sample(sizes, 1000)
        keys, problems = [(f"Pow float32 {size}",) for size in chosen], [problem(size) for size in chosen]
        query = microseconds(lambda key: bare.execute("SELECT value FROM t WHERE key = ?", key).fetchone(), keys)
        first, again = (microseconds(lambda asked: tiletune.lookup(asked, db), problems) for _ in range(2))
        assert tiletune.lookup(problems[0], db).source == "tuned"
        rounds.append((query, first / query, again / query))
    query, first, again = map(statistics.median, zip(*rounds))
    print(
        f"{records:,} records. A bare query takes {query:.1f} us; "
        f"a first lookup {first:.1f}x that, a repeated one {again:.2f}x.\n"
    )


def borrowing(folder: Path) -> None:
    print(
        "| Sweep of 64 shapes, one in eight tuned | Speed-up if all are tuned | Gain kept by the other 56 |\n"
        "| --- | --- | --- |"
    )
    for number, (name, (op, shapes, attrs, chip)) in enumerate(SWEEPS.items()):
        sweep = {"op": op, "shapes": shapes, "dtype": "float16", "attrs": attrs, "platform": chip}
        every = tiletune.compare([sweep], folder / f"all{number}.db")
        results, db = sorted(every.results, key=lambda result: result.problem.shapes), folder / f"some{number}.db"
        tiletune.tune([result.problem for result in results[4::8]], db)
        others = [result for place, result in enumerate(results) if place % 8 != 4]
        borrowed = sum(tiletune.simulate(r.problem, tiletune.lookup(r.problem, db).tiling).time_us for r in others)
        rule, tuned = sum(r.rule_time_us for r in others), sum(r.time_us for r in others)
        kept = f"{(rule - borrowed) / (rule - tuned):.1%}" if tuned < rule else "nothing to keep"
        print(f"| {name} | {every.geometric_mean:.2f}x | {kept} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        latency(Path(scratch), parser.parse_args().records)
        borrowing(Path(scratch))
