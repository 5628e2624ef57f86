"""`patch`, on stand-ins for the vendor's repositories: their paths, names and declarations, and none of their code."""

import shutil
import subprocess
from pathlib import Path

import pytest

import tiletune
from tiletune.autotune.deploy import export
from tiletune.autotune.deploy.patch import change as changes
from tiletune.autotune.deploy.patch.kernel import code_digest
from tiletune.tiling.errors import InputError
from tiletune.tiling.host import HostSource
from tiletune.tiling.ops import built_in
from tiletune.tiling.registry import find_operator

# By operator: the host file, its function, the header with the structs, and for each struct a key that uses it.
SITES = {
    "Transpose": (
        "ops-math/conversion/transpose/op_host/arch35/transpose_tiling_arch35.cpp",
        "TransposeTilingForAscendC",
        "transpose_tiling_arch35.h",
        {"TransposeOpTilingData": 10000, "GatherTransposeTilingData": 10006},
    ),
    "MatrixDiag": (
        "ops-math/conversion/matrix_diag/op_host/matrix_diag_tiling_arch35.cpp",
        "Tiling4MatrixDiag",
        "arch35/matrix_diag_tiling_data_struct.h",
        {
            f"MatrixDiag{name}TilingData": key
            for name, key in {"Scatter": 100, "Simt": 102, "PureCopy": 103, "ScatterLarge": 104}.items()
        },
    ),
    "Pow": (
        "ops-math/math/pow/op_host/arch35/pow_tiling.cpp",
        "TilingForPow",
        "pow_tiling_arch35.h",
        {"PowTensorScalarTilingData": 1001, "PowTensorTensorTilingData": 100000001000100},
    ),
    "SimThreadExponential": (
        "ops-math/random/sim_thread_exponential/op_host/arch22/sim_thread_exponential_tiling_arch22.cpp",
        "Tiling4SimThreadExponential",
        "sim_thread_exponential_tiling_arch22.h",
        {"SimThreadExponentialTilingData": 1},
    ),
    "InterleaveRope": (
        "ops-transformer/posembedding/interleave_rope/op_host/interleave_rope_tiling.cpp",
        "Tiling4InterleaveRope",
        "interleave_rope_tiling.h",
        {"InterleaveRopeTilingData": 2000},
    ),
    "RmsNorm": (
        "ops-nn/norm/rms_norm/op_host/rms_norm_tiling.cpp",
        "Tiling4RmsNorm",
        "rms_norm_tiling.h",
        {"RMSNormTilingData": 0},
    ),
    "AddRmsNorm": (
        "ops-nn/norm/add_rms_norm/op_host/add_rms_norm_tiling.cpp",
        "Tiling4AddRmsNorm",
        "add_rms_norm_tiling.h",
        {"AddRMSNormTilingData": 10},
    ),
    "SwiGlu": (
        "ops-nn/activation/swi_glu/op_host/swi_glu_tiling.cpp",
        "Tiling4SwiGlu",
        "swi_glu_tiling.h",
        {"SwiGluTilingData": 1},
    ),
}
STAND_IN = '#error "There is no kernel here."'
HOST_FILE = """\
/* A comment with ge::graphStatus {function}(gert::TilingContext* context) {{ in it. */
#include <vector>
#ifdef NEVER
#include <absent.h>
#endif

namespace optiling {{
{template}static ge::graphStatus {function}(gert::TilingContext* context)
{{
    const char* shape = "}}";
    if (context == nullptr || shape[0] == '{{') {{
        return ge::GRAPH_FAILED;
    }}
    return VendorsRule(context);  // does all the work
}}

IMPL_OP_OPTILING({op}).Tiling({function}{argument});
}}  // namespace optiling
"""
# Runs the patched functions in the stand-in host. The vendor's rule runs before the lookup, and fails on key 7.
DRIVER = """
struct Context;
void Run(Context* context);
#include "host.cpp"
#include <map>
namespace gert { using TilingContext = Context; }
namespace ge { enum graphStatus { GRAPH_SUCCESS, GRAPH_FAILED }; }
static ge::graphStatus VendorsRule(Context* context) {
    context->block_dim = 9999;
    return context->key == 7 ? ge::GRAPH_FAILED : ge::GRAPH_SUCCESS;
}
static std::map<std::string, ge::graphStatus (*)(Context*)> functions;
struct Registration {
    const char* op;
    bool Tiling(ge::graphStatus (*function)(Context*)) { return functions.emplace(op, function).second; }
};
#define IMPL_OP_OPTILING(op) bool registered##op = Registration{#op}
%s
void Run(Context* context) {
    functions["InplaceAddRmsNorm"] = functions["AddRmsNorm"];
    functions["SwiGluGrad"] = functions["SwiGlu"];
    if (functions.at(context->op)(context) != ge::GRAPH_SUCCESS) context->block_dim = 8888;
}
"""


