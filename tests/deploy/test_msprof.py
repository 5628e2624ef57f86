"""Cases for `msprof op`, and their launcher against a stand-in that holds them to the profiler's rules."""

import json
import shlex
import struct
import subprocess
import sys

import pytest

import tiletune
from tiletune.autotune.deploy import export
from tiletune.autotune.deploy.files.msprof import write_case
from tiletune.autotune.device import lineup
from tiletune.autotune.device.folder import launch_files
from tiletune.tiling.case import resolve
from tiletune.tiling.errors import InputError
from tiletune.tiling.writing import fill_folder

# The parser's rules are those of Ascend/msopprof@d6c29df. It notes the arguments in the order that a kernel gets them.
STAND_IN = """
import json, math, pathlib, re, sys
assert sys.argv[1] == "op" and sys.argv[2].startswith("--config=")
config = json.loads(pathlib.Path(sys.argv[2].removeprefix("--config=")).read_text())
assert re.fullmatch(r"\\w+", config["kernel_name"]) and config["blockdim"] > 0 and config["mode"] == "onboard"
(case,) = config["test_cases"]
size_of, kinds, arguments = lambda path: pathlib.Path(path).stat().st_size, [], []
for kind in ("fftsAddr", "input", "output", "workspace", "tiling"):
    for each in (each for each in case["param_desc"] if each["param_type"] == kind):
        if kind == "input" and each["data_path"] == "null":
            arguments.append("null")
            continue
        if kind in ("input", "output"):
            bits = re.fullmatch(r"(?:u?int|b?float)(8|16|32|64)", each["type"])[1]
            size = math.prod(each["shape"]) * int(bits) // 8
            assert size > 0 and (kind == "output" or size_of(each["data_path"]) == size)
        assert kind != "tiling" or size_of(each["tiling_data_path"]) == each["tiling_data_size"]
        assert kind != "workspace" or each["user_workspace_size"] > 0
        arguments.append(kind)
if pathlib.Path(config["kernel_path"]).read_text() == "a kernel":
    pathlib.Path("arguments").write_text(" ".join(arguments))
    pathlib.Path("OPPROF_1").mkdir()
    pathlib.Path("OPPROF_1/OpBasicInfo_1.csv").write_text("Op Name,Task Duration(us),\\nk,12.5,\\n")
print("[ERROR] not an ELF file")  # and it exits with 0 all the same
"""
ROWS = [[8, 256], [8, 256], [256]]
NO_RSTD = [[8, 256], [8, 256], [1, 256]]
PRODUCT = [[64, 128], [128, 32]]
# What comes before the workspace and the tiling data in each kernel's entry point, in the vendor's op_kernel folders.
LAUNCHES = [
    ("Pow", [[3000], []], "950PR_9599", {}, "input input output"),
    ("Transpose", [[30, 50]], "950PR_9599", {"perm": [1, 0]}, "input input output"),
    ("MatrixDiag", [[30, 50]], "950PR_9599", {}, "input output"),
    ("SimThreadExponential", [[3000]], "910B2", {}, "input output"),
    ("InterleaveRope", [[1, 16, 4, 64], [1, 1, 4, 64], [1, 1, 4, 64]], "910B2", {}, "input input input output"),
    ("SwiGlu", ROWS[:1], "910B2", {}, "input output"),
    ("RmsNorm", ROWS[1:], "910B2", {}, "input input output output"),
    ("InplaceAddRmsNorm", ROWS, "910B2", {}, "input input input output output output"),
    ("AddRmsNorm", ROWS, "910B2", {}, "input input input output output output"),
    ("AddRmsNorm", NO_RSTD, "910B2", {"outputs": "y"}, "input input input output output output"),
    ("MatMulV3", PRODUCT, "910B3", {}, "fftsAddr input input null null output"),
    ("MatMulV3", [*PRODUCT, [32]], "910B3", {}, "fftsAddr input input input null output"),
]


@pytest.fixture
def msprof(tmp_path):
    path = tmp_path / "msprof"
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", "-c", STAND_IN])} "$@"\n')
    path.chmod(0o700)
    return path


@pytest.fixture
def launch(root, msprof, tmp_path):
    """Run the example, and so the launcher, on a run's folder."""

    def launch(case, *flags):
        fill_folder(folder := tmp_path / "a run", launch_files(case, case.rule))
        command = [sys.executable, root / "examples" / "measure_msprof.py", "--msprof", msprof, *flags, folder]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path), folder

    return launch


