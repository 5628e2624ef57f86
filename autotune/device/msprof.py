"""A case for `msprof op --config`, which launches a compiled kernel with given tiling data. None has run on a device.

The format is that of Ascend/msopprof@d6c29df. Whatever the order of the parameters, it passes the kernel all inputs and
then all outputs. Only an input can be null, so an output that the problem leaves out gets a buffer all the same,
as large as the largest, in case the kernel takes the pointer as a sign to write there.
"""

import json
import math
import re
from typing import Any

from ...tiling.case import Case
from ...tiling.deployment import ABSENT
from ...tiling.dtypes import ELEMENT_BYTES
from ...tiling.operator import Tiling
from ...tiling.writing import Content

CONFIG, KERNEL_NAME = "msprof.json", "FILL_IN_KERNEL_NAME"
# The types that the profiler's parser knows. A type only sizes the buffer, so any other is written as raw bits.
_TYPES = re.compile(r"bool|u?int(8|16|32|64)|bfloat16|float(16|32|64)")
_LEAST_WORKSPACE_BYTES = 32  # the parser refuses 0
# The compiler gives a mixed binary one more argument, before the kernel's own: the address by which cores synchronise.
_SYNC_ADDRESS = {"param_type": "fftsAddr", "data_size": 64}


def msprof_files(case: Case, tiling: Tiling, kernel_name: str, kernel_path: str) -> dict[str, Content]:
    """By name, the configuration first. An input of zeros is given as its size."""
    deployment = case.operator.deployment
    data: dict[str, Content] = {"tiling.bin": tiling.data}
    parameters: list[dict[str, Any]] = [_SYNC_ADDRESS] if deployment.mixed_binary else []
    for number, tensor in enumerate(case.operator.kernel_inputs(case.problem, case.form)):
        name = f"input{number}"
        if tensor == ABSENT:
            parameters.append({"param_type": "input", "name": name, "data_path": "null"})
            continue
        data[f"{name}.bin"] = tensor.data or math.prod(tensor.shape) * ELEMENT_BYTES[tensor.dtype]
        described = {"name": name, "type": _type(tensor.dtype), "shape": list(tensor.shape) or [1]}
        parameters.append({"param_type": "input", **described, "data_path": f"./{name}.bin"})
    for number, (dtype, elements) in enumerate(_outputs(case)):
        described = {"name": f"output{number}", "type": _type(dtype), "shape": [elements]}
        parameters.append({"param_type": "output", **described})
    workspace_bytes = max(deployment.launch_workspace_bytes(case.form, tiling), _LEAST_WORKSPACE_BYTES)
    parameters += [
        {"param_type": "workspace", "user_workspace_size": workspace_bytes},
        {"param_type": "tiling", "tiling_data_size": len(tiling.data), "tiling_data_path": "./tiling.bin"},
    ]
    config = {
        "kernel_name": kernel_name,
        "kernel_path": kernel_path,
        "blockdim": tiling.block_dim,
        "tiling_key": tiling.key,
        "mode": "onboard",
        "device_id": 0,
        "magic": "RT_DEV_BINARY_MAGIC_ELF" if deployment.mixed_binary else "RT_DEV_BINARY_MAGIC_ELF_AIVEC",
        "test_cases": [{"case_name": "tiletune", "param_desc": parameters}],
    }
    return {CONFIG: f"{json.dumps(config, indent=2)}\n", **data}


def _outputs(case: Case) -> list[tuple[str, int]]:
    """The dtype and the elements of each buffer."""
    form, deployment = case.form, case.operator.deployment
    overrun = deployment.overrun_elements(form)
    written = {
        tensor.name: (tensor.dtype if form.typed_tensors else case.problem.dtype, tensor.elements + overrun)
        for tensor in form.tensors
        if tensor.role == "output"
    }
    largest = max(written.values(), key=lambda buffer: ELEMENT_BYTES[buffer[0]] * buffer[1])
    return [written.get(name, largest) for name in deployment.output_names(form)]


def _type(dtype: str) -> str:
    return dtype if _TYPES.fullmatch(dtype) else f"uint{8 * ELEMENT_BYTES[dtype]}"
