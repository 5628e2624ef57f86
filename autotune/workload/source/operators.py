"""Turn the rows of one source operator into problems, or say why they cannot be tuned and what to supply."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ....tiling.chips import find_platform
from ....tiling.errors import InputError, ProblemError
from ....tiling.problem import Problem
from ....tiling.source.compiler import NoCompiler
from ....tiling.source.diagnostics import CompileError
from ....tiling.source.operator import SourceOperator
from ....tiling.source.survey import squeezed
from ...evaluate.baseline import baseline_of, kernel_of
from ...wording import counted, listed
from ..workload import MOST_NAMED, Skip
from .readings import HostAnswer, Outputs, Readings
from .row import Row

_MOST_RUNS = 6  # of the kernel, to choose among the readings that the host takes
_MOST_FAILURES = 5  # searches for one signature, after which its rows get no guesses; the chip may be the wrong one
_STATED = ("input_dtypes", "output_dtypes", "output_shapes")


class OperatorRows:
    """`blank` has the operator's name, the chip and the context. `supplied` is as for `Readings`."""

    def __init__(self, operator: SourceOperator, blank: Problem, supplied: Mapping[str, Any]) -> None:
        self._operator, self._blank, self._supplied = operator, blank, supplied
        self._platform, self.has_assumed = find_platform(blank.platform), False
        self.guessed: dict[str, list[Any]] = {}  # each attribute that some row needed, with its values
        self._usual: dict[object, HostAnswer] = {}
        self._failures = Counter[object]()

    def read(self, rows: Sequence[Row]) -> dict[Row, Problem | Skip]:
        """The smallest row of each signature is searched, and its reading is the first that the others try."""
        verdicts: dict[Row, Problem | Skip] = {}
        for row in sorted(rows, key=lambda row: row.elements):
            try:
                verdicts[row] = self._read(row)
            except ProblemError as error:
                verdicts[row] = _failure(self._operator.name, error)
        return verdicts

    def _read(self, row: Row) -> Problem | Skip:
        readings = Readings(self._operator, self._platform, self._blank, row, self._spelled(self._supplied))
        usual = self._usual.get(row.signature)
        chosen = readings.outcome(usual.reading) if usual and usual.reading.filled in readings.placements else None
        if not (usual and chosen and chosen.fits and chosen.outputs <= usual.outputs):
            is_hopeless = self._failures[row.signature] >= _MOST_FAILURES
            outcomes = readings.search(most_guesses=0) if is_hopeless else readings.search()
            if not outcomes or not outcomes[0].fits:
                self._failures[row.signature] += 1
                return _unread(readings, outcomes)
            chosen = self._usual[row.signature] = self._likeliest([each for each in outcomes if each.fits], row)
        assert chosen.form and chosen.launch
        kernel_of(self._operator, chosen.form).program(chosen.launch.key)
        guessed = chosen.reading.guessed
        self.has_assumed |= bool(guessed) or any(each.name not in readings.supplied for each in readings.attrs)
        for name, value in guessed.items():
            if value not in self.guessed.setdefault(name, []):
                self.guessed[name].append(value)
        return replace(self._shortest(chosen), notes=_assumptions(readings, chosen))

    def _likeliest(self, fitting: Sequence[HostAnswer], row: Row) -> HostAnswer:
        """Where the host takes several readings, the kernel decides: it should run clean, and use the row's tensors.

        A needless flag or number must mend an error to be believed, since many only switch on a further output.
        """

        def needless(outcome: HostAnswer) -> int:
            filled, guessed = outcome.reading
            plainer = (each.reading.guessed for each in fitting if each.reading.filled == filled)
            base = next((each for each in plainer if each.keys() < guessed.keys() or each == guessed), guessed)
            added = [value for name, value in guessed.items() if name not in base]
            return max((1 if isinstance(value, str) else 2 for value in added), default=0)

        best, *others = sorted(fitting, key=lambda each: (each.outputs, needless(each)))[:_MOST_RUNS]
        doubts = self._doubts(best, row) if others else (False, 0)
        for other in others:
            if not doubts[0] and (not doubts[1] or needless(other) == 2 or other.outputs > best.outputs):
                break
            if (own := self._doubts(other, row)) < doubts:
                best, doubts = other, own
        return best

    def _doubts(self, outcome: HostAnswer, row: Row) -> tuple[bool, int]:
        """Whether the baseline fails, and if not, how many of the row's tensors it leaves idle."""
        assert outcome.form
        checked = baseline_of(self._operator, outcome.form).sample.checked
        idle = sum(each.kind in ("input unread", "output unused") for each in checked.findings)
        blank = sum(not each.shape for each in row.outputs if each)
        return (True, 0) if checked.errors else (False, max(0, idle - blank))

    def _spelled(self, supplied: Mapping[str, Any]) -> dict[str, Any]:
        """By the definition's own names."""
        if (definition := self._operator.host.definition(self._platform)) is None:
            return dict(supplied)
        names = [each.name for each in definition.attrs] + [each.name for each in definition.inputs]
        known = {squeezed(name): name for name in names}
        for name in supplied:
            if squeezed(name) not in known:
                raise InputError(f"{definition.type} has no attribute or input {name!r}; it has {', '.join(names)}")
        return {known[squeezed(name)]: value for name, value in supplied.items()}

    def _shortest(self, outcome: HostAnswer) -> Problem:
        """Without the dtypes and shapes that the definition supplies anyway."""
        problem = outcome.problem
        for name in _STATED:
            shorter = replace(problem, attrs={key: value for key, value in problem.attrs.items() if key != name})
            with suppress(ProblemError):
                if self._operator.form_on(shorter, self._platform) == outcome.form:
                    problem = shorter
        return problem


