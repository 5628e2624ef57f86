"""A family: a problem with one or more axes as sweeps, such as `n=1..8192`. It is never expanded."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from reprlib import repr as brief
from typing import Any, TypeAlias

from ...tiling.case import Case, resolve
from ...tiling.errors import ProblemError
from ...tiling.problem import Problem
from ...tiling.registry import author_of
from ...tiling.splits import Ints

Values: TypeAlias = Mapping[str, Ints]  # by variable; as ints, they name one shape of a family

_SIZE = r"\s*(0|[1-9][0-9]{0,18})\s*"  # a leading zero is what is left of a thousands separator, as in 4,096
_PIECE = re.compile(rf"{_SIZE}(?:\.\.{_SIZE}(?:([+*]){_SIZE})?)?")
_FORMS = "write a size without separators, or a sweep such as 1..8, 128..4096+128, 1..4096*2 or 1|8|24"


@dataclass(frozen=True)
class Sweep:
    """The sizes of one variable. The runs ascend by their first size, and may overlap."""

    runs: tuple[range, ...]

    @classmethod
    def parse(cls, sweep: str) -> "Sweep":
        runs = {run for piece in sweep.split("|") for run in _runs(piece, sweep)}
        return cls(tuple(sorted(runs, key=lambda run: (run.start, run.stop, run.step))))

    def __str__(self) -> str:
        return "|".join(map(_written_run, self.runs))

    @property
    def low(self) -> int:
        return self.runs[0].start

    @property
    def high(self) -> int:
        return max(run[-1] for run in self.runs)

    @property
    def count(self) -> int:
        """Sizes that several runs share are counted in each."""
        return sum(map(len, self.runs))

    def sizes(self) -> list[int]:
        return sorted({size for run in self.runs for size in run})

    def holds(self, size: Ints) -> Ints:
        found: Ints = False
        for run in self.runs:
            within = (size >= run.start) & (size <= run[-1])
            found = found | (within & (size % run.step == run.start % run.step) if run.step > 1 else within)
        return found

    def at_least(self, size: int) -> int:
        """The first size from `size` on, or else the last."""
        later = (run[max(0, -((run.start - size) // run.step))] for run in self.runs if run[-1] >= size)
        return min(later, default=self.high)

    def at_most(self, size: int) -> int:
        """The last size up to `size`, or else the first."""
        earlier = (run[min(len(run) - 1, (size - run.start) // run.step)] for run in self.runs if run.start <= size)
        return max(earlier, default=self.low)


def _written_run(run: range) -> str:
    return str(run.start) if len(run) == 1 else f"{run.start}..{run[-1]}" + (f"+{run.step}" if run.step > 1 else "")


def _runs(piece: str, sweep: str) -> Iterator[range]:
    match = _PIECE.fullmatch(piece)
    if match is None or max(int(match[1]), int(match[2] or 0)) >= 2**63 - 1:
        raise ProblemError(f"cannot read the axis {brief(sweep)}; {_FORMS}")
    first, last, step = int(match[1]), int(match[2] or match[1]), int(match[4] or 1)
    if last < first:
        raise ProblemError(f"the sweep {piece.strip()} is empty; put the smaller size first")
    if step < 1 or (match[3] == "*" and first * step <= first):
        raise ProblemError(f"the sweep {piece.strip()} never grows")
    if match[3] == "*":
        sizes = itertools.takewhile(last.__ge__, (first * step**power for power in itertools.count()))
        yield from (range(size, size + 1) for size in sizes)
    else:
        last -= (last - first) % step
        yield range(first, last + 1, step if last > first else 1)


def has_sweep(shapes: object) -> bool:
    return (
        isinstance(shapes, list | tuple)
        and all(isinstance(shape, list | tuple | None) for shape in shapes)
        and any(isinstance(axis, str) for shape in shapes for axis in shape or ())
    )


def name_sweeps(shapes: Sequence[Any]) -> tuple[list[Any], dict[str, Sweep]]:
    """The shapes with a variable's name for each swept axis, and the sweeps in order of first use."""
    named, sweeps = [None if shape is None else list(shape) for shape in shapes], dict[str, Sweep]()
    taken = {axis.partition("=")[0].strip() for shape in shapes for axis in shape or () if isinstance(axis, str)}
    spare = (name for name in itertools.chain("nmk", map("n{}".format, itertools.count(4))) if name not in taken)
    for shape in filter(None, named):
        for axis, written in enumerate(shape):
            if not isinstance(written, str):
                continue
            name, equals, sizes = (part.strip() for part in written.partition("="))
            if not name.isidentifier():
                name, equals, sizes = next(spare), "=", written
            shape[axis] = name
            if equals and sweeps.setdefault(name, Sweep.parse(sizes)) != Sweep.parse(sizes):
                raise ProblemError(f"the sweep {name} is defined twice; write only {name} the second time")
    used = [axis for shape in named for axis in shape or () if isinstance(axis, str)]
    if strange := [name for name in used if name not in sweeps]:
        raise ProblemError(f"the axis {brief(strange[0])} is no size, and no sweep has that name, as in n=1..8")
    return named, {name: sweeps[name] for name in used}


