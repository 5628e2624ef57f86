"""The user's own copy of the vendor's high-level library, which runs on top of the model of the basic API.

It gives a routine's real instructions and its real last bits. Its licence does not let tiletune ship it.
"""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

from ...tiling.errors import ProblemError
from ...tiling.source.text import read_source, without_comments
from ...tiling.source.toolchain import Unit

VARIABLE = "TILETUNE_ASCENDC"
_IN_TOOLKIT = ("asc", "*-linux/asc")
_STRUCTS = "impl/basic_api/utils/kernel_utils_struct_norm_sort.h"  # the routines' own, though kept elsewhere
_FAMILIES = (
    "activation",
    "filter",
    "index",
    "math",
    "normalization",
    "pad",
    "quantization",
    "reduce",
    "select",
    "sort",
)
_ROUTINE = re.compile(r"\b(?:void|bool)\s+([A-Z]\w+)\s*\(")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"(?P<name>[^"\n]+)"', re.MULTILINE)
# The basic API has these names too, so only the library's way of calling them counts.
_SHARED_NAMES = {
    **dict.fromkeys(("ReduceSum", "ReduceMax", "ReduceMin"), r"\bPattern\s*::"),
    "Exp": r"\bExp\s*<[^>,]+,\s*\d",
    "Select": r"\bSelectWithBytesMask",
    "Axpy": r"\bAxpy\s*<[^>,]+,[^>,]+,[^>]+>\s*\((?:[^,;]+,){4}[^,;]+;",
    "Sort": r"\bSortConfig\b",
}
_OLD_NAMES = {"BroadCast": "Broadcast", "ArithProgression": "Arange", "SelectWithBytesMask": "Select"}
_NOT_NEEDED = re.compile(r"api_check|_(?:c310|3510|l300|l311|v200|v300|v100)\w*\.h|regbase|_tiling(?:data|_intf)?\.h")


def library_folder() -> Path | None:
    """The one that holds `include/adv_api`: a checkout of asc-devkit, or `asc` in a CANN toolkit."""
    if VARIABLE in os.environ:
        named = os.environ[VARIABLE]
        if named and not Path(named, "include", "adv_api").is_dir():
            raise ProblemError(f"{VARIABLE} is {named!r}, which has no include/adv_api; correct it or unset it")
        return Path(named).resolve() if named else None
    home = os.environ.get("ASCEND_HOME_PATH")
    found = (folder for pattern in _IN_TOOLKIT for folder in Path(home).glob(pattern)) if home else ()
    return next((folder.resolve() for folder in found if (folder / "include" / "adv_api").is_dir()), None)


def routines_for(code: str) -> Unit | None:
    """The headers of the routines that the code names, with all that they include of the library itself."""
    if (root := library_folder()) is None:
        return None
    called = set(re.findall(r"\b([A-Z]\w+)\s*[<(]", code))
    called |= {_OLD_NAMES[name] for name in called & _OLD_NAMES.keys()}
    named = [name for name in _headers(root) if name in called and re.search(_SHARED_NAMES.get(name, ""), code)]
    headers = list(dict.fromkeys(header for name in named for header in _headers(root)[name]))
    if not headers:
        return None
    headers[:0] = root.glob(_STRUCTS)
    main = "#include <library/vendor.h>\n" + "".join(f'#include "{_flat(header)}"\n' for header in headers)
    files = {"tiletune_routines.h": main}
    for header in headers:  # which grows
        files[_flat(header)], included = _staged(header, root)
        headers += [each for each in included if each not in headers]
    return Unit("tiletune_routines.h", files)


@cache
def _headers(root: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for family in _FAMILIES:
        for header in sorted((root / "include" / "adv_api" / family).glob("*.h")):
            for name in dict.fromkeys(_ROUTINE.findall(read_source(header))):
                if not header.name.startswith("kernel_operator_"):
                    found.setdefault(name, []).append(header)
    return found


@cache
def _staged(header: Path, root: Path) -> tuple[str, tuple[Path, ...]]:
    """Includes of the basic API are dropped. The absolute name keeps findings from pointing into the file."""
    included: list[Path] = []

    def rewritten(include: re.Match[str]) -> str:
        places = (
            Path(os.path.normpath(folder / include["name"])) for folder in (header.parent, root, root / "include")
        )
        target = next((place for place in places if place.is_file()), None)
        if target is None or "adv_api" not in target.parts or _NOT_NEEDED.search(os.path.relpath(target, root)):
            return ""
        included.append(target)
        return f'#include "{_flat(target)}"'

    text = _INCLUDE.sub(rewritten, without_comments(read_source(header)))
    return f'#line 1 "/{header.name}"\n{text}\n', tuple(dict.fromkeys(included))


def _flat(header: Path) -> str:
    within = "/".join(header.parts[-3:])
    return f"tiletune_{hashlib.sha256(within.encode()).hexdigest()[:8]}_{header.name}"
