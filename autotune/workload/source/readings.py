"""Search for the calls that could have made a profile's row. The operator's own host judges each.

A reading places the row's tensors among the declared inputs, and guesses some attributes. It fits if the host takes
it, infers the row's output shapes and launches the row's number of blocks.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import chain, islice
from typing import Any, NamedTuple

from ....tiling.errors import ProblemError
from ....tiling.platform import Platform
from ....tiling.problem import Problem, Shape
from ....tiling.source.definition import Parameter
from ....tiling.source.diagnostics import CompileError
from ....tiling.source.operator import SourceForm, SourceOperator
from ....tiling.source.values import HostTiling
from .guesses import attribute_values, input_values
from .row import Placement, Row, dtypes_of, placements, shapes_of, takes_dtypes

_MOST_PLACEMENTS, _MOST_GUESSES = 64, 6
_MOST_TRIED = 300  # readings for each further guess; each takes the host a few milliseconds
_MOST_EXTENDED = 8  # readings to which each further guess is added


class Reading(NamedTuple):
    filled: tuple[bool, ...]  # for each declared input, whether the row has it
    guessed: Mapping[str, Any]


class Outputs(IntEnum):
    """How a reading's output shapes compare with the row's."""

    SAME = 0
    SOME_BLANK = 1  # the others are the same
    NOT_INFERRED = 2  # the host infers others or none, so it was told the row's


class HostAnswer(NamedTuple):
    """What the host made of a reading."""

    reading: Reading
    problem: Problem
    outputs: Outputs
    form: SourceForm | None = None
    launch: HostTiling | None = None
    refusal: str = ""
    fits: bool = False

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        """Lower for the likelier."""
        return not self.fits, not self.launch, self.outputs, len(self.reading.guessed)

    @property
    def effect(self) -> object:
        """Equal for two readings that the host treats alike."""
        return self.reading.filled, self.outputs, self.launch, re.sub(r"(?<![:\d])\d+", "", self.refusal)


class Readings:
    """Those of one row. `supplied` is what the user said: attributes, inputs' values, and None for an absent input."""

    def __init__(
        self, operator: SourceOperator, platform: Platform, blank: Problem, row: Row, supplied: Mapping[str, Any]
    ) -> None:
        self.operator, self.platform, self.row, self._blank = operator, platform, row, blank
        definition = operator.host.definition(platform)
        hostless = [Parameter(name, "optional", (), ()) for name in operator.input_names(platform)]
        self.inputs = definition.inputs if definition else hostless
        self.attrs = definition.attrs if definition else ()
        self.infers_shapes = bool(definition and definition.infers_shapes)
        self._outputs = next(placements(definition.outputs, row.outputs), None) if definition and row.outputs else None
        self._is_optional = [each.kind == "optional" for each in definition.outputs] if definition else []
        self._can_trim = definition and not any(each.kind == "list" for each in self.inputs)  # of trailing nulls
        self.supplied = {name: value for name, value in supplied.items() if value is not None}

        def is_as_supplied(placement: Placement) -> bool:
            named = (pair for pair in zip(self.inputs, placement) if pair[0].name in supplied)
            return all(bool(tensors) == (each.name in self.supplied) for each, tensors in named)

        possible = list(islice(filter(is_as_supplied, placements(self.inputs, row.inputs)), _MOST_PLACEMENTS**2))
        typed = [each for each in possible if takes_dtypes(self.inputs, each)] or possible[:1]  # for the host's words
        self.placements = {tuple(map(bool, each)): each for each in typed[:_MOST_PLACEMENTS]}

    def search(self, most_guesses: int = _MOST_GUESSES) -> list[HostAnswer]:
        """The likeliest first. Guesses are added until some readings fit, and then one more for the kernel to judge."""
        found = [self.outcome(Reading(filled, self._required(filled))) for filled in self.placements]
        latest, seen = list(found), {each.effect for each in found}
        for _ in range(most_guesses):
            fitting = list(filter(self._is_enough, latest))
            parents, latest = sorted(fitting or latest, key=lambda each: each.rank)[:_MOST_EXTENDED], []
            for name, reading in islice(chain.from_iterable(map(self._extended, parents)), _MOST_TRIED):
                outcome = self.outcome(reading)
                if outcome.effect not in seen:
                    seen.add(outcome.effect)
                    found.append(outcome)
                    latest += [] if _mentions(outcome.refusal, name) else [outcome]  # else it refused this guess
            if fitting:
                break
        return sorted(found, key=lambda each: each.rank)

    def outcome(self, reading: Reading) -> HostAnswer:
        placement = self.placements[reading.filled]
        attrs = {**reading.guessed, **self.supplied, "input_dtypes": dtypes_of(placement)}
        attrs |= {"output_dtypes": dtypes_of(self._outputs)} if self._outputs else {}
        shapes = shapes_of(placement)
        while self._can_trim and shapes[-1] is None:
            shapes.pop()
        first = next(tensors[0] for tensors in placement if tensors)
        row = self._blank.to_json() | {"shapes": shapes, "dtype": first.dtype, "attrs": attrs}
        if self._outputs is None:
            return self._asked(reading, Problem.parse(row), None)
        if (
            self.infers_shapes
            and (own := self._asked(reading, Problem.parse(row), None)).outputs < Outputs.NOT_INFERRED
        ):
            return own
        unasked = (
            optional and not any(each.shape for each in own) for optional, own in zip(self._is_optional, self._outputs)
        )
        told = shapes_of(tuple(() if absent else own for absent, own in zip(unasked, self._outputs)))
        return self._asked(
            reading, Problem.parse(row | {"attrs": attrs | {"output_shapes": told}}), Outputs.NOT_INFERRED
        )

    def _is_enough(self, outcome: HostAnswer) -> bool:
        return outcome.fits and (outcome.outputs < Outputs.NOT_INFERRED or not self.infers_shapes)

    def _asked(self, reading: Reading, problem: Problem, outputs: Outputs | None) -> HostAnswer:
        operator, outcome = self.operator, HostAnswer(reading, problem, Outputs.NOT_INFERRED)
        try:
            form = operator.form_on(problem, self.platform)
            outcome = outcome._replace(form=form, outputs=outputs or self._compared(form))
            if outputs is None and outcome.outputs == Outputs.NOT_INFERRED:
                return outcome
            launch = operator.derive(form, *operator.rule(form, self.platform))
        except CompileError:
            raise
        except ProblemError as error:
            return outcome._replace(refusal=str(error))
        return outcome._replace(launch=launch, fits=self.row.blocks in (None, launch.block_dim))

    def _compared(self, form: SourceForm) -> Outputs:
        pairs = (pair for group in zip(self._outputs or (), form.invocation.outputs) for pair in zip(*group))
        differing = [recorded.shape for recorded, own in pairs if _squeezed(recorded.shape) != _squeezed(own.shape)]
        if not differing:
            return Outputs.SAME
        return Outputs.NOT_INFERRED if any(differing) else Outputs.SOME_BLANK

    def _required(self, filled: tuple[bool, ...]) -> dict[str, Any]:
        needed = [each.name for each in self.attrs if each.required and each.default is None]
        return {name: values[0] for name, values in self._values(filled).items() if name in needed and values}

    def _extended(self, parent: HostAnswer) -> Iterator[tuple[str, Reading]]:
        """What the host's refusal names comes first."""
        reading, values = parent.reading, self._values(parent.reading.filled)
        for name in sorted(values, key=lambda name: not _mentions(parent.refusal, name)):
            for value in values[name]:
                if reading.guessed.get(name) != value:
                    yield name, reading._replace(guessed={**reading.guessed, name: value})

    def _values(self, filled: tuple[bool, ...]) -> dict[str, Sequence[Any]]:
        values = {each.name: attribute_values(each, self.row, self.operator.folder) for each in self.attrs}
        for each, tensors in zip(self.inputs, self.placements[filled]):
            if each.host_reads_values and len(tensors) == 1:
                values[each.name] = input_values(each, tensors[0], self.row)
        return {name: own for name, own in values.items() if name not in self.supplied}


def _squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _mentions(refusal: str, name: str) -> bool:
    return bool(re.search(rf"\b{'[_ ]?'.join(map(re.escape, name.split('_')))}\b", refusal, re.IGNORECASE))
