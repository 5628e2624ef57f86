"""Tune one problem: search, choose, and write the result up as a record that says why it won. Touches no store."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...costmodel.model import CostModel
from ...db.record import Details, Record
from ...kernels.sim.timing import Schedule
from ...tiling.case import Case
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..options import Options
from ..records import Hint, make_record, policy_of
from ..wording import counted
from .choose import Choice, choose, hedges
from .core_limit import best_core_limit, note_core_limit
from .finalists import Finalists
from .quick import EVERYWHERE, quick_search
from .sampler import plan_for
from .study import TilingStudy

_CLEARLY = 1.01


def run_study(case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None) -> TilingStudy:
    """`model` spares a worker from calibrating a user's platform itself."""
    model = model or evaluator(case).model
    evaluator(case).require_tunable()
    if options.timeout:
        evaluator(case).warm_up()
    if case.left_alone:  # only the baseline may win
        options = replace(options, trials=1)
    study = TilingStudy(case, options, hints, model, plan_for(options, model is not None))
    study.search()
    if model and not options.cores_only:
        study.hedge(hedges(study.finalists, options, model))
    return study


def describe(finalists: Finalists, options: Options, choice: Choice) -> Details:
    left_alone, best = finalists.case.left_alone, choice.tiling
    details: Details = {
        "rule_harm": choice.rule_violation,
        "speedup_range": list(choice.speedup_range),
        "bound_us": finalists.evaluator.bound_us(),
        "reason": f"left alone: {left_alone}" if left_alone else why_chosen(finalists, choice),
        "unconfirmed": finalists.evaluator.cautions(best),
        "context_speedups": finalists.context_speedups(best),
        "searches": [] if finalists.budget.timed_out else [list(options.search)],
        "simulations": len(finalists.times_us),
        "timed_out": finalists.budget.timed_out,
    }
    if options.cores_only:
        note_core_limit(details, finalists, choice)
    return details


def tune_case(
    case: Case, options: Options, hints: Sequence[Hint] = (), model: CostModel | None = None, other_bits: bool = True
) -> Record:
    """`other_bits` adds estimates of what `--no-same-bits` would gain, and a core limit alone."""
    study = run_study(case, options, hints, model)
    finalists = study.finalists
    choice = choose(finalists, options)
    times = finalists.times_us[choice.tiling], finalists.rule_time_us
    details = describe(finalists, options, choice)
    if other_bits and (speedup := _other_bits_speedup(study, choice)):
        details["other_bits_speedup"] = speedup
    if other_bits and not options.cores_only and (limited := best_core_limit(finalists, options, choice)):
        note_core_limit(details, finalists, limited)
    return make_record(case, policy_of(options, choice.verified), "simulated", choice.tiling, times, details)


def _other_bits_speedup(study: TilingStudy, choice: Choice) -> float | None:
    """None unless a tiling that changes the output's bits would pass every other test, and clearly beat the winner."""
    finalists, free = study.finalists, replace(study.options, same_bits=False, verify="addresses")
    to_beat_us = finalists.times_us[choice.tiling] / _CLEARLY
    if finalists.budget.out_of_time():
        return None
    if study.candidates is not None and study.candidates.other_bits_us < to_beat_us:
        quick_search(finalists, free, EVERYWHERE)
    elif not choice.lost_to_bits:
        return None
    best = choose(finalists, free).tiling
    if finalists.times_us[best] < to_beat_us and finalists.evaluator.bit_change(best):
        return finalists.speedup(best)
    return None


class _Load(NamedTuple):
    cores: int
    blocks: int
    tiles: int  # on the core that has most
    written_bytes: float  # by the core that writes most

    @classmethod
    def of(cls, case: Case, tiling: Tiling, schedule: Schedule) -> "_Load":
        main = schedule.main
        core = np.arange(len(main.steps_by_block)) % case.platform.core_count(main.core)
        tiles, written = np.bincount(core, main.steps_by_block), np.bincount(core, main.written_bytes_by_block())
        return cls(int((tiles > 0).sum()), tiling.block_dim, int(tiles.max()), float(written.max()))


def why_chosen(finalists: Finalists, choice: Choice) -> str:
    case, best = finalists.case, choice.tiling
    baseline = case.baseline_name
    if best == case.rule:
        if case.layouts and all(layout.for_measuring for layout in case.layouts):
            return f"kept {baseline}: any other changes the kernel, which only a device can judge (--measure)"
        return f"kept {baseline}: {choice.passed_over or 'nothing faster was found'}"
    if choice.rule_violation:
        return f"{baseline} is unsafe: {choice.rule_violation}"
    if case.rule in choice.objections:
        return f"the fastest within the limits; {baseline} is faster, but {choice.objections[case.rule]}"
    if describe := case.template(best.template).describe_change:
        return describe(case.form, best, case.rule)
    return _why_faster(case, best, (finalists.schedule(case.rule), finalists.schedule(best)))


def _why_faster(case: Case, best: Tiling, schedules: tuple[Schedule, Schedule]) -> str:
    """`schedules` are the rule's and the winner's."""
    old, new = (_Load.of(case, *pair) for pair in zip((case.rule, best), schedules))
    chip, reasons = case.platform.core_count(schedules[1].main.core), []
    if new.cores > old.cores * 1.1:
        reasons.append(f"{old.cores} of {chip} cores busy, now {new.cores}")
    elif new.blocks < old.blocks * 0.9:
        idle = f" for {counted(old.cores, 'busy core')}" if old.cores < min(chip, old.blocks) else ""
        reasons.append(f"{old.blocks} blocks launched{idle}, now {new.blocks}")
    elif new.written_bytes < old.written_bytes * 0.97:
        reasons.append(f"the busiest core moves {1 - new.written_bytes / old.written_bytes:.0%} less")
    if best.template != case.rule.template:
        place = len(reasons) if new.cores > 2 * old.cores else 0  # the likelier cause comes first
        reasons.insert(place, f"the {best.template} kernel in place of {case.rule.template}")
    elif new.tiles != old.tiles:
        overlap = ", which overlap" if old.tiles == 1 and new.cores >= old.cores else ""
        reasons.append(f"{counted(old.tiles, 'tile')} on the busiest core, now {new.tiles:,}{overlap}")
    changed = (
        f"{name} {was}, now {best.knobs[name]}"
        for name, was in case.rule.knobs.items()
        if best.knobs.get(name, was) != was
    )
    return "; ".join(reasons or changed) or "other knobs"
