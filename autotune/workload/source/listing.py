"""Which operators of the declared checkouts can be tuned, and why the others cannot."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ....tiling.chips import find_platform
from ....tiling.errors import ProblemError
from ....tiling.registry import checked_out, copies_of, is_port
from ....tiling.source.index import Listed
from ....tiling.source.operator import load_source
from ...evaluate.trial_build import build_kernel

MOST_COMPILED = 16  # operators that are compiled unasked; each takes some seconds
_CHIP = "Ascend910B2"


@dataclass(frozen=True)
class SourceInfo:
    op: str
    folder: str
    ok: bool
    reason: str | None
    compiled: bool  # whether `ok` rests on compiling the host and the kernel, or only on reading them
    experimental: bool  # then it does not serve the rows of a profile
    overridden_by: str | None  # "a port", or the folder of the copy that has this type's name
    vendor: bool = False  # it is no port

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def source_operators(compile: bool | None) -> Iterator[SourceInfo]:
    every = checked_out()
    if compile is None:
        compile = sum(not each.refusal for each in every) <= MOST_COMPILED
    for each in every:
        try:
            reason, compiled = each.refusal, not each.refusal and _examine(each, compile)
        except ProblemError as error:
            reason, compiled = str(error).removeprefix(f"{each.type} cannot be run from its source: "), False
        used = copies_of(each.type)[0]
        other = "a port" if is_port(each.type) else None if each is used else str(used.folder)
        yield SourceInfo(each.type, str(each.folder), not reason, reason, compiled, each.is_experimental, other)


def _examine(listed: Listed, compile: bool) -> bool:
    """Whether it was compiled. Without a host, only a problem says which dtypes the kernel is built for."""
    operator = load_source(listed.folder, listed.type)
    host = operator.host
    definition = host.definition(find_platform(_CHIP)) if compile else None
    if definition is None:
        return False
    if not definition.has_tiling:
        raise ProblemError("its host registers no tiling function for the 910B")
    build_kernel(operator, definition)
    return True