def setting_text(name: str, value: object) -> str:
    return f"{name}={value}".replace(" ", "")


def _assumptions(readings: Readings, outcome: HostAnswer) -> tuple[str, ...]:
    """The attributes that keep their defaults are noted later, when the problem is resolved."""
    notes = []
    if len(readings.placements) > 1:
        names = (each.name for each, filled in zip(readings.inputs, outcome.reading.filled) if filled)
        notes.append(f"the row does not name its inputs, so they are assumed to be {', '.join(names)}")
    if guessed := outcome.reading.guessed:
        settings = " ".join(setting_text(name, value) for name, value in guessed.items())
        notes.append(f"to fit the profile, it is assumed that {settings}")
    if outcome.outputs == Outputs.NOT_INFERRED and readings.infers_shapes:
        notes.append("the host does not infer the row's output shapes from this, so they are given to it")
    if readings.row.blocks is None and (notes or readings.attrs):
        notes.append("the row has no block count to confirm this")
    return tuple(notes)


def _failure(op: str, error: ProblemError) -> Skip:
    if isinstance(error, NoCompiler):
        return Skip("operators from source need a C++ compiler", op, str(error))
    if isinstance(error, CompileError):
        return Skip(f"{op} does not compile", op, str(error).partition(" does not compile: ")[2] or str(error))
    return Skip(f"{op} cannot be run", op, str(error))


def _unread(readings: Readings, outcomes: Sequence[HostAnswer]) -> Skip:
    """The advice begins with the attributes that changed the block count, if any did."""
    op, row = readings.operator.name, readings.row
    if not outcomes:
        names = ", ".join(each.name for each in readings.inputs)
        cause = f"the row has {counted(len(row.inputs), 'input')}, and the definition {names}"
        return Skip(f"{op} in the profile is not the one in the checkout", op, cause)
    nearest, launch = outcomes[0].reading.guessed, outcomes[0].launch
    others = (each for each in outcomes if launch and each.launch and each.launch.block_dim != launch.block_dim)
    changes = ([name for name, at in each.reading.guessed.items() if nearest.get(name) != at] for each in others)
    mattered = [names[0] for names in changes if len(names) == 1]
    read = [each.name for each in readings.inputs if each.host_reads_values]
    unknown = [name for name in [each.name for each in readings.attrs] + read if name not in readings.supplied]
    remedies = ["check that --platform and the checkout's release are those that ran"]
    if unknown:
        shown = listed(list(dict.fromkeys([*mattered, *unknown])), 2 * MOST_NAMED)
        remedies.insert(int(bool(launch and not mattered)), f"supply --attr {op}.NAME=VALUE for {shown}")
    advice = ", or ".join(remedies)
    if launch:
        cause = f"it gives {counted(launch.block_dim, 'block')} where the row has {row.blocks}; {advice}"
        return Skip(f"{op}'s host does not give the row's block count", op, cause)
    refusal = min(outcomes, key=lambda each: len(each.reading.guessed)).refusal
    return Skip(f"{op}'s host takes no reading of the row", op, f"{refusal}; {advice}")
