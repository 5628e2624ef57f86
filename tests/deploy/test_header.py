"""Compile an exported header into a stand-in host, and hold what that launches and logs to `tiletune.lookup`."""

import json
import math
import random
import subprocess
from dataclasses import replace
from typing import NamedTuple

import pytest

import tiletune
from tiletune.autotune.deploy import export
from tiletune.autotune.records import key_of
from tiletune.tiling.case import resolve
from tiletune.tiling.ops import built_in, load_built_in

CHIPS = {"c220": "Ascend910B2", "c310": "Ascend950PR_9599"}
NAME = 'a "name" */ ??/ %s ${table} 层 \\\n#error'


def respelled(case, rng):
    """Another call with the same canonical form."""
    problem, name = case.problem, case.operator.name
    shapes, attrs = problem.shapes, problem.attrs
    if name == "InterleaveRope":
        return resolve(replace(problem, dtype="bfloat16" if problem.dtype == "float16" else "float16"))
    if name == "SimThreadExponential":
        shapes, attrs = ((1, *shapes[0]),), {"lambd": 0.1, "seed": -rng.getrandbits(62), "offset": -rng.getrandbits(50)}
    elif name == "SwiGlu":
        shapes, attrs = ((case.form.sizes[0], 2, case.form.sizes[1]),), {"dim": 1}
    elif "Norm" in name:
        attrs = {**attrs, "epsilon": 0.25}
    elif name == "MatrixDiag":
        shapes = ((1, math.prod(shapes[0][:-1]), 1, shapes[0][-1]),)
    elif name == "Transpose":
        shape, perm = list(shapes[0]), list(attrs["perm"])
        for _ in range(min(2, 8 - len(shape))):  # split an axis in two; a new axis of length 1 may go anywhere
            axis = rng.randrange(len(shape))
            inner = rng.choice([size for size in (1, 2, 3, 5) if shape[axis] % size == 0])
            shape[axis : axis + 1] = shape[axis] // inner, inner
            perm = [each + (each > axis) for each in perm]
            perm.insert(perm.index(axis) + 1 if inner > 1 else rng.randint(0, len(perm)), axis + 1)
        shapes, attrs = (tuple(shape),), {"perm": [axis - rng.choice([0, len(perm)]) for axis in perm]}
    else:
        inner = 2 if all(shape[-1] % 2 == 0 for shape in shapes if shape and shape[-1] > 1) else 1
        tails = [(shape[-1] // inner, 1, inner) if shape and shape[-1] > 1 else (1, 1, 1) for shape in shapes]
        shapes = tuple((1,) * rng.randrange(3) + shape[:-1] + tail for shape, tail in zip(shapes, tails))
    return resolve(replace(problem, shapes=shapes, attrs=attrs))


class Deployed(NamedTuple):
    host: object
    db: object
    cases: list  # each has an entry
    header: str

    def case(self, op, nth=0):
        return [case for case in self.cases if case.problem.op == op][nth]

    def logged(self, *calls, **environment):
        """What the host launches, and the rows of its log."""
        launched = self.host.run(calls, TILETUNE_LOG="1", **environment)
        return launched, list(map(json.loads, self.host.log.splitlines()))


@pytest.fixture(scope="module")
def deployed(host_type, shelf_type, tmp_path_factory):
    folder, rng, cases = tmp_path_factory.mktemp("deployed"), random.Random(0), []
    shelf = shelf_type(folder / "store.db")
    vendors = [
        operator for operator in built_in() if operator.author == "vendor" and operator.deployment.route == "header"
    ]
    for operator in [*vendors, load_built_in("add")] * 6:
        row = operator.example(rng, rng.randrange(5000, 40000))
        attrs = {name: value for name, value in row.get("attrs", {}).items() if name != "exponent"}
        if row["dtype"] in host_type.DTYPES:
            cases.append(
                shelf.case(operator.name, row["shapes"], row["dtype"], CHIPS[operator.archs[0]], NAME, **attrs)
            )
    cases.append(shelf.case("Transpose", [[1, 1]], name=NAME, perm=[1, 0]))
    cases.append(shelf.case("Transpose", [[40, 8, 64]], "float16", name=NAME, perm=[1, 0, 2]))
    for case in cases:
        shelf.put(case)
    shelf.store.close()
    assert all(outcome.included for outcome in export(cases, shelf.db, "cpp", folder / "tilings.h", same_bits=False))
    return Deployed(host_type(folder), shelf.db, cases, (folder / "tilings.h").read_text())


def test_the_host_launches_what_lookup_gives(deployed):
    host, rng, expected = deployed.host, random.Random(0), {}
    for case in deployed.cases:
        for asked, ub in ((case, case.platform.ub_bytes), (respelled(case, rng), case.platform.usable_ub_bytes)):
            found = tiletune.lookup(asked.problem.to_json(), db=deployed.db, same_bits=False)
            assert found.source == "tuned"
            expected[host.call(asked, ub=ub)] = host.launch(asked, found.tiling)
    assert (host.run(expected, TILETUNE_DISABLE="0"), host.log) == ([*expected.values()], "")
    assert set(host.run(expected, TILETUNE_DISABLE="1")) == {"vendor"}


def test_a_hit_never_lowers_the_workspace_that_the_host_asked_for(deployed):
    (launched,) = deployed.host.run([deployed.host.call(deployed.case("AddRmsNorm"))], WORKSPACE=str(2**30))
    assert launched.split()[2] == str(2**30)


def test_a_declared_kernel_gets_no_entry_of_a_dtype_that_it_treats_otherwise(shelf, host_type, tmp_path):
    """A 910B has no bfloat16 arithmetic, so that kernel casts, and needs more of the UB for the same tile."""
    half, whole, cast = (shelf.case("Add", [[90000]] * 2, dtype, "910B2") for dtype in ("float16", "int16", "bfloat16"))
    shelf.put(half)
    export(None, shelf.db, "cpp", tmp_path / "tilings.h")
    host = host_type(tmp_path)
    assert host.run(list(map(host.call, (half, whole, cast)))) == [
        *[host.launch(half, shelf.tiling(half))] * 2,
        "vendor",
    ]


def test_other_chips_and_invalid_calls_miss(deployed):
    call, rope, ones = deployed.host.call, deployed.case("InterleaveRope"), deployed.case("Transpose", -2)
    calls = [
        call(rope, cores=40),
        call(rope, ub=196000),
        call(rope, shapes=[[1], [], []]),
        call(deployed.case("Pow"), shapes=[[2**63 - 1, 3], [2]]),
        call(ones, perm=[0, 0]),
        call(ones, perm=[0, 2]),
        call(ones, shapes=[[-1, -1]]),
        call(deployed.case("MatrixDiag"), shapes=[[]]),
        call(deployed.case("MatrixDiag"), shapes=[[3, 0]]),
        call(deployed.case("RmsNorm"), shapes=[[], []]),
        call(deployed.case("SwiGlu"), shapes=[[]]),
    ]
    assert set(deployed.host.run(calls)) == {"vendor"}


def test_a_host_of_another_release_keeps_its_tiling_and_the_log_says_why(deployed):
    case = deployed.case("Transpose", -1)
    changes = {}, {"size": 936}, {"key": 10009}, {"key": case.rule.key + 1}, {"capacity": 64}
    launched, log = deployed.logged(*(deployed.host.call(case, **change) for change in changes))
    assert [each == "vendor" for each in launched] == [False, True, True, True, True]
    assert [row["outcome"] for row in log] == ["applied", *["refused"] * 4]
    assert NAME in log[0]["detail"] and "simulated, not run on an NPU; context: isolated" in log[0]["detail"]
    assert "936 B" in log[1]["detail"] and "key 10009" in log[2]["detail"] and "too small" in log[4]["detail"]
    assert "//   Transpose: ops-math 8.5.0, " in deployed.header


def test_the_log_of_misses_is_a_workload_of_the_same_forms(deployed, tmp_path):
    """A disabled header misses on every call. Each is logged once, however often it is made."""
    log, calls = tmp_path / "misses.jsonl", list(map(deployed.host.call, deployed.cases))
    deployed.host.run(calls * 2, TILETUNE_LOG=str(log), TILETUNE_DISABLE="1")
    read = [resolve(problem) for problem in tiletune.problems(log)]
    vendors = [[key_of(c) for c in cases if c.operator.author == "vendor"] for cases in (read, deployed.cases)]
    assert vendors[0] == vendors[1]
    assert (len(read), deployed.host.log) == (len(calls), "")
    assert {case.problem.context for case in read} == {"in model"}


def test_a_log_that_cannot_be_written_goes_to_standard_error(deployed, tmp_path):
    call = deployed.host.call(deployed.case("Pow"), cores=7)
    assert deployed.host.run([call], TILETUNE_LOG=str(tmp_path / "no folder" / "log.jsonl")) == ["vendor"]
    warning, line = deployed.host.log.splitlines()
    assert "cannot open" in warning and "7 cores" in json.loads(line)["detail"] and "platform" not in json.loads(line)


RELEASED_CALLS = """
    using namespace tiletune;
    const Chip chip{72u, 253952ull};
    const std::optional<Tiling> hit = LookupPow(chip, {30000}, {}, "float32");
    return hit && hit->GetKnob("tile", -1) > 0 && hit->evidence[0] != 0 && !hit->data.empty() &&
           !LookupInterleaveRope(chip, {1}, {}, {}) && !LookupMatrixDiag(chip, {3, 3}, 4) &&
           !LookupTranspose(chip, {2, 3}, {1, 0}, 4) && !LookupElementwise(chip, "Add", {{4}, {4}}, 2, "float16") &&
           !LookupSimThreadExponential(chip, {9}, "float32", 1.0f, 7, 0) &&
           !Lookup(chip, "FlipRows", "2 B", {3, 4}, {{"seed", std::uint64_t{7}}});
"""


def test_callers_compile_with_any_header_and_keep_their_own_tables(shelf, host_type, tmp_path):
    export(None, shelf.db, "cpp", tmp_path / "empty.h")
    shelf.put(shelf.case())
    export(None, shelf.db, "cpp", tmp_path / "full.h")
    assert "perm.size()" not in (tmp_path / "full.h").read_text()  # the code of an operator that has no entry
    (tmp_path / "empty.cpp").write_text(f'#include "empty.h"\nbool Empty() {{ {RELEASED_CALLS} }}\n')
    (tmp_path / "main.cpp").write_text(
        f'#include "full.h"\n#include "full.h"\nbool Empty();\nbool Full() {{ {RELEASED_CALLS} }}\n'
        'int main() { std::printf("%d%d", Empty(), Full()); }\n'
    )
    subprocess.run(["g++", *host_type.FLAGS.split(), "empty.cpp", "main.cpp", "-o", "both"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "both"], capture_output=True, text=True).stdout == "01"
