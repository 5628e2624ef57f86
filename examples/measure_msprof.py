"""A command for `tiletune tune --measure` that times one tiling with `msprof op`.

NOT RUN ON A DEVICE: it follows the msprof manual, and is tested only against a stand-in program.

    tiletune tune problems.jsonl --measure "python measure_msprof.py --kernel-path kernel.o --kernel-name NAME"

tiletune appends a folder that holds case.json and tiling.bin. This adds a configuration and input files to it, and
runs the profiler there. tiletune then reads the OpBasicInfo.csv that the profiler leaves.

One object file serves one operator and dtype. To tune several at once, put {op}, {dtype} or {tiling_key} in the
kernel's path or name.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import tiletune

LAST_LINES = 5  # of the profiler's log, quoted when it leaves no time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kernel-path", required=True, help="the operator's compiled kernel (.o)")
    parser.add_argument("--kernel-name", required=True, help="the kernel's name in that file")
    parser.add_argument("--msprof", default="msprof", help="the profiler: a name on PATH, or an absolute path")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    folder = arguments.folder.resolve()
    launch = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    kernel = Path(arguments.kernel_path.format_map(launch)).resolve()
    if not kernel.is_file():
        sys.exit(f"{kernel}: no such kernel file")
    name = arguments.kernel_name.format_map(launch)
    config = tiletune.msprof_case(launch, launch, folder, kernel_name=name, kernel_path=kernel)
    # The profiler writes under its working directory, and takes an option's value only after "=".
    command = [arguments.msprof, "op", f"--config={config}"]
    profiler = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    # It exits with 0 even when it fails, so the missing file is the only sign.
    if profiler.returncode or not any(folder.rglob("OpBasicInfo*.csv")):
        sys.exit("msprof left no time: " + " | ".join(profiler.stdout.strip().splitlines()[-LAST_LINES:]))


if __name__ == "__main__":
    main()
