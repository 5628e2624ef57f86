"""Compile the exported header, and hold its answers to those of `tiletune.lookup`."""

import math
import random
import shutil
import subprocess
from dataclasses import replace

import pytest

import tiletune
from tiletune.autotune.export import export
from tiletune.tiling.case import resolve
from tiletune.tiling.dtypes import ELEMENT_BYTES
from tiletune.tiling.ops import built_in

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

CHIPS = {"c220": "Ascend910B2", "c310": "Ascend950PR_9599"}
NAME = 'a "name" */ ??/ %s ${table} 层 \\\n#error'
# Stand-ins for CANN's types. Every answer passes through `Apply`.
PRELUDE = r"""
using namespace tiletune;
enum DataType { DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16, DT_BF16, DT_BOOL };
struct GertShape {
    Shape dims;
    std::size_t GetDimNum() const { return dims.size(); }
    std::int64_t GetDim(std::size_t axis) const { return dims[axis]; }
};
struct Context {
    std::size_t capacity, size = 0, workspace = 0;
    unsigned long long key = 0;
    unsigned block_dim = 0;
    unsigned char data[2048] = {};
    Context* GetRawTilingData() { return this; }
    std::size_t GetCapacity() const { return capacity; }
    void* GetData() { return data; }
    void SetDataSize(std::size_t bytes) { size = bytes; }
    std::size_t* GetWorkspaceSizes(std::size_t) { return &workspace; }
    void SetTilingKey(std::uint64_t value) { key = value; }
    void SetBlockDim(std::uint32_t value) { block_dim = value; }
};
void Show(const std::optional<Tiling>& tiling, std::size_t capacity = 2048) {
    Context context{capacity};
    if (!Apply(&context, tiling)) { std::puts("miss"); return; }
    std::printf("%llu %u %zu ", context.key, context.block_dim, context.workspace);
    for (std::size_t i = 0; i < context.size; ++i) std::printf("%02x", context.data[i]);
    std::printf(" %lld\n", static_cast<long long>(tiling->GetKnob("tile_bytes", -1)));
}
"""
GE_NAMES = {"float32": "FLOAT", "bfloat16": "BF16"}


