"""Explanations as one self-contained page, with plots in SVG and no script."""

from collections.abc import Sequence

from ..pages import Curve, Mark, Plot, asset, fill
from ..report.flags import flags_of
from .explanation import Explanation, Sample, Trial

_MOST_LISTED_TRIALS = 500


def render(explanations: Sequence[Explanation]) -> str:
    return fill(
        "explain/page.html.j2",
        style=asset("report/page.css") + asset("explain/page.css"),
        sections=[(each, flags_of(each.result), *_plots(each)) for each in explanations],
        most_trials=_MOST_LISTED_TRIALS,
    )


def _plots(explanation: Explanation) -> tuple[Plot, list[Plot]]:
    """Of the trials, and along each knob."""
    baseline_us = sum(part.rule_us for part in explanation.time_spent)
    along = [
        _plot(knob, {sample.value: sample for sample in samples}, baseline_us, joined=True)
        for knob, samples in explanation.telling_slices.items()
    ]
    return _plot("trial", {trial.number: trial for trial in explanation.trials}, baseline_us, joined=False), along


def _plot(across: str, tried: dict[int, Trial | Sample], baseline_us: float, joined: bool) -> Plot:
    """The baseline is left out where it is far slower than all that is drawn."""
    predicted = [Mark(at, each.predicted_us) for at, each in tried.items() if each.predicted_us]
    simulated = [Mark(at, each.simulated_us, each.passed_over) for at, each in tried.items() if each.simulated_us]
    near = baseline_us < 1.5 * max(mark.us for mark in [*predicted, *simulated])
    level = [Mark(min(tried), baseline_us), Mark(max(tried), baseline_us)] if near else []
    curves = [
        Curve("level", "baseline, simulated", level, joined=True),
        Curve("predicted", "predicted", predicted),
        Curve("tuned", "simulated", simulated, joined),
        Curve("passed", "passed over", [mark for mark in simulated if mark.remark]),
        Curve("won", "winner", [mark for mark in simulated if tried[mark.at].won]),
    ]
    return Plot(across, curves)