def declaration(name, struct, plain):
    def member(field):
        ctype = "float" if field.ctype == "float32" else f"{field.ctype}_t"
        if plain:
            return f"    {ctype} {field.name}{{0}};"
        if field.length:
            return f"TILING_DATA_FIELD_DEF_ARR({ctype}, LENGTH_{field.length}, {field.name});"
        return f"TILING_DATA_FIELD_DEF({ctype}, {field.name});  // TILING_DATA_FIELD_DEF(int8_t, remark);"

    members = "\n".join(map(member, struct.fields.values()))
    return (
        f"struct {name} {{\n{members}\n}};\n"
        if plain
        else f"BEGIN_TILING_DATA_DEF({name})\n{members}\nEND_TILING_DATA_DEF;\n"
    )


def kernel_of(root, op):
    return root / SITES[op][0].partition("op_host")[0] / "op_kernel/kernel.cpp"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Its kernels count as a known release, so none is run. tests/source/test_patching.py runs one."""

    def kernels(where, real=HostSource.kernels.fget):
        known = {"repository": "stand-ins", "releases": {}} | real(where)
        return known | {"releases": known["releases"] | {"stand-in": code_digest([STAND_IN])}}

    monkeypatch.setattr(HostSource, "kernels", property(kernels))
    root = tmp_path / "vendor"
    for op, (file, function, header, structs) in SITES.items():
        (root / file).parent.joinpath(header).resolve().parent.mkdir(parents=True)
        (root / file).parent.mkdir(exist_ok=True)
        template, argument = ("template <int Kind>\n", "<1>") if op == "SwiGlu" else ("", "")
        (root / file).write_text(HOST_FILE.format(op=op, function=function, template=template, argument=argument))
        text = "constexpr int64_t AXES = 8;\nconstexpr size_t LENGTH_8 = AXES, LENGTH_5 = 5U;\n#define LENGTH_6 (6)\n"
        for name, key in structs.items():
            struct = next(each.struct for each in find_operator(op).templates if key in each.keys)
            text += declaration(name, struct, plain=op == "MatrixDiag")
        if op == "Transpose":
            text += "BEGIN_TILING_DATA_DEF(TransposeTilingData)\n"
            text += "TILING_DATA_FIELD_DEF_STRUCT(TransposeOpTilingData, op);\nEND_TILING_DATA_DEF;\n"
        (root / file).parent.joinpath(header).write_text(text)
        kernel_of(root, op).parent.mkdir(exist_ok=True)
        kernel_of(root, op).write_text(STAND_IN)
    return root


def contents(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def change(checkout, op, old, new, host_file=False):
    file, _, header, _ = SITES[op]
    path = checkout / file if host_file else (checkout / file).parent / header
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode("gbk"), 1))


def test_every_vendors_vector_operator_has_a_stand_in():
    patchable = {each.name for each in built_in() if each.author == "vendor" and each.deployment.route == "header"}
    assert patchable == {*SITES, "InplaceAddRmsNorm"}


def test_patched_functions_compile_and_launch_the_tuned_tiling_after_the_vendors_rule(
    checkout, shelf, host_type, tmp_path
):
    on_910 = {"dtype": "float16", "platform": "Ascend910B2"}
    cases = [
        shelf.case(),
        shelf.case("Transpose", [[300, 200]], perm=[1, 0]),
        shelf.case("MatrixDiag", [[300, 17]]),
        shelf.case("SimThreadExponential", [[20000]], **on_910),
        shelf.case("InterleaveRope", [[5, 128, 1, 64], [5, 1, 1, 64], [5, 1, 1, 64]], **on_910),
        shelf.case("RmsNorm", [[40, 1024], [1024]], **on_910),
        *(shelf.case(op, [[40, 1024], [40, 1024], [1024]], **on_910) for op in ("AddRmsNorm", "InplaceAddRmsNorm")),
        shelf.case("SwiGlu", [[40, 1024]], **on_910),
    ]
    tuned = [host_type.launch(case, shelf.tiling(case)) for case in cases if shelf.put(case)]
    patched = tiletune.patch(checkout, shelf.db, write=True, same_bits=False)
    assert [each.state for each in patched] == ["written"] * len(SITES)

    export(None, shelf.db, "cpp", tmp_path / "tilings.h", same_bits=False)
    (tmp_path / "patched.inc").write_text("Run(context);")
    (tmp_path / "driver.cpp").write_text(DRIVER % "\n".join(f'#include "vendor/{file}"' for file, *_ in SITES.values()))
    command = ["g++", *host_type.FLAGS.split(), "-I.", "-I", Path(__file__).parent, "driver.cpp", "-o", "driver"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr[:3000]

    others = [
        host_type.call(shelf.case(shapes=[[77], []])),
        host_type.call(cases[-1]).replace("SwiGlu", "SwiGluGrad"),
        host_type.call(cases[0], key=7),
    ]
    calls = "\n".join([str(len(cases) + len(others)), *map(host_type.call, cases), *others])
    launched = subprocess.run([tmp_path / "driver"], input=calls, capture_output=True, text=True, check=True)
    *hits, untuned, other_operator, failed = launched.stdout.splitlines()
    assert hits == tuned
    assert [line.split()[1] for line in (untuned, other_operator, failed)] == ["9999", "9999", "8888"]


def test_it_can_be_repeated_and_undone_whatever_the_files_encoding(checkout, shelf):
    change(checkout, "Pow", "does all the work", "分块计算", host_file=True)
    change(checkout, "SwiGlu", "return VendorsRule(context);", "return VendorsRule(\n        context);", host_file=True)
    windows = checkout / SITES["RmsNorm"][0]
    windows.write_bytes(b"\xef\xbb\xbf" + windows.read_bytes().replace(b"\n", b"\r\n").rstrip())
    vendors = contents(checkout)
    shelf.put(shelf.case())

    assert {each.state for each in tiletune.patch(checkout, shelf.db)} == {"to be written"}
    assert contents(checkout) == vendors
    tiletune.patch(checkout, shelf.db, write=True)
    once = contents(checkout)
    assert len(once) == len(vendors) + len(SITES)
    assert windows.read_bytes().count(b"\n") == windows.read_bytes().count(b"\r\n")
    assert {(each.state, each.diff) for each in tiletune.patch(checkout, shelf.db, write=True)} == {("unchanged", "")}

    shelf.put(shelf.case(shapes=[[50000], []]))
    tiletune.patch(checkout, shelf.db, write=True)
    assert {Path(name).name for name, text in contents(checkout).items() if text != once[name]} == {"tiletune_table.h"}
    tiletune.patch(checkout, undo=True, write=True)
    assert contents(checkout) == vendors


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_printed_diff_does_what_write_does(checkout, cli, tmp_path):
    written, vendors = shutil.copytree(checkout, tmp_path / "written"), contents(checkout)
    assert cli("patch", written, "--write").status == 0
    for flags, wanted in (([], contents(written)), (["--undo"], vendors)):
        printed = cli("patch", checkout, *flags)
        subprocess.run(["git", "apply", "-"], cwd=checkout, input=printed.out, text=True, check=True)
        assert contents(checkout) == wanted


@pytest.mark.parametrize(
    ("op", "old", "new", "complaint"),
    [
        (
            "Transpose",
            "rangeTailEnd);",
            "rangeTailEnd);\nTILING_DATA_FIELD_DEF(int64_t, bigDimBufferNum);",
            "arch35.h:24: field 20 of TransposeTilingData is int64 bigDimBufferNum, where ours has int64 inputShape[8]",
        ),
        ("Transpose", "AXES = 8", "AXES = 10", "inputShape[10], where ours has int64 inputShape[8]"),
        ("Transpose", "(6)", "Axes()", "cannot work out the array length"),
        ("Pow", "(int64_t, blockTail)", "(int32_t, blockTail)", "field 3 of PowTensorScalarTilingData is int32"),
        ("Pow", "blockFactor)", "blockTail)", "is int64 blockTail, where ours has int64 blockFactor"),
        ("Pow", "TILING_DATA_FIELD_DEF(int64_t, ubSize);", "", "ends after 7 fields"),
        (
            "MatrixDiag",
            "blockMainCount{0};",
            "blockMainCount{0};\n    bool more{false};",
            "bool more, where ours has none",
        ),
        ("MatrixDiag", "    int64_t nSize", "#if WIDE\n    int64_t nSize", "cannot tell what `#if WIDE` does"),
        ("SwiGlu", "(SwiGluTilingData)", "(Renamed)", "no header in the operator's folder defines SwiGluTilingData"),
    ],
)
def test_an_operator_with_another_struct_is_left_alone_and_the_others_are_patched(
    checkout, cli, op, old, new, complaint
):
    change(checkout, op, old, new)
    before = contents(checkout)
    refused = cli("patch", checkout, "--write")
    assert (refused.status, refused.out) == (1, "") and complaint in refused.err
    changed = {name for name, data in contents(checkout).items() if data != before.get(name)}
    assert len(changed) == 2 * (len(SITES) - 1) and SITES[op][0] not in changed


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "    return VendorsRule",
            "    if (context) return ge::GRAPH_FAILED; else\n    return VendorsRule",
            "does not end with",
        ),
        (".Tiling(TilingForPow)", ".Tiling(Elsewhere)", "Elsewhere(gert::TilingContext* context)` is defined nowhere"),
        (
            "    return VendorsRule",
            "    tiletune::Apply(context, hit);\n    return VendorsRule",
            "cpp:14: this was patched",
        ),
    ],
)
def test_a_function_that_cannot_be_edited_safely_is_refused(checkout, old, new, complaint):
    change(checkout, "Pow", old, new, host_file=True)
    (refused,) = tiletune.patch(checkout, ops="Pow")
    assert complaint in refused.error


def test_known_differences_between_releases_are_accepted(checkout):
    change(checkout, "InterleaveRope", "numBlocks", "blockDim")
    host = checkout / SITES["SimThreadExponential"][0]
    other_chip = shutil.copytree(host.parent, host.parent.with_name("arch35"))
    other_chip.joinpath("sim_thread_exponential_tiling_arch22.h").write_text(
        "struct SimThreadExponentialTilingData {};"
    )
    before = contents(other_chip)
    host.rename(host.with_name("sim_thread_exponential_tiling_arch32.cpp"))
    host.parent.rename(host.parent.with_name("arch32"))
    assert {each.state for each in tiletune.patch(checkout, write=True)} == {"written"}
    assert contents(other_chip) == before


def test_wrong_calls_and_a_users_file_in_the_headers_place(checkout, tmp_path):
    for folder, flags, complaint in (
        (tmp_path / "absent", {}, "is not a folder"),
        (checkout / "ops-nn/norm", {}, "none of the ports' folders"),
        (checkout / "ops-nn", {"ops": "Pow"}, "math/pow"),
        (checkout, {"ops": "MatMulV3"}, "bank"),
        (checkout, {"db": tmp_path / "typo.db"}, "there is no store"),
        (checkout, {"header": Path(__file__)}, "is not a header from"),
    ):
        with pytest.raises(InputError, match=complaint):
            tiletune.patch(folder, **flags)
    mine = (checkout / SITES["Pow"][0]).with_name("tiletune_table.h")
    mine.write_text("// my own")
    for undo in (False, True):
        assert "move it away" in tiletune.patch(checkout, ops="Pow", write=True, undo=undo)[0].error
    assert mine.read_text() == "// my own"


def test_an_unknown_kernel_is_left_alone_and_loses_an_earlier_patch(checkout):
    vendors, kernel = (checkout / SITES["Pow"][0]).read_bytes(), kernel_of(checkout, "Pow")
    kernel.write_bytes(b"\xef\xbb\xbf/* a licence */\r\n" + STAND_IN.replace(" ", " \\\r\n ", 1).encode() + b" // why")
    assert tiletune.patch(checkout, ops="Pow", write=True)[0].state == "written"
    kernel.write_text(f"{STAND_IN}\nint reworked;")
    alone, restored = tiletune.patch(checkout, ops="Pow", write=True)
    assert "Pow is left alone: the code in op_kernel" in alone.error and "ops-math 8.5.0, 9.0.0" in alone.error
    assert restored.restores and (checkout / SITES["Pow"][0]).read_bytes() == vendors
    kernel.unlink()
    assert "op_kernel" in tiletune.patch(checkout, ops="Pow")[0].error


def test_a_source_in_utf16_gets_its_cause(checkout):
    host = checkout / SITES["Pow"][0]
    host.write_text(host.read_text(), encoding="utf-16")
    assert "pow_tiling.cpp is saved as UTF-16" in tiletune.patch(checkout, ops="Pow")[0].error


@pytest.mark.parametrize("step", ["fill", "_move"])
@pytest.mark.parametrize("undo", [False, True])
def test_a_write_that_fails_half_way_changes_nothing(checkout, monkeypatch, step, undo):
    tiletune.patch(checkout, write=undo)
    before, real, calls = contents(checkout), getattr(changes, step), iter(range(1000))

    def failing(*args):
        if next(calls) == 7:
            raise PermissionError(13, "Permission denied")
        return real(*args)

    monkeypatch.setattr(changes, step, failing)
    with pytest.raises(InputError, match=r"Permission denied\. Nothing was changed"):
        tiletune.patch(checkout, write=True, undo=undo)
    assert contents(checkout) == before


def test_it_lists_what_it_installs_within_the_limits_and_a_header_is_no_way_around_them(checkout, shelf, cli, tmp_path):
    added = shelf.case("AddRmsNorm", [[512, 4096], [512, 4096], [4096]], "bfloat16", "Ascend910B2")
    shelf.put(added, added.parse_knobs({"tile_rows": 1}, "multi_row"), speedup=1.25)
    shelf.put(shelf.case(), speedup=1.5)

    def listed(*flags):
        return cli("patch", checkout, "--db", shelf.db, *flags).err

    assert "1.50x, simulated: Pow [30000] [] float32 on Ascend950PR_9599" in listed()
    assert "1.25x" not in listed() and "1 stored tiling(s) or rule(s) stay out" in listed()
    assert "1.25x, simulated, changes bits: AddRmsNorm" in listed("--no-same-bits")
    assert "x, simulated" not in listed("--max-cores", 1)

    export(None, shelf.db, "cpp", header := tmp_path / "free.h", same_bits=False)
    assert "needs that flag too" in listed("--header", header)
    assert "changes bits" in listed("--header", header, "--no-same-bits")
    assert "without --same-key" in listed("--header", header, "--no-same-bits", "--same-key")
    assert "no --max-cores" in listed("--header", header, "--no-same-bits", "--max-cores", 4)
    shelf.fail(shelf.case(), shelf.tiling(shelf.case()))
    assert "since failed on a device" in listed("--header", header, "--no-same-bits")
    header.write_text(header.read_text().partition("// contents")[0])
    assert "earlier tiletune" in listed("--header", header)
