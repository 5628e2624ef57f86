"""A command for `tiletune tune --measure` that times `torch.matmul` under one record of the knowledge bank.

NOT RUN ON A DEVICE: it follows the torch_npu manual, and is tested only against a stand-in for torch.

    tiletune tune problems.jsonl --measure "python measure_matmul.py --device 0"

tiletune appends a folder that holds case.json and a bank with the one record. The host reads a bank once, so each run
is a process of its own. It fails if the product is wrong, and else prints microseconds. It needs torch and torch_npu,
and not tiletune, so it also serves a kit.

If every tiling of a shape takes the same time, the call most likely runs as MatMulV2, which ignores the bank.
"""

import argparse
import json
import os
import statistics
import sys
from pathlib import Path

FRACTAL_NZ = 29
LAUNCHES = 50
EVICTING_BYTES = 512 * 2**20  # well over any L2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", type=int, default=0, help="the NPU's number")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    case = json.loads((arguments.folder / "case.json").read_text(encoding="utf-8"))
    if case["op"] != "MatMulV3":
        sys.exit(f"this command times MatMulV3, not {case['op']}")

    os.environ["TUNE_BANK_PATH"] = str((arguments.folder / "bank").resolve())  # before the runtime starts
    import torch
    import torch_npu

    torch.npu.set_device(arguments.device)
    if (chip := torch.npu.get_device_name(arguments.device)) != case["platform"]:
        sys.exit(f"the device is an {chip}, and would not read the bank of an {case['platform']}")

    # Small whole numbers add up exactly in float32, in any order, so the product must match bit for bit.
    torch.manual_seed(0)
    dtype, flags = getattr(torch, case["dtype"]), case["tiling_data"]
    stored = [torch.randint(-2, 3, shape).float() for shape in case["shapes"]]
    on_device = [tensor.to(dtype).npu() for tensor in stored]
    if str(case["attrs"].get("weight_nz")).lower() in ("true", "1"):
        torch.npu.config.allow_internal_format = True
        on_device[1] = torch_npu.npu_format_cast(on_device[1], FRACTAL_NZ)

    def product(x1, x2, bias=None):
        x1, x2 = x1.t() if flags["transA"] else x1, x2.t() if flags["transB"] else x2
        return torch.matmul(x1, x2) if bias is None else torch.addmm(bias, x1, x2)

    if not torch.equal(product(*on_device).cpu(), product(*stored).to(dtype)):
        sys.exit("the product differs from the CPU's")
    (arguments.folder / "compared").touch()

    def microseconds(launches):
        start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(launches):
            product(*on_device)
        end.record()
        torch.npu.synchronize()
        return start.elapsed_time(end) * 1000 / launches

    if case["context"] == "back to back":
        times = [microseconds(LAUNCHES) for _ in range(5)]
    else:
        times, other_data = [], torch.zeros(EVICTING_BYTES // 4).npu()
        for _ in range(LAUNCHES):
            other_data.add_(1)
            times.append(microseconds(1))
    print(statistics.median(times))


if __name__ == "__main__":
    main()