@dataclass(frozen=True)
class Family:
    """Self-contained, as a case is."""

    case: Case  # of its largest shape, which gives the operator, chip, dtype, attributes and context of all
    shapes: tuple[tuple[int | str, ...], ...]  # each axis is a size or a variable
    sweeps: Mapping[str, Sweep]  # by variable

    @classmethod
    def parse(cls, row: Mapping[str, Any], like: Case | None = None) -> "Family":
        """`like` is a case of its operator and chip, for when their files may not be at hand."""
        if not has_sweep(row.get("shapes")):
            Problem.parse(row)  # its complaint, if it has one, is the more useful
            raise ProblemError("no axis is a range; write one as in [[n=1..8192, 1536], []], or use tune")
        if like is None and author_of(str(row.get("op"))) == "source":
            raise ProblemError(
                "an operator that is given as source has no closed-form rule. `tiletune tune` takes the same sweep, "
                "such as n=1..512, and `patch` puts an exact entry for each size into a compact table"
            )
        if None in row["shapes"]:
            raise ProblemError("leave an absent input out of a family's shapes")
        named, sweeps = name_sweeps(row["shapes"])
        largest = [[sweeps[axis].high if isinstance(axis, str) else axis for axis in shape] for shape in named]
        if min(sweep.low for sweep in sweeps.values()) < 1:
            raise ProblemError("the ranges of a family must start at 1 or more")
        problem = Problem.parse({**row, "shapes": largest})
        case = like.for_problem(problem) if like else resolve(problem)
        shapes = tuple(
            tuple(axis if isinstance(axis, str) else size for axis, size in zip(shape, sizes))
            for shape, sizes in zip(named, case.problem.shapes)
        )
        return cls(case, shapes, sweeps)

    def to_json(self) -> dict[str, Any]:
        """The row that `parse` reads."""
        return self.case.problem.to_json() | {"shapes": self._written({name: name for name in self.sweeps})}

    def describe(self) -> str:
        """Shapes, dtype and attributes on one line."""
        return replace(self.case.problem, shapes=self.to_json()["shapes"]).describe()

    @cached_property
    def key(self) -> str:
        """With the operator and the chip, it identifies the family, whatever the variables are called."""
        shapes = self._written({name: f"v{number}" for number, name in enumerate(self.sweeps)})
        return " ".join([*(f"[{','.join(map(str, shape))}]" for shape in shapes), self.case.form.kind])

    def _written(self, names: Mapping[str, str]) -> list[list[int | str]]:
        undefined = dict(self.sweeps)

        def written(name: str) -> str:
            return f"{names[name]}={undefined.pop(name)}" if name in undefined else names[name]

        return [[written(axis) if isinstance(axis, str) else axis for axis in shape] for shape in self.shapes]

    @property
    def count(self) -> int:
        return math.prod(sweep.count for sweep in self.sweeps.values())

    def case_at(self, values: Values) -> Case:
        """Raises `ProblemError` for a shape that the operator refuses."""
        shapes = (tuple(values[axis] if isinstance(axis, str) else axis for axis in shape) for shape in self.shapes)
        return self.case.for_problem(replace(self.case.problem, shapes=tuple(shapes)))

    def match(self, shapes: Sequence[Sequence[Ints]]) -> tuple[Ints, Values]:
        """Whether these are shapes of the family, and if so the values of its variables."""
        if list(map(len, shapes)) != list(map(len, self.shapes)):
            return False, {}
        holds: Ints = True
        values: dict[str, Ints] = {}
        for axis, size in zip(itertools.chain(*self.shapes), itertools.chain(*shapes)):
            if isinstance(axis, str) and axis not in values:
                values[axis] = size
                holds = holds & self.sweeps[axis].holds(size)
            else:
                holds = holds & (size == (values[axis] if isinstance(axis, str) else axis))
        return holds, values

    def values_of(self, case: Case) -> Values | None:
        """None unless the case is in the family. Its dtype may be another, if the operator cannot tell them apart."""
        holds, values = self.match(case.problem.shapes)
        same_place = (case.operator.name, case.platform.digest) == (self.case.operator.name, self.case.platform.digest)
        try:
            return values if holds and same_place and self.case_at(values).form.identity == case.form.identity else None
        except ProblemError:
            return None
