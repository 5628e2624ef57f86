"""The example command for `--measure`, against a stand-in that parses its arguments as `msprof op` does."""

import json
import shlex
import subprocess
import sys

import pytest

import tiletune

PROBLEM = {"op": "Pow", "shapes": [[3000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
STAND_IN = """
import json, os, pathlib, sys
(config,) = [word.removeprefix("--config=") for word in sys.argv[2:]]
case = json.loads(pathlib.Path(config).read_text())
assert sys.argv[1] == "op" and os.path.getsize(case["test_cases"][0]["param_desc"][-1]["tiling_data_path"])
if case["kernel_name"] == "Pow_float32":
    pathlib.Path("OpBasicInfo_1.csv").write_text(f"Op Name,Task Duration(us),\\nk,{case['blockdim']},\\n")
print("[ERROR] no such kernel")  # and it exits with 0 all the same
"""


@pytest.mark.parametrize(("name", "works"), [("{op}_{dtype}", True), ("missing", False)])
def test_the_example_leaves_a_time_or_quotes_the_profiler(root, tmp_path, name, works):
    (tmp_path / "case.json").write_text(json.dumps(PROBLEM | tiletune.rule(PROBLEM).to_json()))
    (kernel := tmp_path / "kernel.o").touch()
    (msprof := tmp_path / "msprof").write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", STAND_IN])} "$@"\n')
    msprof.chmod(0o700)
    flags = ["--msprof", msprof, "--kernel-path", kernel, "--kernel-name", name]
    command = [sys.executable, root / "examples" / "measure_msprof.py", *flags, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode == 0, (tmp_path / "OpBasicInfo_1.csv").exists(), done.stdout) == (works, works, "")
    assert works or "no such kernel" in done.stderr
