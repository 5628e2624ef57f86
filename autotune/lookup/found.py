"""The answer to a lookup, with all that its user must know about the tiling."""

from collections.abc import Iterable
from typing import Literal

from ...db.record import Evidence
from ...tiling.case import Case
from ...tiling.operator import Tiling
from ..evaluate import bit_change
from ..results import Found


def found_for(
    case: Case,
    source: Literal["distilled", "nearest"],
    tiling: Tiling,
    evidence: Evidence,
    speedup: float | None,
    notes: Iterable[str],
    stale: bool = False,
) -> Found:
    return Found(
        case.problem,
        source,
        tiling,
        evidence=evidence,
        speedup=speedup,
        stale=stale,
        unconfirmed=tuple(case.operator.unconfirmed(case.form, tiling, case.rule)),
        notes=tuple(notes),
        bit_change=bit_change(case, tiling),
    )
