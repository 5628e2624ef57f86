"""The `msprof` format: a case for `msprof op --config`, which launches a compiled kernel with given tiling data.

No case has been run on a device. The user supplies the kernel's object file and name.
"""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ....tiling.case import Case
from ....tiling.errors import InputError
from ....tiling.operator import Tiling
from ....tiling.writing import Content, claim, write_file, writing
from ...device.folder import LAUNCH
from ...device.msprof import CONFIG, KERNEL_NAME, msprof_files
from ...results import Failure
from ..outcome import Exported
from ..selection import Pick
from .folder import write_folder

KERNEL_PATH = "FILL_IN_PATH_TO_KERNEL.o"
_NOTICE = f"These cases have not been run on a device. Fill in kernel_name and kernel_path in each {CONFIG}."
_README = """\
A case for `msprof op`, written by tiletune. It has not been run on a device.

Problem: {problem}
Tiling: key {key}, block dim {block_dim}
Evidence: {evidence}

1. In {config}, set kernel_path to the operator's compiled kernel (the .o for this dtype that holds this key),
   and kernel_name to that kernel's name.
2. For a kernel of your own, see that param_desc follows the order of its arguments.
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
    if not readme.exists() and not Path(folder, LAUNCH).exists():  # neither an earlier case nor a run's folder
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
    problem = json.dumps(case.problem.to_json(), default=str)
    readme = _README.format(
        problem=problem, key=tiling.key, block_dim=tiling.block_dim, evidence=evidence, config=CONFIG
    )
    return {**msprof_files(case, tiling, kernel_name, kernel_path), "README.txt": readme}
