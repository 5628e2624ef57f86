"""The files around an operator: where an `#include` leads, without the include paths of a build script."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

SOURCES = (".cpp", ".cc", ".cxx")
KERNEL_SOURCES = (*SOURCES, ".asc")
_HEADERS = (".h", ".hpp", ".inc")
# Tests hold imitations of real headers, and the others hold code for frameworks or for the chip's CPU.
_NOT_OPERATOR_CODE = {"tests", "test", "docs", "build", "build_out", "third_party", "stub", "op_kernel_aicpu"}
_MOST_LEVELS = 6
_OTHER_CHIPS = re.compile(
    r"(?<![a-z])arch(?:35|38|31|20)|reg_?base|_apt\.|(?:^|[/_])(?:simt|ascend950|v35)[/_.]", re.IGNORECASE
)
# Headers of the CANN toolkit. A file of the checkout that merely has the same name is not what they mean.
_TOOLKIT = re.compile(
    r"(?:register|exe_graph|graph|platform|runtime|op_common|ascendc|atvoss|kernel_tiling|lib|adv_api|basic_api|sys"
    r"|util|opdev|aclnn|acl|toolchain|base)/|(?:op_host/util|tiling/platform)/|tiling/tiling_api\.h|log/log\.h"
    r"|kernel_(?:operator\w*|log|type|utils|tensor|common)\.h|(?:math|string|time|stdint|stdio|stdlib|securec|unistd|dlfcn|fcntl)\.h"
)


def is_for_other_chips(name: str) -> bool:
    """Whether a file's name, relative to its operator, marks it as written for the 950 or for an inference chip."""
    return bool(_OTHER_CHIPS.search(name))


def is_installed(spelling: str) -> bool:
    """Whether an include means a header of the toolkit or of the C++ library."""
    return "." not in spelling or bool(_TOOLKIT.match(spelling))


def walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, in a fixed order, and only where operators' code can be."""
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if name not in _NOT_OPERATOR_CODE and not name.startswith("."))
        yield Path(folder), folders, sorted(name for name in files if not name.startswith("."))


def sources_in(top: Path, suffixes: tuple[str, ...] = SOURCES) -> list[Path]:
    return [folder / name for folder, _, files in walk(top) for name in files if name.endswith(suffixes)]


def code_in(top: Path) -> list[Path]:
    return sources_in(top, KERNEL_SOURCES + _HEADERS)


def checkout_of(operator: Path) -> "Checkout":
    """It reaches up to the highest folder with a CMakeLists.txt, within the operator's repository."""
    root = operator
    for folder in (operator, *operator.parents)[:_MOST_LEVELS]:
        if (folder / "CMakeLists.txt").is_file():
            root = folder
        if (folder / ".git").exists():
            break
    return Checkout(root) if root == operator else _shared_checkout(root)


@lru_cache(maxsize=16)
def _shared_checkout(root: Path) -> "Checkout":
    return Checkout(root)


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root

    def find_include(self, spelling: str, including: Path, operator: Path, side: str) -> Path | None:
        """`side` is `op_host` or `op_kernel`."""
        shared = () if is_installed(spelling) else self._shared_folders(operator)
        folders = (including.parent, operator / side, operator, *shared)
        for folder in folders if "." in spelling else folders[:1]:  # the standard library's names have no suffix
            if os.path.isfile(path := os.path.normpath(f"{folder}/{spelling}")):  # noqa: PTH113 (pathlib is slow)
                return Path(path)
        if is_installed(spelling):
            return None
        other = re.fullmatch(r"\.\./(\w+)/(.+)", spelling)  # the usual case, which needs no search
        if other and (beside := operator.parent / other[1] / side / other[2]).is_file():
            return Path(os.path.normpath(beside))
        return self._nearest_named(spelling, including, side)

    def named(self, name: str) -> list[Path]:
        return self._by_name.get(name, [])

    def _nearest_named(self, spelling: str, including: Path, side: str) -> Path | None:
        """Builds copy files together, so `../other/x.h` can mean `other/op_kernel/x.h`.

        The folders that the spelling names must all be on the file's path, in that order.
        """
        *folders, name = (part for part in spelling.split("/") if part not in ("..", ".", ""))

        def fits(path: Path) -> bool:
            parts = iter(path.relative_to(self.root).parts[:-1])
            return all(folder in parts for folder in folders)

        def distance(path: Path) -> tuple[bool, int, bool, int]:
            shared = len(os.path.commonpath([path, including]))
            other_side = ("op_kernel" in path.parts) != (side == "op_kernel")
            return is_for_other_chips(str(path.relative_to(self.root))), -shared, other_side, len(path.parts)

        return min(filter(fits, self.named(name)), key=distance, default=None)

    def _shared_folders(self, operator: Path) -> list[Path]:
        if operator not in self._shared:
            above = [folder for folder in operator.parents if folder.is_relative_to(self.root)]
            beside = [operator.parent / name for name in ("", "common", "common/inc", "common/include")]
            self._shared[operator] = [found for folder in above for found in _include_folders(folder)] + beside
        return self._shared[operator]

    @cached_property
    def _shared(self) -> dict[Path, list[Path]]:
        return {}

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in code_in(self.root):
            found[path.name].append(path)
        return found


@lru_cache(maxsize=256)
def _include_folders(folder: Path) -> list[Path]:
    """A folder, and those in it or one level down that are named as folders of headers are."""
    patterns = ("inc", "include", "*/inc", "*/include")
    found = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    return [folder, *(path for path in found if path.parent.name not in _NOT_OPERATOR_CODE)]
