"""The `msprof` format: a case for `msprof op --config`, which launches a compiled kernel with given tiling data.

No case has been run on a device. The user supplies the kernel's object file and name.
"""

import json
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ....tiling.case import Case
from ....tiling.dtypes import ELEMENT_BYTES
from ....tiling.errors import InputError
from ....tiling.operator import Tiling
from ....tiling.writing import Content, claim, write_file, writing
from ...results import Failure
from ..outcome import Exported
from ..selection import Pick
from .folder import write_folder

CONFIG = "msprof.json"  # not case.json, which `tune --measure` keeps in the same folder
KERNEL_NAME, KERNEL_PATH = "FILL_IN_KERNEL_NAME", "FILL_IN_PATH_TO_KERNEL.o"
# The types that the profiler's parser knows. A type only sizes the buffer, so any other is written as raw bits.
_TYPES = re.compile(r"bool|u?int(8|16|32|64)|bfloat16|float(16|32|64)")
_LEAST_WORKSPACE_BYTES = 32  # the parser refuses 0
_NOTICE = f"These cases have not been run on a device. Fill in kernel_name and kernel_path in each {CONFIG}."
_README = """\
A case for `msprof op`, written by tiletune. It has not been run on a device.

Problem: {problem}
Tiling: key {key}, block dim {block_dim}
Evidence: {evidence}

1. In {config}, set kernel_path to the operator's compiled kernel (the .o for this dtype that holds this key),
   and kernel_name to that kernel's name.
2. See that param_desc follows the order of the kernel's arguments. The magic is that of a vector kernel.
3. The input files hold zeros, apart from values that the problem states. Put real data in them if the time depends
   on it. A later export into the same folder replaces these files.
4. In this folder, run `msprof op --config={config}`. The time is in the OpBasicInfo.csv that it leaves.
   It exits with 0 even when it fails, and then leaves none.
"""


def write_case(
    case: Case,
    tiling: Tiling,
    folder: str | os.PathLike[str],
    *,
    kernel_name: str = KERNEL_NAME,
    kernel_path: str = KERNEL_PATH,
) -> Path:
    """Write one case into `folder`, and return the path of its configuration. The tiling is not checked here."""
    if not re.fullmatch(r"\w+", kernel_name, re.ASCII):
        raise InputError(f"msprof takes only letters, digits and _ in a kernel's name, not {kernel_name!r}")
    files = _case_files(case, tiling, "none is stated", kernel_name, kernel_path)
    readme = Path(folder, "README.txt")
    claim(readme, _README.partition(".")[0])
    if not readme.exists():  # then this is no earlier case, and may hold nothing of these names but the same bytes
        for name, content in files.items():
            with writing(path := Path(folder, name)):
                if path.exists() and path.read_bytes() != content:
                    raise InputError(f"{path} is not from an earlier case; remove it, or write elsewhere")
    for name, content in files.items():
        write_file(Path(folder, name), content)
    return Path(folder, CONFIG)


def write(picks: Iterable[Pick | Failure], out: Path) -> list[Exported | Failure]:
    def render(pick: Pick, stem: str) -> dict[str, Content]:
        evidence = "; ".join(filter(None, (pick.outcome.statement, pick.outcome.note)))
        files = _case_files(pick.case, pick.outcome.tiling, evidence, KERNEL_NAME, KERNEL_PATH)
        return {f"{stem}/{name}": content for name, content in files.items()}

    return write_folder(picks, out, render, _NOTICE)


def _case_files(case: Case, tiling: Tiling, evidence: str, kernel_name: str, kernel_path: str) -> dict[str, Content]:
    data: dict[str, Content] = {"tiling.bin": tiling.data}
    arguments: list[dict[str, Any]] = []
    for number, tensor in enumerate(case.operator.kernel_inputs(case.problem, case.form)):
        name = f"input{number}"
        data[f"{name}.bin"] = tensor.data or math.prod(tensor.shape) * ELEMENT_BYTES[tensor.dtype]
        described = {"name": name, "type": _type(tensor.dtype), "shape": list(tensor.shape) or [1]}
        arguments.append({"param_type": "input", **described, "data_path": f"./{name}.bin"})
    for number, output in enumerate(tensor for tensor in case.form.tensors if tensor.role == "output"):
        dtype = output.dtype if case.form.typed_tensors else case.problem.dtype
        shape = [output.elements + case.operator.deployment.overrun_elements(case.form)]
        arguments.append({"param_type": "output", "name": f"output{number}", "type": _type(dtype), "shape": shape})
    workspace_bytes = max(case.operator.deployment.workspace_bytes(case.form, tiling), _LEAST_WORKSPACE_BYTES)
    arguments += [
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
        "magic": "RT_DEV_BINARY_MAGIC_ELF_AIVEC",
        "test_cases": [{"case_name": "tiletune", "param_desc": arguments}],
    }
    problem = json.dumps(case.problem.to_json(), default=str)
    readme = _README.format(
        problem=problem, key=tiling.key, block_dim=tiling.block_dim, evidence=evidence, config=CONFIG
    )
    texts = {CONFIG: f"{json.dumps(config, indent=2)}\n", "README.txt": readme}
    return {**texts, **data}


def _type(dtype: str) -> str:
    return dtype if _TYPES.fullmatch(dtype) else f"uint{8 * ELEMENT_BYTES[dtype]}"
