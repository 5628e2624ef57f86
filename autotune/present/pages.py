"""What both HTML pages are built from: their templates, and plots of time against a whole number, drawn in SVG."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader

from ..wording import counted, knobs_text, launch_text, microseconds, share, spanned

_FOLDER = Path(__file__).parent
_MOST_TICKS = 6
_CHARACTER_WIDTH, _LINE_HEIGHT = 7.5, 16  # in pixels, at most, of a tick's label


def asset(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def fill(template: str, **values: object) -> str:
    """Every value is escaped, unless the template marks it safe."""
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {each.__name__: each for each in (counted, microseconds, share, spanned)}
    environment.filters |= {"knobs": knobs_text, "launch": launch_text, "times": "{:.2f}\N{MULTIPLICATION SIGN}".format}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(template).render(values)


class Mark(NamedTuple):
    at: int
    us: float
    remark: str | None = None


class Curve(NamedTuple):
    style: str  # CSS classes
    label: str
    marks: Sequence[Mark]
    joined: bool = False


class Axis:
    """Places values between two pixels. It is logarithmic if they span more than a factor of 20."""

    def __init__(self, values: Sequence[float], start: float, end: float, from_zero: bool = False) -> None:
        low, high = min(values), max(values)
        self.logarithmic = low > 0 and high > 20 * low
        self.start, self.end = start, end
        low, high = 0 if from_zero and not self.logarithmic else self._scaled(low), self._scaled(high)
        margin = 0.06 * (high - low) or 0.05 * abs(high) or 1
        self._low, self._high = low - margin, high + margin

    def __call__(self, value: float) -> float:
        along = (self._scaled(value) - self._low) / (self._high - self._low)
        return round(self.start + along * (self.end - self.start), 1)

    def _scaled(self, value: float) -> float:
        return math.log10(value) if self.logarithmic else value

    def round_values(self) -> list[float]:
        if self.logarithmic:
            powers = range(math.floor(self._low), math.ceil(self._high) + 1)
            digits = (1, 2, 5) if self._high - self._low < 2.2 else (1,)
            values = [digit * 10.0**power for power in powers for digit in digits]
        else:
            least = (self._high - self._low) / _MOST_TICKS
            decade = 10.0 ** math.floor(math.log10(least))
            step = next(digit * decade for digit in (1, 2, 5, 10) if digit * decade >= least)
            values = [step * n for n in range(math.floor(self._low / step), math.ceil(self._high / step) + 1)]
        return [value for value in values if value >= 0 and self._low <= self._scaled(value) <= self._high]

    def ticks(self, values: list[float], room: float) -> dict[float, str]:
        """Labels by pixel. Of values that lie closer than `room` pixels, only every second or third gets one."""
        places = {self(value): _label(value) for value in values}
        gap = min((abs(one - other) for one, other in itertools.pairwise(places)), default=room)
        return dict(list(places.items())[:: math.ceil(room / gap)])


class Plot:
    """`plot.svg.j2` draws it."""

    width, height = 420, 230

    def __init__(self, across: str, curves: Sequence[Curve], from_zero: bool = False) -> None:
        self.across, self.curves = across, [curve for curve in curves if curve.marks]
        marks = [mark for curve in curves for mark in curve.marks]
        self.y = Axis([mark.us for mark in marks], self.height - 38, 12, from_zero)
        times = self.y.round_values()
        self.x = Axis([mark.at for mark in marks], 26 + _widest(times), self.width - 16)
        sizes = [size for size in self.x.round_values() if size % 1 == 0]
        self.x_ticks, self.y_ticks = self.x.ticks(sizes, _widest(sizes) + 4), self.y.ticks(times, _LINE_HEIGHT)


def _label(value: float) -> str:
    return f"{value:,.12g}" if value < 1e6 else f"{value / 1e6:,.12g}M"


def _widest(values: Sequence[float]) -> float:
    return _CHARACTER_WIDTH * max(map(len, map(_label, values)), default=1)
