"""Traced C++ against the Python function that it came from, on random programs of awkward arithmetic."""

import math
import operator
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tiletune.autotune.deploy.header import symbolic as package
from tiletune.autotune.deploy.header.symbolic.explore import sample, trace
from tiletune.autotune.deploy.header.symbolic.symbols import Untraceable
from tiletune.tiling.splits import cdiv, cut, down, maximum, minimum, up, where

MOST = 2**63 - 1
RANGES = [(1, 40), (0, 9), (-20, 20), (-9, -1), (0, 1), (1, 8192), (-MOST, MOST), (1, 2**40)]
STEPS = [
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.and_, operator.or_),
    *(operator.lt, operator.le, operator.eq, operator.ne, cdiv, up, down, minimum, maximum),
    lambda a, b: cut(a, b).last,
    lambda a, b: a - a // b * b,
    lambda a, b: where(a, b, a + 1),
    lambda a, b: where(a > b, a // b, b - a),
    lambda a, b: a * 3 if a < b else -b,
    lambda a, b: a + 1 if a == b else b,
    lambda a, b: (a > 2) & (b <= 5) | (a == b),
    lambda a, b: 7 if (a >= 0) & (b < 4) else abs(a),
    lambda a, b: max(a, b, 3) >> 1,
]


def program(rng):
    """Bounds for three variables, and a function of them that returns all that it computes."""
    steps = [
        (rng.choice(STEPS), rng.randrange(3 + done), rng.choice([rng.randrange(3 + done)] * 2 + [None]), constant)
        for done, constant in enumerate(rng.choices([1, 2, 3, 4, 32, -1, -6, 2**31], k=6))
    ]

    def function(*values):
        values = list(values)
        for step, a, b, constant in steps:
            values.append(step(values[a], constant if b is None else values[b]))
        return values[3:]

    return rng.choices(RANGES, [4, 4, 4, 1, 1, 2, 1, 1], k=3), function


def point(rng, ranges):
    return [
        rng.choice([low, high, rng.randint(low, high), min(high, max(low, rng.randint(-4, 6)))]) for low, high in ranges
    ]


def on_ints(function, values):
    try:
        return list(map(int, function(*values)))
    except ZeroDivisionError:
        return None


def variables(run, ranges):
    return [run.variable(name, bounds) for name, bounds in zip("abc", ranges)]


def test_symbols_give_what_ints_give(programs=400):
    rng = random.Random(1)
    for _ in range(programs):
        ranges, function = program(rng)

        def evaluated(run, ranges=ranges, function=function):
            return [run.value(each) for each in function(*variables(run, ranges))]

        for values in (point(rng, ranges) for _ in range(4)):
            assert sample(evaluated, dict(zip("abc", values)), (ZeroDivisionError,)) == on_ints(function, values)


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
def test_the_cpp_gives_what_ints_give_or_refuses_an_overflow(tmp_path, programs=150):
    rng, functions, asked = random.Random(0), [], []
    while len(functions) < programs:
        ranges, function = program(rng)

        def written(run, ranges=ranges, function=function):
            for place, value in enumerate(function(*variables(run, ranges))):
                run.write(f"out[{place}] = {run.spell(value)};")

        try:
            body = "\n".join(trace(written, (ZeroDivisionError,)))
        except Untraceable as error:
            assert "64 bits" in str(error)
            continue
        small = all(high - low < 10**4 for low, high in ranges)
        asked += [
            (len(functions), values, on_ints(function, values), small)
            for values in (point(rng, ranges) for _ in range(40))
        ]
        functions.append(f"[](Int a, Int b, Int c, Int* out) {{\n{body}\n}}")
    (tmp_path / "main.cpp").write_text(f"""
        #include <cstdint>
        #include <cstdio>
        #include "{Path(package.__file__).with_name("arithmetic.h")}"
        bool (*functions[])(Int, Int, Int, Int*) = {{{",".join(functions)}}};
        int main() {{
            for (Int n, a, b, c, out[6]; std::scanf("%ld %ld %ld %ld", &n, &a, &b, &c) == 4; std::puts("")) {{
                if (functions[n](a, b, c, out)) for (Int each : out) std::printf("%ld ", each);
            }}
        }}""")
    flags = ["-std=c++17", "-fsanitize=undefined", "-fno-sanitize-recover"]
    subprocess.run(["g++", *flags, "main.cpp", "-o", "main"], cwd=tmp_path, check=True)
    given = "".join(f"{number} {' '.join(map(str, values))}\n" for number, values, _, _ in asked)
    done = subprocess.run([tmp_path / "main"], input=given, capture_output=True, text=True)
    assert done.stderr == ""
    overflows = 0
    for (number, values, wanted, small), line in zip(asked, done.stdout.splitlines(), strict=True):
        got = list(map(int, line.split())) or None
        overflowed = got is None and wanted is not None and not (small and max(map(abs, wanted)) < 2**31)
        assert overflowed or got == wanted, (values, functions[number])
        overflows += overflowed
    assert 0 < overflows < len(asked) / 10


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda n: len(range(n)), "plain int"),
        (lambda n: int(n), "plain int"),
        (lambda n: sum(min(n % step, 2) for step in range(5, 17)), "minimum"),
        (lambda n: math.isqrt(n), "plain int"),
        (lambda n: len({n, 1}), "plain int"),
        (lambda n: math.log2(n), "function of floats"),
        (lambda n: np.gcd(n, 32), "numpy.gcd"),
        (lambda n: n.bit_length(), "bit_length"),
        (lambda n: sum(1 for bit in range(12) if n >> bit & 1), "more than 400 ways"),
    ],
)
def test_what_cannot_be_traced_is_refused_with_its_cause(function, cause):
    with pytest.raises(Untraceable, match=cause):
        trace(lambda run: run.write(run.spell(function(run.variable("n", (1, 8192))))))
