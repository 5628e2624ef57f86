"""Explanations as one self-contained page, with plots in SVG and no script."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment

from ...wording import counted, microseconds
from .. import report
from .explanation import Explanation, Sample, Trial

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 400, 230, 52, 388, 12, 192  # of a plot, and of the frame within it
_MOST_TICKS = 6
_MOST_LISTED_TRIALS = 500


class Axis:
    """Logarithmic if its values span more than a factor of 20."""

    def __init__(self, values: Sequence[float], start: float, end: float, whole: bool = False) -> None:
        low, high = min(values), max(values)
        self.logarithmic = low > 0 and high > 20 * low
        self._start, self._end = start, end
        low, high = self._scaled(low), self._scaled(high)
        margin = 0.06 * (high - low) or 0.05 * abs(high) or 1
        self._low, self._high = low - margin, high + margin
        self.ticks = [tick for tick in self._ticks() if not whole or (tick % 1 == 0 and tick >= 0)]

    def __call__(self, value: float) -> float:
        share = (self._scaled(value) - self._low) / (self._high - self._low)
        return round(self._start + share * (self._end - self._start), 1)

    def _scaled(self, value: float) -> float:
        return math.log10(value) if self.logarithmic else value

    def _ticks(self) -> list[float]:
        if self.logarithmic:
            powers = range(math.floor(self._low), math.ceil(self._high) + 1)
            digits = (1, 2, 5) if self._high - self._low < 2.2 else (1,)
            ticks = [digit * 10.0**power for power in powers for digit in digits]
        else:
            least = (self._high - self._low) / _MOST_TICKS
            step = next(
                size for digit in (1, 2, 5, 10) if (size := digit * 10.0 ** math.floor(math.log10(least))) >= least
            )
            ticks = [round(step * n, 9) for n in range(math.floor(self._low / step), math.ceil(self._high / step) + 1)]
        return [tick for tick in ticks if self._low <= self._scaled(tick) <= self._high]


class Plot(NamedTuple):
    label: str
    x: Axis
    y: Axis
    marks: list[tuple[int, Trial | Sample]]
    joined: bool
    baseline_us: float | None  # None if it is far off the plot


def render(explanations: Sequence[Explanation]) -> str:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"microseconds": microseconds, "counted": counted, "tick": "{:,g}".format}
    environment.globals |= {
        "WIDTH": WIDTH,
        "HEIGHT": HEIGHT,
        "LEFT": LEFT,
        "RIGHT": RIGHT,
        "TOP": TOP,
        "BOTTOM": BOTTOM,
    }
    folder = Path(__file__).parent
    sheets = Path(report.__file__).with_name("page.css"), folder / "page.css"
    return environment.from_string((folder / "page.html.j2").read_text(encoding="utf-8")).render(
        style="".join(sheet.read_text(encoding="utf-8") for sheet in sheets),
        sections=[(each, *_plots(each)) for each in explanations],
        most_trials=_MOST_LISTED_TRIALS,
    )


def _plots(explanation: Explanation) -> tuple[Plot, list[Plot]]:
    """Of the trials, and along each knob."""
    baseline_us = sum(part.rule_us for part in explanation.time_spent)
    tried = [(trial.number, trial) for trial in explanation.trials if trial.predicted_us is not None]
    along = (
        _plot(knob, [(sample.value, sample) for sample in samples], baseline_us, joined=True)
        for knob, samples in explanation.slices.items()
    )
    return _plot("trial", tried, baseline_us, joined=False), list(along)


def _plot(label: str, marks: Sequence[tuple[int, Trial | Sample]], baseline_us: float, joined: bool) -> Plot:
    times = [us for _, mark in marks for us in (mark.predicted_us, mark.simulated_us) if us is not None]
    near = baseline_us < 1.5 * max(times)
    y = Axis([*times, *[baseline_us] * near], BOTTOM, TOP)
    x = Axis([at for at, _ in marks], LEFT, RIGHT, whole=True)
    return Plot(label, x, y, list(marks), joined, baseline_us if near else None)
