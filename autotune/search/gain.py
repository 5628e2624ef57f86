"""Where a gain must hold before it counts. A tuned tiling and a distilled rule are judged by this one list."""

from dataclasses import replace
from typing import Literal, NamedTuple

from ...kernels.sim.perturb import Variant, variants
from ...kernels.sim.timing import Schedule
from ...tiling.case import Case
from ...tiling.problem import CONTEXTS, Context
from ..options import Options
from ..records.gate import TIE


class Condition(NamedTuple):
    """A chip and a context, and the speed-up that a winner must reach there."""

    kind: Literal["context", "policy", "perturbed"]
    chip: Variant
    context: Context
    least_speedup: float = 1

    @property
    def name(self) -> str:
        return f"in the context '{self.context}'" if self.kind == "context" else f"with {self.chip.name}"

    def time_us(self, schedule: Schedule) -> float:
        return schedule.in_context(self.context).run(self.chip.platform, self.chip.dirty_l2).time_us

    def moved(self, case: Case) -> Case:
        """The case as the cost model must see it to predict times under this condition."""
        return replace(case.in_context(self.context), platform=self.chip.platform)


def other_contexts(case: Case) -> list[Condition]:
    chip = Variant("the chip as it is", case.platform)
    return [Condition("context", chip, context, TIE) for context in CONTEXTS if context != case.problem.context]


def conditions(case: Case, options: Options, baseline: Schedule, ours: Schedule) -> list[Condition]:
    """No loss in another context, the margin where the operator asks for it, and no loss on a perturbed chip."""
    own, margin = case.problem.context, 1 + options.margin(case) / 100
    asked = [
        Condition("policy", Variant(name, case.platform.with_timing(changes)), own, margin)
        for name, changes in case.operator.gain_policy.timings.items()
    ]
    chips = variants(case.platform, baseline.work_done() | ours.work_done())
    return [*other_contexts(case), *asked, *(Condition("perturbed", chip, own) for chip in chips)]