def build(folder, **sources):
    for name, text in sources.items():
        (folder / f"{name}.cpp").write_text(text)
    flags = [
        "-std=c++17",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pedantic",
        "-Wshadow",
        "-Wconversion",
        "-D_GLIBCXX_ASSERTIONS",
    ]
    files = [f"{name}.cpp" for name in sources]
    done = subprocess.run(["g++", *flags, *files, "-o", "host"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    def run(**environment):
        return subprocess.run([folder / "host"], env=environment, capture_output=True, text=True, check=True)

    return run


def dims(shape):
    return f"Shape{{{', '.join(map(str, shape))}}}"


def call(case, chip):
    """The C++ that a host function would run."""
    problem, name = case.problem, case.operator.name
    shapes, attrs, size = ", ".join(map(dims, problem.shapes)), problem.attrs, ELEMENT_BYTES[problem.dtype]
    dtype = f"DtypeName(DT_{GE_NAMES.get(problem.dtype, problem.dtype.upper())})"
    if not case.operator.vendor:
        return f'LookupElementwise({chip}, "{name}", {{{shapes}}}, {size})'
    rest = {
        "InterleaveRope": "",
        "MatrixDiag": f", {size}",
        "Pow": f", {dtype}",
        "SimThreadExponential": f", {dtype}, {attrs.get('lambd')}f, {attrs.get('seed')}, {attrs.get('offset')}",
        "Transpose": f", {dims(attrs.get('perm', ()))}, {size}",
    }
    return f"Lookup{name}({chip}, {shapes}{rest[name]})"


def respelled(case, rng):
    """Another call with the same canonical form."""
    problem, name = case.problem, case.operator.name
    shapes, attrs = problem.shapes, problem.attrs
    if name == "InterleaveRope":
        return resolve(replace(problem, dtype="bfloat16" if problem.dtype == "float16" else "float16"))
    if name == "SimThreadExponential":
        shapes, attrs = ((1, *shapes[0]),), {"lambd": 0.1, "seed": -rng.getrandbits(62), "offset": -rng.getrandbits(50)}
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


def answer(case, db):
    found = tiletune.lookup(case.problem.to_json(), db=db)
    assert found.source == "tuned"
    tiling, workspace = found.tiling, case.operator.workspace_bytes(case.form)
    return f"{tiling.key} {tiling.block_dim} {workspace} {tiling.data.hex()} {tiling.knobs.get('tile_bytes', -1)}"


def test_the_header_agrees_with_lookup(shelf, tmp_path):
    rng, cases, expected = random.Random(0), [], {}
    for operator in built_in():
        for _ in range(10 if operator.vendor else 1):
            row = operator.example(rng, rng.randrange(5000, 40000))
            attrs = {name: value for name, value in row.get("attrs", {}).items() if name != "exponent"}
            chip = CHIPS[operator.archs[0]]
            cases.append(shelf.case(operator.name, row["shapes"], row["dtype"], chip, NAME, **attrs))
    cases.append(shelf.case("Transpose", [[1, 1]], name=NAME, perm=[1, 0]))
    for case in cases:
        shelf.put(case)
        for asked, ub in ((case, case.platform.ub_bytes), (respelled(case, rng), case.platform.usable_ub_bytes)):
            expected[call(asked, f"{{{case.platform.vector_cores}, {ub}}}")] = answer(asked, shelf.db)
    assert all(outcome.included for outcome in export(cases, shelf.db, "cpp", tmp_path / "t.h"))

    first, seeded = cases[0], next(case for case in cases if case.operator.call_fields(case.problem))
    by_key = 'Lookup({{48, 196352}}, "{0.operator.name}", "{0.form.kind}", {1})'
    expected[by_key.format(first, dims(first.form.sizes))] = answer(first, shelf.db)
    misses = [
        by_key.format(seeded, dims(seeded.form.sizes)),  # without its per-call fields
        call(first, "{40, 196608}"),
        call(first, "{48, 196000}"),
        call(first, "{48, 196608}") + ", 8",  # no room for the data
        'LookupPow({72, 253952}, Dims(GertShape{{7}}), {}, "float32")',
        "LookupPow({72, 253952}, {INT64_MAX, 3}, {2}, DtypeName(DT_BOOL))",
        "LookupTranspose({72, 253952}, {1, 1}, {0, 0}, 4)",
        "LookupTranspose({72, 253952}, {1, 1}, {0, 2}, 4)",
        "LookupTranspose({72, 253952}, {-1, -1}, {1, 0}, 4)",
        "LookupMatrixDiag({72, 253952}, {}, 4)",
        "LookupMatrixDiag({72, 253952}, {3, 0}, 4)",
        "LookupInterleaveRope({48, 196608}, {1}, {}, {})",
    ]
    body = "".join(f"Show({each});\n" for each in [*expected, *misses])
    run = build(tmp_path, main=f'#include "t.h"\n{PRELUDE}\nint main() {{\n{body}}}\n')

    plain = run(TILETUNE_DISABLE="0")
    assert (plain.stdout.splitlines(), plain.stderr) == ([*expected.values(), *["miss"] * len(misses)], "")
    assert set(run(TILETUNE_DISABLE="1").stdout.splitlines()) == {"miss"}
    log = run(TILETUNE_LOG="1").stderr
    assert log.count(NAME) == log.count("simulated, not run on an NPU") == len(expected) + 1


def test_headers_link_from_several_files_and_keep_their_own_tables(shelf, tmp_path):
    export(None, shelf.db, "cpp", tmp_path / "empty.h")
    shelf.put(shelf.case())
    export(None, shelf.db, "cpp", tmp_path / "full.h")
    hit = 'tiletune::LookupPow({72, 253952}, {30000}, {}, "float32").has_value()'
    run = build(
        tmp_path,
        empty=f'#include "empty.h"\nbool Empty() {{ return {hit}; }}\n',
        full=f'#include "full.h"\n#include "full.h"\nbool Full() {{ return {hit}; }}\n',
        main='#include "full.h"\nbool Empty();\nbool Full();\n'
        f'int main() {{ std::printf("%d%d%d", Empty(), Full(), {hit}); }}\n',
    )
    assert run().stdout == "011"