@pytest.mark.parametrize(("op", "shapes", "chip", "attrs", "arguments"), LAUNCHES)
def test_every_kernel_is_launched_with_its_own_arguments(shelf, launch, tmp_path, op, shapes, chip, attrs, arguments):
    (tmp_path / f"a&b {op}_float16.o").write_text("a kernel")
    case = shelf.case(op, shapes, "float16", platform=chip, **attrs)
    done, folder = launch(case, "--kernel-path", "a&b {op}_{dtype}.o", "--device", "3")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (folder / "arguments").read_text() == f"{arguments} workspace tiling"
    config = json.loads((folder / "msprof.json").read_text())
    assert (config["kernel_name"], config["device_id"]) == (f"a_b_{op}_float16", 3)
    assert config["magic"] == ("RT_DEV_BINARY_MAGIC_ELF" if op == "MatMulV3" else "RT_DEV_BINARY_MAGIC_ELF_AIVEC")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--kernel-path", "text.o"], "msprof left no time: [ERROR] not an ELF file"),
        (["--kernel-path", "{op}_{dtypes}_{tiling_key}.o"], "Pow_float32_float32_"),
        (["--kernel-path", "text.o", "--kernel-name", "a/b"], "only letters, digits and _"),
        ([], "give --kernel-path"),
    ],
)
def test_the_launcher_says_why_there_is_no_time(shelf, launch, tmp_path, flags, complaint):
    (tmp_path / "text.o").write_text("something else")
    done, _ = launch(shelf.case(), *flags)
    assert done.returncode == 1 and complaint in done.stderr


