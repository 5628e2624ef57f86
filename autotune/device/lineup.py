"""The tilings of one problem that go to a device beside the vendor's."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...costmodel.model import CostModel
from ...db.reader import Held
from ...db.record import StoredRule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..families.select import family_of
from ..families.stored import rule_of
from ..options import Options
from ..records import Hint, digest_of
from ..records.select import Usable, judged
from ..search.finalists import Finalists
from ..search.tune import find_finalists
from .shortlist import shortlist

_MOST_STORED_WINNERS = 4


class Lineup(NamedTuple):
    finalists: Finalists
    options: Options
    candidates: Sequence[Tiling]
    incumbents: Sequence[Tiling]  # the candidates that the store serves
    rule_violation: str | None

    @property
    def case(self) -> Case:
        return self.finalists.case

    @property
    def margin(self) -> float | None:
        """The percent by which a winner must beat the vendor's tiling, or None if that may not win."""
        may_win = not self.rule_violation and self.options.admits(self.case, self.case.rule)
        return self.options.min_gain if may_win else None


def line_up(
    case: Case, options: Options, hints: Sequence[Hint], model: CostModel | None, incumbents: Sequence[Tiling] = ()
) -> Lineup:
    finalists = find_finalists(case, options, hints, model)
    candidates = shortlist(finalists, options, model or evaluator(case).model, incumbents)
    violation = evaluator(case).violation(case.rule, options.verification(case.form))
    lineup = Lineup(finalists, options, candidates, incumbents, violation)
    if not candidates and lineup.margin is None:
        fault = f"is unsafe: {violation}" if violation else options.objection(case, case.rule)
        raise ProblemError(f"no safe tiling was found, and the vendor's {fault}")
    return lineup


def incumbents(case: Case, held: Held, rules: Sequence[StoredRule], options: Options) -> list[Tiling]:
    """What the store's records and distilled rules give this problem, which a measurement must include.

    Withdrawn tilings come too, so that they can be cleared.
    """
    verdicts = judged(case, Held(held.records), options, deploying=True)
    winners = dict.fromkeys(each.tiling for each in verdicts if isinstance(each, Usable) and each.tiling != case.rule)
    stored = sorted(winners, key=lambda tiling: digest_of(case, tiling) in held.withdrawn)[:_MOST_STORED_WINNERS]
    return list(dict.fromkeys([*stored, *_distilled(case, rules, options)]))


def _distilled(case: Case, rules: Sequence[StoredRule], options: Options) -> Iterator[Tiling]:
    for stored in rules:
        family = family_of(stored, case)
        if family is None or family.values_of(case) is None:
            continue
        with suppress(ProblemError):  # a damaged rule serves nothing
            tiling = rule_of(stored, case).tiling(case) or case.rule
            allowed = tiling != case.rule and options.admits(case, tiling)
            if allowed and not evaluator(case).violation(tiling, options.verification(case.form)):
                yield tiling
