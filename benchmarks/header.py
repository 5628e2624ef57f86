"""What a launch pays in the exported header: an answer from a distilled rule, against a hit on an exact entry.

One header holds a rule for each family, and entries for some of its shapes. Times are CPU time, the best of 15 rounds.
"""

import argparse
import math
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import tiletune
from tiletune.autotune.families.family import Family
from tiletune.tiling.problem import Problem

C220, C310 = "Ascend910B2", "Ascend950PR_9599"
SHAPES = 24  # of each family with an entry, and as many without


class Row(NamedTuple):
    op: str
    shapes: list[list[Any]]
    dtype: str
    platform: str
    arguments: str  # of its lookup function, after the chip; `s` holds the shapes
    attrs: dict[str, Any] | None = None


ROWS = [
    Row("InterleaveRope", [["b=1..4096", 128, 1, 64], *[["b", 1, 1, 64]] * 2], "bfloat16", C220, "s[0], s[1], s[2]"),
    Row(
        "InterleaveRope",
        [["b=1..64", 16, "s=2..8192", 64], *[["b", 1, "s", 64]] * 2],
        "bfloat16",
        C220,
        "s[0], s[1], s[2]",
    ),
    Row(
        "AddRmsNorm",
        [["n=1..4096", 4096], ["n", 4096], [4096]],
        "bfloat16",
        C220,
        '"AddRmsNorm", s[0], s[1], s[2], "bfloat16", 1e-6f',
    ),
    Row("Pow", [["n=1..8192", 1536], []], "float32", C310, 's[0], s[1], "float32"'),
    Row("Transpose", [["n=2..4096", 32, 128]], "bfloat16", C310, "s[0], kHeadsFirst, 2", {"perm": [1, 0, 2]}),
    Row("Transpose", [["m=2..4096", "n=2..4096"]], "float16", C310, "s[0], kSwap, 2", {"perm": [1, 0]}),
    Row("MatrixDiag", [["b=1..8192", 17]], "float32", "Ascend950PR_9579", "s[0], 4"),
]
PROGRAM = """
#include <ctime>
#include "tilings.h"
using namespace tiletune;
using Calls = std::vector<std::vector<Shape>>;
const Shape kHeadsFirst{1, 0, 2}, kSwap{1, 0};
volatile unsigned sink;

template <class Ask>
double Nanoseconds(const Calls& calls, Ask ask) {
    const std::clock_t start = std::clock();
    for (int turn = 0; turn < 1000; ++turn) {
        for (const auto& shapes : calls) sink = ask(shapes)->data.back();
    }
    return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(calls.size());
}

template <class Ask>
void Compare(Calls exact, Calls distilled, Ask ask) {
    for (Calls* calls : {&exact, &distilled}) {  // where the vendor's tiling stays there is no answer to time
        calls->erase(std::remove_if(calls->begin(), calls->end(), [&](auto& s) { return !ask(s); }), calls->end());
    }
    double hit = 1e9, answer = 1e9;
    for (int round = 0; round < 15; ++round) {
        hit = std::min(hit, Nanoseconds(exact, ask));
        answer = std::min(answer, Nanoseconds(distilled, ask));
    }
    std::printf("%zu %f %zu %f\\n", exact.size(), hit, distilled.size(), answer);
}

int main() {
CALLS
}
"""


def members(family: Family, rng: random.Random, count: int) -> list[Problem]:
    found: dict[Problem, None] = {}
    while len(found) < count:
        sizes = {name: math.exp(rng.uniform(math.log(s.low), math.log(s.high))) for name, s in family.sweeps.items()}
        found[family.case_at({name: round(size) for name, size in sizes.items()}).problem] = None
    return rng.sample(list(found), count)


def braced(problems: list[Problem]) -> str:
    shapes = [[list(shape) for shape in problem.shapes] for problem in problems]
    return str(shapes).replace("[]", "Shape()").translate(str.maketrans("[]", "{}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="keep the rules and records here, and use those that it has")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, rng, calls, families = Path(name), random.Random(0), [], []
        db = given.db or folder / "store.db"
        for row in ROWS:
            families.append(family := Family.parse(row._asdict()))
            tiletune.distil(family.to_json(), db, jobs=given.jobs)
            shapes, chip = members(family, rng, 2 * SHAPES), family.case.platform
            tiletune.tune(shapes[:SHAPES], db, verify="addresses", jobs=given.jobs)
            ask = f"[](auto& s) {{ return Lookup{row.op}({{{chip.vector_cores}, {chip.ub_bytes}}}, {row.arguments}); }}"
            calls.append(f"Compare({braced(shapes[:SHAPES])}, {braced(shapes[SHAPES:])}, {ask});")
        tiletune.export(None, db, format="cpp", out=folder / "tilings.h")
        (folder / "main.cpp").write_text(PROGRAM.replace("CALLS", "\n".join(calls)))
        flags = ["-std=c++17", "-O2", "-ftrapv", "-D_GLIBCXX_USE_CXX11_ABI=0"]  # as the vendor builds its hosts
        subprocess.run(["g++", *flags, "main.cpp", "-o", "main"], cwd=folder, check=True)
        lines = subprocess.run([folder / "main"], capture_output=True, text=True, check=True).stdout.splitlines()
    print("| Family | Exact hit, ns (shapes) | Distilled answer, ns (shapes) | Ratio |\n|---|--:|--:|--:|")
    for family, line in zip(families, lines, strict=True):
        hits, hit_ns, answers, answer_ns = map(float, line.split())
        times = f"{hit_ns:.0f} ({hits:.0f}) | {answer_ns:.0f} ({answers:.0f}) | {answer_ns / hit_ns:.2f}"
        name = f"{family.case.problem.op} `{list(family.to_json()['shapes'][0])}`".replace("'", "").replace(", ", ",")
        print(f"| {name} | {times if hits and answers else 'the vendor wins | | '} |")


if __name__ == "__main__":
    main()
