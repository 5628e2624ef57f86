"""Say in a line why a search chose its winner."""

from typing import NamedTuple

import numpy as np

from ...kernels.sim.timing import Schedule
from ...tiling.case import Case
from ...tiling.operator import Tiling
from ..wording import counted
from .choose import Choice
from .finalists import Finalists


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
