"""Tell users what became of the tilings that they offered."""

from dataclasses import replace

from ....tiling.case import Case
from ....tiling.operator import Tiling
from ...options import Options
from ...results import Result
from ...search.choose import objection_to
from ...search.finalists import Finalists
from ...search.space import Space, violation_of_offer
from ...wording import microseconds


def with_offers(case: Case, result: Result, options: Options) -> Result:
    if not (offered := options.offered(case)):
        return result
    finalists, space = Finalists(case), Space(case, options)

    def fate(tiling: Tiling) -> str:
        if tiling == result.best:
            return "it won"
        if fault := violation_of_offer(space, tiling):
            return f"it is unsafe: {fault}"
        time_us, winner_us = finalists.time(tiling), finalists.time(result.best)
        if limit := options.objection(case, tiling):
            return f"it {limit}"
        if time_us >= winner_us:
            return f"it takes {microseconds(time_us)} µs simulated, {time_us / winner_us - 1:.1%} more than the winner"
        objection = objection_to(tiling, finalists, options) or "a device has chosen the winner"
        return f"it takes {microseconds(time_us)} µs simulated, but {objection}"

    return replace(result, offers=tuple(map(fate, offered)))
