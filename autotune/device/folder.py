"""The folder that tells a timing command what to launch."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from ...tiling.case import Case
from ...tiling.deployment import ABSENT
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.writing import Content
from .msprof import KERNEL_NAME, msprof_files

LAUNCH = "case.json"
COMPARED = "compared"  # the command makes this file to say that it has compared the output with a reference


def launch_files(case: Case, tiling: Tiling, rule_violation: str | None = None) -> dict[str, bytes]:
    """By name. `case.json` is also a line that `check` and `simulate` accept."""
    deployment = case.operator.deployment
    launch = {
        "platform": case.platform.soc or case.platform.name,  # the other host lacks a user's platform file
        "workspace_bytes": deployment.launch_workspace_bytes(case.form, tiling),
        "tiling_data_size": len(tiling.data),
        "baseline": tiling == case.rule,
        "harm": rule_violation if tiling == case.rule else None,
    }
    files: dict[str, Content] = {LAUNCH: json.dumps(case.problem.to_json() | tiling.to_json() | launch) + "\n"}
    files["tiling.bin"] = tiling.data
    with suppress(ProblemError):  # where msprof cannot launch the kernel, the user's own command may
        files |= msprof_files(case, tiling, KERNEL_NAME, "./kernel.o")
        files["msprof.txt"] = _for_launcher(case, tiling, files)
    files |= deployment.run_files(case.form, case.platform, tiling, case.rule)
    stored = {name: content for name, content in files.items() if not isinstance(content, int)}
    return {name: content.encode() if isinstance(content, str) else content for name, content in stored.items()}


def _for_launcher(case: Case, tiling: Tiling, files: Mapping[str, Content]) -> str:
    """What `msprof.sh` reads: the words that name the kernel, then the inputs of zeros that it makes on the host."""
    inputs = case.operator.kernel_inputs(case.problem, case.form)
    dtypes = "_".join(tensor.dtype for tensor in inputs if tensor != ABSENT)
    op = re.sub(r"\W", "_", case.operator.name, flags=re.ASCII)
    zeros = "".join(f"{name} {size}\n" for name, size in files.items() if isinstance(size, int))
    return f"{op} {case.problem.dtype} {tiling.key} {dtypes}\n{zeros}"
