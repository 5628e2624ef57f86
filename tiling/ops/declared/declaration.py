"""Read and validate the TOML that declares a kernel. docs/own-kernels.md describes its keys."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ...digest import digest
from ...dtypes import dtype_name
from ...errors import ProblemError
from ...platform import BLOCK_BYTES
from ...problem import Problem
from ...tables import convert
from .formula import INSTRUCTIONS, Formula, chain, parse

MAX_OPERANDS, MAX_BLOCKS, MAX_BUFFERS = 4, 65535, 2
SAME, ATTRIBUTE = "same", "attrs."  # an operand's dtype is the problem's, or is named by one of its attributes
INPUT_DTYPES = "input_dtypes"  # the attribute with which a problem gives its inputs dtypes of their own
_MOST_TEMPORARIES = 32
_LIMITS = {
    "cores": (1, MAX_BLOCKS),
    "tile_bytes": (BLOCK_BYTES, 2**20),
    "rows": (1, 2**20),
    "columns": (1, 2**30),
    "buffers": (1, MAX_BUFFERS),
}
_Words = Annotated[tuple[str, ...], Meta(min_length=1)]


class Declaration(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    name: str
    inputs: int | dict[str, str]
    dtypes: _Words
    outputs: dict[str, str] | None = None
    instructions: _Words | None = None
    steps: _Words | None = None
    compute_dtype: str | None = None
    temporaries: int | None = None  # tiles of the compute dtype
    knobs: _Words | None = None
    baseline: dict[str, int] = {}

    @cached_property
    def input_dtypes(self) -> dict[str, str]:
        return self.inputs if isinstance(self.inputs, dict) else {f"input {n}": SAME for n in range(self.inputs)}

    @cached_property
    def output_dtypes(self) -> dict[str, str]:
        return self.outputs or {"the output": SAME}

    @cached_property
    def formula(self) -> Formula:
        operands = list(self.input_dtypes), list(self.output_dtypes)
        return parse(self.steps, *operands) if self.steps else chain(self.instructions or (), *operands)

    @property
    def all_knobs(self) -> tuple[str, ...]:
        return ("cores", "rows", "columns", "buffers") if self.formula.reduces else ("cores", "tile_bytes", "buffers")

    @property
    def free_knobs(self) -> tuple[str, ...]:
        return self.knobs or self.all_knobs

    def operand_dtypes(self, problem: Problem) -> tuple[str, ...]:
        """Of the inputs, and then of the outputs."""

        def resolved(stated: str) -> str:
            if not stated.startswith(ATTRIBUTE):
                return problem.dtype if stated == SAME else stated
            if not isinstance(named := problem.attrs.get(attribute := stated.removeprefix(ATTRIBUTE)), str):
                raise ProblemError(f"{self.name} needs the attribute {attribute}: a dtype, such as float16")
            return dtype_name(named)

        inputs = problem.attrs.get(INPUT_DTYPES)
        if inputs is not None and not (isinstance(inputs, list) and len(inputs) == len(self.input_dtypes)):
            raise ProblemError(f"{INPUT_DTYPES} must list {len(self.input_dtypes)} dtypes, one for each input")
        inputs = map(dtype_name, map(str, inputs)) if inputs else map(resolved, self.input_dtypes.values())
        return *inputs, *map(resolved, self.output_dtypes.values())

    def declared_dtypes(self, dtype: str) -> list[str]:
        """The same for a problem without attributes. A dtype that one of them must name stays as it is written."""
        return [dtype if how == SAME else how for how in (*self.input_dtypes.values(), *self.output_dtypes.values())]

    def to_table(self) -> dict[str, Any]:
        """What `parse_declaration` reads."""
        table: dict[str, Any] = msgspec.to_builtins(self)
        return table

    @cached_property
    def digest(self) -> str:
        """Stores hold it, so a declaration of bare instructions must keep the digest that it had in format 0001."""
        defaults: dict[str, Any] = {"compute_dtype": None, "temporaries": 0, "knobs": self.all_knobs, "baseline": {}}
        return digest((defaults if self.instructions else {}) | self.to_table())


def parse_declaration(table: Mapping[str, Any]) -> Declaration:
    given = convert(table, Declaration)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", given.name):
        raise ProblemError(f"name must be a letter followed by letters, digits, _ or -, not {given.name!r}")
    _within(
        "the count of inputs", given.inputs if isinstance(given.inputs, int) else len(given.inputs), 1, MAX_OPERANDS
    )
    _within("the count of outputs", 1 if given.outputs is None else len(given.outputs), 1, MAX_OPERANDS)
    _within("temporaries", given.temporaries or 0, 0, _MOST_TEMPORARIES)
    if bool(given.steps) == bool(given.instructions):
        raise ProblemError('give either steps, as in steps = ["y = x * sigmoid(x)"], or instructions')
    if given.steps and (isinstance(given.inputs, int) or not given.outputs):
        raise ProblemError('steps need named operands, as in inputs = { x = "same" } and outputs = { y = "same" }')
    declaration = msgspec.structs.replace(
        given,
        inputs=given.inputs if isinstance(given.inputs, int) else _dtypes(given.inputs),
        outputs=given.outputs and _dtypes(given.outputs),
        dtypes=tuple(map(dtype_name, given.dtypes)),
        compute_dtype=given.compute_dtype and dtype_name(given.compute_dtype),
        instructions=given.instructions and _lowered(given.instructions),
        knobs=given.knobs and _lowered(given.knobs),
    )
    if both := sorted(set(declaration.input_dtypes) & set(declaration.output_dtypes)):
        raise ProblemError(f"{both[0]} is both an input and an output")
    _among(declaration.instructions or (), INSTRUCTIONS, "instruction")
    _among(declaration.free_knobs, declaration.all_knobs, "knob")
    _among(declaration.baseline, declaration.all_knobs, "baseline knob")
    for knob, value in declaration.baseline.items():
        _within(f"baseline {knob}", value, *_LIMITS[knob])
    return declaration


def _within(what: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise ProblemError(f"{what} must be from {least} to {most:,}, not {value}")


def _lowered(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word.strip().lower() for word in words)


def _dtypes(operands: Mapping[str, str]) -> dict[str, str]:
    if odd := [name for name in operands if not name.isidentifier()]:
        raise ProblemError(f"an operand's name is a letter followed by letters, digits or _, not {odd[0]!r}")
    return {
        name: how if how == SAME or how.startswith(ATTRIBUTE) else dtype_name(how) for name, how in operands.items()
    }


def _among(words: Iterable[str], known: Iterable[str], what: str) -> None:
    if strange := [word for word in words if word not in known]:
        raise ProblemError(f"unknown {what} {strange[0]!r}; known: {', '.join(known)}")
