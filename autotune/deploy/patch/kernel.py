"""Know a kernel by its text, where it cannot be run. A struct that is ours does not show that it takes our tilings."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ....tiling.digest import digest
from ....tiling.errors import ProblemError
from ....tiling.host import HostSource
from ....tiling.operator import Operator
from ....tiling.source.checkout import code_in, is_for_other_chips
from ....tiling.source.text import read_source, without_comments


def require_known_kernel(operator: Operator[Any], where: HostSource, folder: Path) -> None:
    """Raises `ProblemError` unless the kernel's source is that of a release which has been checked."""
    if code_digest(map(read_source, kernel_files(operator, folder))) not in where.kernels["releases"].values():
        unknown = "the code in op_kernel is not that of a release that tiletune knows, and it cannot be run"
        raise ProblemError(f"{unknown}. Our tilings are only known to fit {where.releases}")


def kernel_files(operator: Operator[Any], folder: Path) -> list[Path]:
    """Without the 950's files, unless the operator is the 950's."""
    files = code_in(folder / "op_kernel")
    if "c310" in operator.archs:
        return files
    return [path for path in files if not is_for_other_chips(path.relative_to(folder).as_posix())]


def code_digest(texts: Iterable[str]) -> str:
    """Comments and white space do not count."""
    return digest([re.findall(r"\w+|\S", without_comments(text).replace("\\\n", "")) for text in texts])
