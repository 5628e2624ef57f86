"""`msprof_case`: what a `--measure` command needs to hand one tiling to the vendor's profiler."""

from collections.abc import Mapping
from os import fspath
from pathlib import Path
from typing import Any

from ...tiling.operator import Tiling
from .given import AnyProblem, File, one_case


def msprof_case(
    problem: AnyProblem, tiling: Tiling | Mapping[str, Any], folder: File, *, kernel_name: str, kernel_path: File
) -> Path:
    """Write a case into `folder`, and return the file for `msprof op --config=FILE`. The tiling is not checked.

    The `case.json` that `tune --measure` gives its command is both a problem and a tiling.
    """
    from ..deploy.files.msprof import write_case

    case = one_case(problem)
    parsed = tiling if isinstance(tiling, Tiling) else case.parse_tiling(tiling)
    return write_case(case, parsed, folder, kernel_name=kernel_name, kernel_path=fspath(kernel_path))
