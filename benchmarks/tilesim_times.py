"""Time matrix products with TileSim, from Huawei's `msopmodeling`. matmul_accuracy.py runs this as a process.

It reads JSON tilings from standard input, and prints their times and the mean CPU seconds for one. TileSim ships no
910B3, so its 910B1 gets that chip's clock and core count. It knows no transposes or L2 tiles, and one depth of L1 slab.
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(str(distribution("msopmodeling").locate_file("tilesim")))
AS_910B3 = {"clock_freq: 1850": "clock_freq: 1800", "cube_core_num: 24": "cube_core_num: 20"}


def chip_file(folder: Path) -> Path:
    path = shutil.copytree(ROOT / "core/config/arc_config/910B1", folder / "910B1") / "910B1.yaml"
    text = path.read_text(encoding="utf-8")
    for old, new in AS_910B3.items():
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")
    return path


def request(t: dict[str, int], chip: Path) -> dict[str, object]:
    slab = t["baseK"] * min(t["stepKa"], t["stepKb"])
    return {
        "op_name": "MatMulV2",
        "input_shapes": [[t["M"], t["Ka"]], [t["Ka"], t["N"]]],
        "output_shapes": [[t["M"], t["N"]]],
        "input_precision": ["DT_BF16"] * 2,
        "output_precision": ["DT_BF16"],
        "core_num": t["usedCoreNum"],
        "tiling_config": [[["catlass", t["baseM"], t["baseN"], t["baseK"], slab, t["usedCoreNum"], 1, 0]]],
        "accelerator": str(chip),
    }


def main() -> None:
    sys.path.insert(0, str(ROOT))
    from api.operator_api.op_latency_predict_engineering import op_latency_predict

    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(sys.stderr):  # it leaves files behind
        chip = chip_file(Path(folder))
        requests, start = [json.dumps(request(each, chip)) for each in json.load(sys.stdin)], time.process_time()
        times_us = {each: op_latency_predict(json.loads(each))["latency"] for each in dict.fromkeys(requests)}
    cpu_s = (time.process_time() - start) / len(times_us)
    print(json.dumps({"times_us": [times_us[each] for each in requests], "cpu_s": cpu_s}))


if __name__ == "__main__":
    main()