def test_a_kit_is_measured_with_only_a_shell_and_msprof(msprof, tmp_path, monkeypatch):
    monkeypatch.setattr(lineup, "HANDFUL", 1)
    problem = {"op": "Pow", "shapes": [[3000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
    tiletune.tune(problem)
    tiletune.export(format="kit", out=(kit := tmp_path / "kit"))
    assert sum(file.stat().st_size for file in kit.glob("*/0/*")) < 12000  # the input is made on the host
    (tmp_path / "Pow.o").write_text("a kernel")
    launcher = ["sh", "msprof.sh", "--msprof", msprof, "--kernel-path", "../{op}.o"]
    subprocess.run(["sh", "run.sh", "--repeats", "1", *launcher], cwd=kit, check=True, capture_output=True)
    (result,) = tiletune.collect(kit)
    assert (result.evidence, result.time_us, result.output_compared) == ("measured", 12.5, False)


def test_an_operator_from_source_is_measured(root, launch, cli, tmp_path, monkeypatch, build_cache):
    monkeypatch.setenv("TILETUNE_CACHE", str(build_cache))
    monkeypatch.setattr(lineup, "HANDFUL", 1)
    row = {"op": str(root / "examples" / "squared_relu"), "shapes": [[16, 4096]], "dtype": "float16"}
    (timer := tmp_path / "timer.sh").write_text("""grep -q '"baseline": true' "$1/case.json" && echo 10 || echo 8""")
    (result,) = tiletune.compare([row | {"platform": "910B2"}], measure=f"sh {timer}", repeats=1, trials=4).results
    assert (result.evidence, result.speedup) == ("measured", 1.25)
    (tmp_path / "kernel.o").write_text("a kernel")
    _, folder = launch(resolve(result.problem), "--kernel-path", "kernel.o")
    assert (folder / "arguments").read_text() == "input output workspace tiling"

    tiletune.export([result.problem], format="kit", out=(kit := tmp_path / "kit"))
    subprocess.run(["sh", kit / "run.sh", "--repeats", "1", "sh", timer], check=True, capture_output=True)
    assert cli("collect", kit, "--kernel", row["op"], "--json").lines[0]["speedup"] == 1.25


def test_a_timing_command_can_write_its_own_case_into_its_folder(shelf, tmp_path):
    fill_folder(folder := tmp_path / "run", launch_files(case := shelf.case(), case.rule))
    launch = json.loads((folder / "case.json").read_text())
    config = tiletune.msprof_case(launch, launch, folder, kernel_name="pow", kernel_path="pow.o")
    assert json.loads(config.read_text())["kernel_path"] == "pow.o"


def test_outputs_that_are_left_out_keep_their_places(shelf, tmp_path):
    case = shelf.case("AddRmsNorm", NO_RSTD, "float16", platform="910B2", outputs="y_x")
    assert [shape for kind, _, shape in arguments_of(case, tmp_path) if kind == "output"] == [[2048]] * 3


def test_the_workspace_has_room_for_the_sum_where_x_is_left_out(shelf, tmp_path):
    """The host of ops-nn 9.0.0 asks for 151 MB here."""
    shapes = [[2048, 16384], [2048, 16384], [1, 16384]]
    case = shelf.case("AddRmsNorm", shapes, "float16", platform="910B2", outputs="y")
    (only,) = json.loads(launch_files(case, case.rule)["msprof.json"])["test_cases"]
    assert only["param_desc"][-2]["user_workspace_size"] >= 2**24 + 4 * 2048 * 16384


def test_an_msprof_case_names_files_that_exist(shelf, tmp_path):
    case = shelf.case("Transpose", [[30, 50]], "float16", perm=[-1, 0])
    shelf.put(case)
    (outcome,) = export([case], shelf.db, "msprof", tmp_path / "out")
    config, folder = json.loads(outcome.path.read_text()), outcome.path.parent
    assert (config["tiling_key"], config["blockdim"]) == (outcome.tiling.key, outcome.tiling.block_dim)
    assert "FILL_IN" in config["kernel_path"] and "not been run on a device" in (folder / "README.txt").read_text()
    ((x, perm, y, workspace, tiling),) = (each["param_desc"] for each in config["test_cases"])
    assert (folder / x["data_path"]).read_bytes() == bytes(3000)
    assert (folder / perm["data_path"]).read_bytes() == struct.pack("<2q", 1, 0)
    assert (y["shape"], workspace["user_workspace_size"]) == ([1500], 16 * 2**20)
    assert (folder / tiling["tiling_data_path"]).read_bytes() == outcome.tiling.data
    assert tiling["tiling_data_size"] == len(outcome.tiling.data)


@pytest.mark.parametrize(
    ("dtype", "attrs", "data"),
    [("float16", {"exponent": 2}, "0040"), ("bfloat16", {"exponent": 0.5}, "003f"), ("int16", {}, "0500")],
)
def test_an_msprof_case_carries_the_exponent(shelf, tmp_path, dtype, attrs, data):
    case = shelf.case(dtype=dtype, **attrs)
    config = write_case(case, case.rule, tmp_path / "case", kernel_path="pow.o")
    assert json.loads(config.read_text())["kernel_path"] == "pow.o"
    assert (tmp_path / "case" / "input1.bin").read_bytes().hex() == data


def arguments_of(case, folder):
    (only,) = json.loads(write_case(case, case.rule, folder).read_text())["test_cases"]
    return [(each["param_type"], each.get("type"), each.get("shape")) for each in only["param_desc"]]


@pytest.mark.parametrize(("dtype", "written"), [("hifloat8", "uint8"), ("float8_e5m2", "uint8"), ("int16", "int16")])
def test_an_msprof_case_has_only_types_that_the_profiler_knows(shelf, tmp_path, dtype, written):
    x, _, y, *_ = arguments_of(shelf.case("Transpose", [[30, 50]], dtype, perm=[1, 0]), tmp_path)
    assert (x, y) == (("input", written, [30, 50]), ("output", written, [1500]))


def test_an_msprof_case_leaves_room_for_an_overrun(shelf, tmp_path):
    case = shelf.case("SimThreadExponential", [[200_000]], platform="910B2")
    assert ("output", "float32", [201_536]) in arguments_of(case, tmp_path)


@pytest.mark.parametrize("name", ["README.txt", "input0.bin", "msprof.json"])
def test_an_msprof_case_replaces_only_an_earlier_one(shelf, tmp_path, name):
    assert arguments_of(shelf.case(), tmp_path / "ours") == arguments_of(shelf.case(), tmp_path / "ours")
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        arguments_of(shelf.case(), tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_an_msprof_case_has_every_output_with_its_own_type(shelf, tmp_path):
    case = shelf.case("AddRmsNorm", [[8, 256], [8, 256], [256]], "bfloat16", platform="910B2")
    outputs = [rest for kind, *rest in arguments_of(case, tmp_path) if kind == "output"]
    assert outputs == [["bfloat16", [2048]], ["float32", [8]], ["bfloat16", [2048]]]
