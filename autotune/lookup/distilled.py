"""Answer a lookup from a distilled rule, with the tiling that a host with the exported header would launch."""

from collections.abc import Sequence

from ...db.record import StoredRule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ..families.select import family_of, in_precedence, objection
from ..options import Options
from ..records.select import check
from ..results import Found
from .found import found_for


def from_rules(case: Case, rules: Sequence[StoredRule], wanted: Options) -> Found | None:
    """None outside every family. Raises `ProblemError` if the rule may not go out, or the launch is unsafe."""
    families = ((stored, family) for stored in rules if (family := family_of(stored, case)))
    holding = [(stored, family) for stored, family in families if family.values_of(case) is not None]
    if not holding:
        return None
    offered = next(iter(in_precedence(holding, wanted)), None)
    if offered is None:
        raise ProblemError(f"it {objection(holding[0][0], case, wanted)}")
    from ..families.stored import rule_of  # loads NumPy

    rule = rule_of(offered.stored, case)
    # A header keeps its rules away from a shape on which any tiling has failed.
    tiling = case.rule if wanted.withdrawn else rule.tiling(case) or case.rule
    if tiling == case.rule and (limit := wanted.objection(case, tiling)):
        raise ProblemError(f"it leaves this shape to the baseline, which {limit}")
    check(case, tiling, "addresses")
    origin = f"from the rule for {offered.family.describe()}"
    if tiling == case.rule:
        origin += f", which keeps {case.baseline_name} here"
    notes = [origin, *offered.notes(case, wanted)]
    return found_for(case, "distilled", tiling, "simulated", None, notes, stale=bool(offered.stale))
