"""Stores of made-up records, so that each test chooses the winners, and a host to compile headers into."""

import itertools
import shutil
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tiletune.autotune.deploy.header import render
from tiletune.autotune.deploy.header.arrays import Arrays
from tiletune.autotune.deploy.header.operators import patch_lines
from tiletune.autotune.deploy.header.ruled import Families, Ruled
from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.records import digest_of, key_of, make_record, stored_problem
from tiletune.db.record import DeviceRun, Policy
from tiletune.db.store import Store
from tiletune.tiling.case import resolve
from tiletune.tiling.ops import built_in
from tiletune.tiling.problem import CONTEXTS, Problem

DEFAULT_POLICY = Policy(False, 3.0, "data")


def other_tilings(case):
    """Safe tilings that are not the vendor's."""
    seen = {case.rule}
    for layout in case.layouts:
        for values in itertools.product(
            *([*knob.values[::-1][:3], knob.values[len(knob.values) // 3]] for knob in layout.knobs)
        ):
            knobs = dict(layout.fixed) | {knob.name: int(value) for knob, value in zip(layout.knobs, values)}
            tiling = case.tiling(layout.template, knobs)
            if tiling not in seen and not evaluator(case).violation(tiling):
                seen.add(tiling)
                yield tiling


class Shelf:
    def __init__(self, db):
        self.db, self.store = db, Store(db)

    @staticmethod
    def case(op="Pow", shapes=((30000,), ()), dtype="float32", platform="Ascend950PR_9599", name=None, **attrs):
        row = {"op": op, "shapes": shapes, "dtype": dtype, "platform": platform, "name": name, "attrs": attrs}
        return resolve(Problem.parse(row))

    @staticmethod
    def tiling(case, nth=0):
        return next(itertools.islice(other_tilings(case), nth, None))

    def put(self, case, tiling=None, speedup=2.0, evidence="simulated", policy=DEFAULT_POLICY, stale=False, **details):
        tiling = tiling or self.tiling(case)
        speedup = 1.0 if tiling == case.rule else speedup
        usual = {"rule_harm": None, "speedup_range": [1.0, speedup], "bound_us": 1.0, "reason": "", "unconfirmed": []}
        usual["context_speedups"] = dict.fromkeys(CONTEXTS, speedup)
        record = make_record(case, policy, evidence, tiling, (10 / speedup, 10.0), usual | details)
        return self.store.put(replace(record, stamp=record.stamp._replace(simulator="old")) if stale else record)

    def fail(self, case, tiling):
        run = DeviceRun(
            key_of(case), digest_of(case, tiling), "wrong output", stored_problem(case), "2030-01-01T00:00:00+00:00"
        )
        self.store.merge([run])


@pytest.fixture(scope="session")
def shelf_type():
    return Shelf


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("TILETUNE_DB", str(tmp_path / "unused.db"))
    shelf = Shelf(tmp_path / "store.db")
    yield shelf
    shelf.store.close()


class Host:
    """host.cpp, compiled with a header under the vendor's own flags and the undefined-behaviour sanitizer."""

    FLAGS = (
        "-std=c++17 -D_GLIBCXX_USE_CXX11_ABI=0 -fvisibility=hidden -Wall -Wextra -Wshadow -Wformat=2 "
        "-Wformat-signedness -Werror -pedantic -Wconversion -D_GLIBCXX_ASSERTIONS "
        "-fsanitize=undefined -fno-sanitize-recover"
    )
    DTYPES = ("float32", "float16", "bfloat16", "int8", "uint8", "int16", "int32", "int64")
    OWN_KERNELS = """
        const tiletune::Chip chip{context->cores, context->ub};
        std::vector<tiletune::Shape> shapes;
        for (const Tensor& input : context->inputs) shapes.push_back(input.dims);
        const auto dtype = tiletune::DtypeName(context->inputs[0].dtype);
        const int bytes = ge::GetSizeByDataType(context->inputs[0].dtype);
        const std::string& op = context->op;
        Take(context, op == "FlipRows"     ? tiletune::Lookup(chip, op, std::to_string(bytes) + " B", shapes[0])
                      : op == "RowSoftmax" ? tiletune::LookupRowReduction(chip, op, shapes, dtype)
                                           : tiletune::LookupElementwise(chip, op, shapes, bytes, dtype));"""

    def __init__(self, folder, rules=()):
        """The folder holds the header, as tilings.h, unless that is to be made of `rules`."""
        if rules:
            families = Families(map(Ruled.of, rules), {}, Arrays())
            assert [each.outcome.error for each in families.rules if each.rule is None] == []
            (folder / "tilings.h").write_text(render({}, families, {}))
        patched = [each for each in built_in() if each.host_function and each.host_function.lines]
        lines = [f'if (context->op == "{each.name}") {{\n{patch_lines(each)}return;\n}}' for each in patched]
        (folder / "patched.inc").write_text("\n".join([*lines, "{", self.OWN_KERNELS, "}"]))
        self.program, source = folder / "host", Path(__file__).with_name("host.cpp")
        command = ["g++", *self.FLAGS.split(), "-I", folder, source, "-o", self.program]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[:5000]

    @classmethod
    def call(cls, case, **changes):
        """A line of input. `changes` replace what the platform reports and what the vendor's code leaves."""
        problem, chip, attrs = case.problem, case.platform, case.problem.attrs
        usual = {"cores": chip.vector_cores, "ub": chip.ub_bytes, "key": case.rule.key, "size": len(case.rule.data)}
        state = usual | {"capacity": 2048, "shapes": problem.shapes, "perm": attrs.get("perm")} | changes
        perm, shapes = state.pop("perm"), state.pop("shapes")
        dtypes = [problem.dtype, *[attrs.get("gamma_dtype", problem.dtype)] * (len(shapes) - 1), "int64"]
        tensors = [
            [cls.DTYPES.index(dtype), len(dims), *dims]
            for dtype, dims in zip(dtypes, [*shapes, perm])
            if dims is not None
        ]
        numbers = {
            "SimThreadExponential": [0, float(attrs.get("lambd", 1)), attrs.get("seed", 0), attrs.get("offset", 0)],
            "SwiGlu": [attrs.get("dim", -1)],
        }.get(problem.op, [float(attrs.get("epsilon", 1e-6))])
        bits = [int.from_bytes(struct.pack("<f", n), "little") if isinstance(n, float) else n for n in numbers]
        words = [case.operator.name, *state.values(), len(tensors), *itertools.chain(*tensors), len(bits), *bits]
        return " ".join(map(str, words))

    @staticmethod
    def launch(case, tiling):
        """What the host prints when it takes this tiling."""
        return (
            f"{tiling.key} {tiling.block_dim} {case.operator.deployment.workspace_bytes(case.form)} {tiling.data.hex()}"
        )

    def run(self, calls, **environment):
        given = "\n".join([str(len(calls)), *calls])
        done = subprocess.run([self.program], input=given, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.log = done.stderr
        return done.stdout.splitlines()


@pytest.fixture(scope="session")
def host_type():
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    return Host
