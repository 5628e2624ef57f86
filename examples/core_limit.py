"""Time each entry of `tiletune export --format limits` on your chip, with its core limit and without.

NOT RUN ON A DEVICE: it follows the torch_npu manual, and is tested only against a stand-in for torch.

    tiletune compare kernel_details.csv --platform Ascend910B2
    tiletune export --format limits --out limits.json
    python core_limit.py limits.json

A host function reads the stream's limit when its launch is captured, so replaying the graph costs nothing more. To use
a limit in a model, put `with core_limit(n):` around the call, in the code that is captured. It needs torch and
torch_npu, and not tiletune. A graph repeats one launch, so the times are those of the context 'back to back'.
"""

import argparse
import json
import statistics
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
import torch_npu

LAUNCHES, ROUNDS = 200, 9
CALLS = {  # add your own operator: a function of its inputs and attributes
    "RmsNorm": lambda x, attrs: torch_npu.npu_rms_norm(*x, attrs.get("epsilon", 1e-6)),
    "AddRmsNorm": lambda x, attrs: torch_npu.npu_add_rms_norm(*x, attrs.get("epsilon", 1e-6)),
    "SwiGlu": lambda x, attrs: [torch_npu.npu_swiglu(*x, attrs.get("dim", -1))],
    "InterleaveRope": lambda x, attrs: [torch_npu.npu_interleave_rope(*x)],
}


@contextmanager
def core_limit(vector_cores):
    """For the launches on the current stream. An earlier limit of that stream is restored."""
    stream = torch.npu.current_stream()
    before = torch.npu.get_stream_limit(stream)
    torch.npu.set_stream_limit(stream, vector_num=vector_cores)
    try:
        yield
    finally:
        torch.npu.set_stream_limit(stream, before["cube_core_num"], before["vector_core_num"])


def captured(call, limit):
    """A graph of many launches, and the outputs of the last."""
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph, stream=torch.npu.Stream()), core_limit(limit) if limit else nullcontext():
        for _ in range(LAUNCHES):
            outputs = call()
    return graph, outputs


def microseconds(graph):
    start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
    start.record()
    graph.replay()
    end.record()
    torch.npu.synchronize()
    return start.elapsed_time(end) * 1000 / LAUNCHES


def compare(entry):
    """Whether the outputs are the same, and a line about it."""
    dtypes = [entry["dtype"], *[entry["attrs"].get("gamma_dtype", entry["dtype"])] * (len(entry["shapes"]) - 1)]
    inputs = [torch.randn(shape).to(getattr(torch, dtype)).npu() for shape, dtype in zip(entry["shapes"], dtypes)]

    def call():
        return CALLS[entry["op"]](inputs, entry["attrs"])

    call()  # loads the kernel, which a capture may not do
    torch.npu.synchronize()
    (whole, wanted), (limited, got) = captured(call, None), captured(call, entry["vector_cores"])
    rounds = [(microseconds(whole), microseconds(limited)) for _ in range(ROUNDS)]
    before, after = map(statistics.median, zip(*rounds))
    same = all(map(torch.equal, wanted, got))
    measured = f"measured {before:.2f} -> {after:.2f} us, {before / after:.2f}x"
    claimed = f"{entry['evidence']} {entry['speedup']:.2f}x {entry['timed_in']}"
    return same, f"{entry['vector_cores']} cores: {measured} ({claimed}); {'same' if same else 'OTHER'} bits"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", type=int, default=0, help="the NPU's number")
    parser.add_argument("limits", type=Path)
    arguments = parser.parse_args()
    torch.npu.config.allow_internal_format = False  # a limit needs this
    torch.npu.set_device(arguments.device)
    chip, all_same = torch.npu.get_device_name(arguments.device), True
    for entry in json.loads(arguments.limits.read_text(encoding="utf-8"))["limits"]:
        if entry["platform"] != chip:
            line = f"skipped: it is for an {entry['platform']}, and this is an {chip}"
        elif entry["op"] not in CALLS or "outputs" in entry["attrs"]:
            line = "skipped: add its torch call to CALLS"
        else:
            same, line = compare(entry)
            all_same &= same
        print(entry["op"], entry["shapes"], entry["dtype"], line)
    sys.exit(not all_same)


if __name__ == "__main__":
    main()
