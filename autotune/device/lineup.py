"""The few tilings of one problem that go to a device beside the vendor's: fast on the simulator, unlike, and safe.

The simulator's ten best are often nearly the same tiling, and a device would give them all the same time.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ...costmodel.model import CostModel
from ...kernels.lang.isa import Array
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..options import Options
from ..records import Hint
from ..records.gate import loss_elsewhere
from ..search.candidates import Candidates, Effort
from ..search.choose import choose
from ..search.finalists import Finalists
from ..search.space import Space
from ..search.tune import run_study

HANDFUL = 6  # besides the vendor's tiling
_EFFORT, _TOPPED_UP = Effort(drawn=1200, varied=200, rounds=1), 12
_SLOWNESS_EXPONENT = 5  # a tiling 15% slower than the best must be twice as novel to be taken first
_OTHER_TEMPLATE = 3.0  # as novel as this many doublings of the cores or of the tile
_LEAST_NOVELTY = 0.01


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
    finalists = run_study(case, options, hints, model).finalists
    candidates = shortlist(finalists, options, model or evaluator(case).model, incumbents)
    violation = evaluator(case).violation(case.rule, options.verification(case.form))
    lineup = Lineup(finalists, options, candidates, incumbents, violation)
    if not candidates and lineup.margin is None:
        fault = f"is unsafe: {violation}" if violation else options.objection(case, case.rule)
        raise ProblemError(f"no safe tiling was found, and {case.baseline_name} {fault}")
    return lineup


def shortlist(
    finalists: Finalists, options: Options, model: CostModel | None, incumbents: Sequence[Tiling] = ()
) -> list[Tiling]:
    """The incumbents come first, and then the tiling that would win without a device. The vendor's is left out."""
    case, favourite = finalists.case, []
    with suppress(ProblemError):  # nothing safe so far
        favourite = [choose(finalists, options).tiling]
    if model is not None:
        _top_up(finalists, options, model)
    ranked = finalists.ranked()
    steps = [finalists.schedule(tiling).main.steps_by_block for tiling in ranked]
    order = _spread(
        np.array([finalists.times_us[tiling] for tiling in ranked]),
        [tiling.template for tiling in ranked],
        np.log2(np.array([(np.count_nonzero(counts), counts.sum()) for counts in steps]).clip(1)),
        taken=[ranked.index(tiling) for tiling in (case.rule, *favourite)],
    )
    wanted = (
        tiling
        for tiling in chain(favourite, (ranked[entry] for entry in order))
        if tiling != case.rule and tiling not in incumbents and options.admits(case, tiling)
        if tiling in favourite or not loss_elsewhere(finalists.context_speedups(tiling), case.problem.context)
    )
    verify = options.verification(case.form)
    safe = (tiling for tiling in wanted if not evaluator(case).violation(tiling, verify))
    return [*incumbents, *islice(safe, max(HANDFUL - len(incumbents), 1))]


def _top_up(finalists: Finalists, options: Options, model: CostModel) -> None:
    """Simulate a spread of the cost model's candidates. A search that stops early leaves few finalists."""
    candidates = Candidates(Space(finalists.case, options, for_measuring=True), model)
    candidates.explore(_EFFORT, np.random.default_rng(options.seed))
    if len(candidates):
        templates = [candidates.space.lattices[layout].layout.template for layout in candidates.layout]
        places = np.log2(np.column_stack([candidates.blocks, candidates.steps]).clip(1))
        for entry in islice(_spread(candidates.predicted_us, templates, places), _TOPPED_UP):
            finalists.time(candidates.tiling(entry))


def _spread(times_us: Array, templates: Sequence[str], places: Array, taken: Sequence[int] = ()) -> Iterator[int]:
    """Every entry not yet taken: next is the one with the highest product of speed and distance from those before.

    `places` has a row for each entry: log2 of its cores and of its tiles.
    """
    names, speed = np.array(templates), (times_us.min() / times_us) ** _SLOWNESS_EXPONENT
    novelty, left = np.full(len(times_us), _OTHER_TEMPLATE), np.ones(len(times_us), np.bool_)

    def take(entry: int) -> int:
        distance = abs(places - places[entry]).sum(axis=1) + _OTHER_TEMPLATE * (names != names[entry])
        np.minimum(novelty, distance + _LEAST_NOVELTY, out=novelty)
        left[entry] = False
        return entry

    for entry in taken:
        take(entry)
    while left.any():
        yield take(int(np.where(left, novelty * speed, -1).argmax()))
