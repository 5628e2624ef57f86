"""Follow a function down every branch that its symbols allow, and join the runs into one body of C++.

Each run replays the decisions of an earlier one up to some point, takes the other branch there, and goes on.
"""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path as File
from typing import Any, NamedTuple, TypeAlias

from .sums import ONE, ZERO, Algebra, Bounds, Sum
from .symbols import Symbol, Untraceable, expression, truth, value_of, whole, wrapped
from .writer import FAIL, Writer

Errors: TypeAlias = tuple[type[Exception], ...]

_MOST_RUNS = 400
_MOST_PINNED = 16  # values of a symbol for which a function is traced one by one


class Refused(Exception):
    """A requirement can never hold on this path."""


class Run:
    """What the traced function is given: it makes the variables, states what must hold, and writes its results."""

    def __init__(self, decisions: Sequence[bool] = ()) -> None:
        self.algebra = Algebra()
        self.writer = Writer(self.algebra)
        self.decisions = list(decisions)
        self.forks: list[tuple[list[str], str]] = []  # for each decision: the statements before it, and its condition

    def variable(self, name: str, bounds: Bounds) -> Any:
        """A C++ expression of type `Int` that needs no brackets, and is known to lie in these bounds."""
        return wrapped(self, self.algebra.atom("variable", (name,), *bounds))

    def bounds(self, value: Any) -> Bounds:
        return self.algebra.bounds(whole(value))

    def require(self, holds: Any) -> None:
        """The C++ returns false here unless it holds."""
        for part in self.algebra.conjuncts(truth(self, holds)):
            part = self.algebra.settled(part)
            if part == ZERO:
                raise Refused
            if part != ONE:
                self._guard(part)
                self.algebra.assume(part)

    def _guard(self, holds: Sum) -> None:
        self.write(f"if ({self.writer.condition(ONE.minus(holds))}) {FAIL}")

    def write(self, statement: str) -> None:
        self.writer.lines.append(statement)

    def spell(self, value: Any) -> str:
        return self.writer.whole(whole(value))

    def spell_float(self, value: Any) -> str:
        return self.writer.real(expression(value))

    def decide(self, condition: Sum) -> bool:
        if not condition.terms:
            return condition == ONE
        outcome = self._outcome(condition)
        self.algebra.assume(condition if outcome else ONE.minus(condition))
        return outcome

    def _outcome(self, condition: Sum) -> bool:
        text = self.writer.condition(condition)
        self.forks.append((self.writer.lines, text))
        self.writer.lines = []
        if len(self.decisions) < len(self.forks):
            self.decisions.append(True)
        return self.decisions[len(self.forks) - 1]

    def pin(self, value: Sum) -> int:
        """Python needs a real int, as for an index."""
        low, high = self.algebra.bounds(value)
        if high - low >= _MOST_PINNED:
            raise Untraceable(
                "a size or a numeric knob is needed as a plain int, as by int(), a range, an index or a set"
            )
        return next((each for each in range(low, high) if Symbol(self, value) <= each), high)


class ConcreteRun(Run):
    """A run that takes the branches of given values, to hold the symbols' results to those of ints."""

    def __init__(self, variables: Mapping[str, int]) -> None:
        super().__init__()
        self._variables, self._atoms = variables, dict[int, int]()

    def value(self, value: Any) -> Any:
        return value_of(expression(value), self._evaluate)

    def _evaluate(self, value: Sum) -> int:
        return self.algebra.evaluate(value, self._variables, self._atoms)

    def _guard(self, holds: Sum) -> None:
        if not self._evaluate(holds):
            raise Refused

    def _outcome(self, condition: Sum) -> bool:
        return bool(self._evaluate(condition))


class _Finished(NamedTuple):
    decisions: list[bool]
    forks: list[tuple[list[str], str]]
    ending: list[str] | None  # None if it failed


def trace(function: Callable[[Run], None], failures: Errors = ()) -> list[str]:
    """The statements of a C++ function that returns true where `function` ends, and false where it raises one of
    `failures` or a requirement fails. Raises `Untraceable`, which names the line at fault.
    """
    with _naming_the_line():
        return _joined(list(_runs(function, (Refused, *failures))), 0) or [FAIL]


def sample(function: Callable[[ConcreteRun], Any], variables: Mapping[str, int], failures: Errors = ()) -> Any:
    """What `function` returns on the path of these values, or None where the C++ would return false."""
    with _naming_the_line(), suppress(Refused, *failures):
        return function(ConcreteRun(variables))
    return None


@contextmanager
def _naming_the_line() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a symbol met code that only takes real ints
        frames, own = traceback.extract_tb(error.__traceback__), str(File(__file__).parent)
        last = next((frame for frame in reversed(frames) if not frame.filename.startswith(own)), frames[-1])
        raise Untraceable(f"{error} ({File(last.filename).name}, line {last.lineno})") from error


def _runs(function: Callable[[Run], None], failures: Errors) -> Iterator[_Finished]:
    waiting: list[list[bool]] = [[]]
    for _ in range(_MOST_RUNS):
        run = Run(start := waiting.pop())
        try:
            function(run)
            lines = run.writer.lines
            returns = lines and lines[-1].startswith("return ")
            yield _Finished(run.decisions, run.forks, lines if returns else [*lines, "return true;"])
        except failures:
            yield _Finished(run.decisions, run.forks, None)
        waiting += ([*run.decisions[:place], False] for place in range(len(start), len(run.decisions)))
        if not waiting:
            return
    raise Untraceable(
        f"it branches on sizes in more than {_MOST_RUNS} ways; "
        "use minimum(), maximum() and where() of tiletune.tiling.splits in place of min(), max() and `if`"
    )


def _joined(runs: Sequence[_Finished], depth: int) -> list[str] | None:
    """The runs agree on their first `depth` decisions. None if they all fail."""
    if len(runs[0].forks) == depth:
        return runs[0].ending
    before, condition = runs[0].forks[depth]
    yes, no = (_joined([run for run in runs if run.decisions[depth] is side], depth + 1) for side in (True, False))
    if yes is None:
        return None if no is None else [*before, f"if ({condition}) {FAIL}", *no]
    if no is None:
        return [*before, f"if (!({condition})) {FAIL}", *yes]
    return [*before, f"if ({condition}) {{", *(f"    {line}" for line in yes), "}", *no]
