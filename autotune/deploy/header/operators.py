"""The C++ that operators bring: their lookup functions, and the lines with which their hosts call them."""

import re
from collections.abc import Collection
from pathlib import Path
from textwrap import indent
from typing import Any

from ....tiling import ops
from ....tiling.errors import InputError
from ....tiling.operator import Operator
from ....tiling.registry import operators
from .arrays import literal

FROM_SOURCE = "an operator from source has a header of its own, which `tiletune patch FOLDER` writes and proves"
_UP_TO_THE_QUERY = re.compile(r".*?\bconst Query query\(.*?\);\n", re.DOTALL)
_WITHOUT_ENTRIES = """\
// This header has nothing for the operators below. Their hosts still compile, and log their misses.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

{}
#pragma GCC diagnostic pop
"""
_DTYPE_LINE = "const auto dtype = context->GetInputDesc(0)->GetDataType();\n"
_HOST_BLOCK = """\
if (auto* tiletune_info = context->GetPlatformInfo(){condition}) {{
    platform_ascendc::PlatformAscendC tiletune_platform(tiletune_info);
    uint64_t tiletune_ub = 0;
    tiletune_platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, tiletune_ub);
    const tiletune::Chip chip{{tiletune_platform.GetCoreNumAiv(), tiletune_ub}};
    const auto shape = [&](size_t i) {{ return tiletune::Dims(context->GetInputShape(i)->GetStorageShape()); }};
{lines}
}}
"""


def lookup_functions(held: Collection[Operator[Any]]) -> str:
    """The whole function of each operator that the header holds, and for the others one that only misses."""
    whole, known = (
        {operator.host_function.lookup for operator in some if operator.host_function} for some in (held, operators())
    )
    known |= set(Path(ops.__file__).parent.rglob("*.h"))  # those for kinds of kernel that only users declare
    texts = {path: path.read_text(encoding="utf-8") for path in whole | known}
    parts = sorted(texts[path] for path in whole)
    missing = []
    for path in known - whole:
        if not (start := _UP_TO_THE_QUERY.match(texts[path])):
            raise InputError(f"{path}: the lookup function must begin with `const Query query(...);`")
        missing.append(start[0] + "    return query.Miss();\n}\n")
    return "\n".join([*parts, _WITHOUT_ENTRIES.format("\n".join(sorted(missing)))] if missing else parts)


def release_notes(held: Collection[Operator[Any]]) -> str:
    """Comment lines that name the vendor's releases, for the operators whose kernels `patch` cannot run."""
    sources = {each.name: each.host_function.source for each in held if each.host_function}
    lines = sorted(f"//   {name}: {source.releases}\n" for name, source in sources.items() if source and source.kernels)
    title = "//\n// The kernels of these releases of the vendor's source are known to take the tilings:\n"
    return "".join([title, *lines]) if lines else ""


def patch_lines(operator: Operator[Any]) -> str:
    """The statement for the operator's host function, to run after the vendor's code has succeeded."""
    host = operator.host_function
    if host is None or not host.lines:
        raise InputError(why_unpatchable(operator))
    tests = " || ".join(f"std::strcmp(context->GetNodeType(), {literal(name)}) == 0" for name in host.node_types)
    dtype = _DTYPE_LINE if re.search(r"\bdtype\b", host.lines) else ""
    condition = f";\n    tiletune_info != nullptr && ({tests})" if tests else ""
    return _HOST_BLOCK.format(condition=condition, lines=indent(dtype + host.lines, "    "))


def why_unpatchable(operator: Operator[Any]) -> str:
    if operator.deployment.route == "bank":
        return f"{operator.name} needs no rebuild: deploy it with --format bank"
    if operator.author == "source":
        return FROM_SOURCE
    return f"{operator.name} has no host function that tiletune can patch"
