"""Distilling a family with two variables, against tuning 500 of its shapes: `python benchmarks/distil.py`.

Both run with default options in this process, and are timed in CPU seconds. The target is a ratio of at most 1.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import tiletune
from tiletune.autotune.distil import shapes
from tiletune.autotune.families.family import Family

SHAPES = 500
TABLE = ["b", 1, "s", 64]
FAMILIES = [
    {
        "op": "InterleaveRope",
        "shapes": [["b=1..64", 16, "s=2..8192", 64], TABLE, TABLE],
        "dtype": "bfloat16",
        "platform": "Ascend910B2",
    },
    {
        "op": "Transpose",
        "shapes": [["m=2..4096", "n=2..4096"]],
        "attrs": {"perm": [1, 0]},
        "dtype": "float16",
        "platform": "Ascend950PR_9599",
    },
]


def members(family: Family, count: int) -> list[tiletune.Problem]:
    """Different shapes, spread evenly on a log scale."""
    points = list(dict.fromkeys(shapes.typical(family, random.Random(1), 2 * count)))[:count]
    return [family.case_at(shapes.values_at(family, point)).problem for point in points]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verify", choices=["addresses"], help="leave the replay on data out of both")
    verify = parser.parse_args().verify
    for row in FAMILIES:
        family = Family.parse(row)
        warming, *problems = members(family, SHAPES + 1)
        with tempfile.TemporaryDirectory() as folder:
            tiletune.tune(warming, Path(folder, "warm.db"))
            started = time.process_time()
            found = tiletune.distil(row, Path(folder, "rule.db"), jobs=1, verify=verify).findings
            between = time.process_time()
            tiletune.tune(problems, Path(folder, "shapes.db"), jobs=1, verify=verify)
            distil_s, tune_s = between - started, time.process_time() - between
        print(f"{row['op']} {family.describe()}")
        print(f"  distil {distil_s:.1f} s, tuning {len(problems)} shapes {tune_s:.1f} s: ratio {distil_s / tune_s:.2f}")
        kept = found.gain_kept or 0
        print(f"  {kept:.0%} of {found.tuned_speedup:.2f}x kept, worst {found.worst:+.1%}; {found.checked}")


if __name__ == "__main__":
    main()
