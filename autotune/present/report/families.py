"""The results that belong to one family, as series along one size, and their plots."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ....tiling.case import resolve
from ....tiling.errors import TiletuneError
from ...families.family import Family, Sweep
from ...families.finding import LEAST_SIZES, families_among
from ...results import Result
from ..pages import Curve, Mark, Plot
from .overview import BASELINES, CAVEATS, author, grouped


@dataclass(frozen=True)
class Series:
    family: Family
    variable: str
    fixed: dict[str, int]  # the family's other variables
    results: dict[int, Result]  # by ascending size

    def describe(self) -> str:
        sizes = Sweep((range(min(self.results), max(self.results) + 1),))
        shapes = tuple(tuple(self.fixed.get(str(axis), axis) for axis in shape) for shape in self.family.shapes)
        return replace(self.family, shapes=shapes, sweeps={self.variable: sizes}).describe()

    def plot(self) -> Plot:
        """Simulated and measured times are never joined by one line."""
        curves, baseline = [], BASELINES[author(self.results[min(self.results)])]
        for evidence in reversed(list(CAVEATS)):
            own = {size: result for size, result in self.results.items() if result.evidence == evidence}
            style, joined = "device" if evidence == "measured" else "", 2 * len(own) >= len(self.results)
            before = [Mark(size, result.rule_time_us) for size, result in own.items()]
            after = [Mark(size, result.time_us, f"{result.speedup:.2f}x") for size, result in own.items()]
            curves.append(Curve(f"baseline {style}", f"{baseline}, {evidence}", before, joined))
            curves.append(Curve(f"tuned {style}", f"Tuned, {evidence}", after, joined))
        profiled = [Mark(size, us) for size, result in self.results.items() if (us := result.problem.profile_us)]
        curves.append(Curve("profiled device", "Profile, measured", profiled))
        return Plot(self.variable, curves, from_zero=True)


def series_among(results: Sequence[Result]) -> list[Series]:
    """The largest savings first. A family of several variables runs along the one with most sizes."""
    resolved = []
    for result in results:
        with suppress(TiletuneError):  # a user's kernel or platform file may have gone since
            resolved.append((result, resolve(result.problem)))
    homes = families_among([case for _, case in resolved], few_widths=LEAST_SIZES - 1)
    housed = [(home, result) for home, (result, _) in zip(homes, resolved) if isinstance(home, Family)]
    found = []
    for members in grouped(housed, lambda pair: id(pair[0])).values():
        family = members[0][0]
        points = [(family.match(result.problem.shapes)[1], result) for _, result in members]
        along = max(family.sweeps, key=lambda name: len({values[name] for values, _ in points}))
        lines: dict[tuple[tuple[str, int], ...], dict[int, Result]] = {}
        for values, result in sorted(points, key=lambda point: int(point[0][along])):
            fixed = tuple((name, int(size)) for name, size in values.items() if name != along)
            lines.setdefault(fixed, {})[int(values[along])] = result
        found += [Series(family, along, dict(fixed), line) for fixed, line in lines.items() if len(line) >= LEAST_SIZES]
    return sorted(found, key=lambda series: -sum(result.saving_us for result in series.results.values()))
