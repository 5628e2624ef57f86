"""The tilings that the store serves for a problem now. A measurement must include them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...db.reader import Held
from ...db.record import StoredRule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..families.stored import holding, rule_of
from ..options import Options
from ..records import digest_of
from ..records.select import Usable, judged

_MOST_STORED_WINNERS = 4


def incumbents(case: Case, held: Held, rules: Sequence[StoredRule], options: Options) -> list[Tiling]:
    """From records and distilled rules. Withdrawn tilings come too, so that they can be cleared."""
    verdicts = judged(case, Held(held.records), options, deploying=True)
    winners = dict.fromkeys(each.tiling for each in verdicts if isinstance(each, Usable) and each.tiling != case.rule)
    stored = sorted(winners, key=lambda tiling: digest_of(case, tiling) in held.withdrawn)[:_MOST_STORED_WINNERS]
    return list(dict.fromkeys([*stored, *_distilled(case, rules, options)]))


def _distilled(case: Case, rules: Sequence[StoredRule], options: Options) -> Iterator[Tiling]:
    for stored, _ in holding(rules, [case]):
        with suppress(ProblemError):  # a damaged rule serves nothing
            tiling = rule_of(stored, case).tiling(case) or case.rule
            allowed = tiling != case.rule and options.admits(case, tiling)
            if allowed and not evaluator(case).violation(tiling, options.verification(case.form)):
                yield tiling
