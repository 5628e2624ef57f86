"""A formula made concrete for some dtypes and shapes: with its casts, and with a place in UB for every value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from ...dtypes import ELEMENT_BYTES, FLOATS
from ...errors import ProblemError
from .declaration import Declaration
from .formula import INSTRUCTIONS, REDUCTIONS, WITH_A_NUMBER

# How much of a tile a value covers. A "spread" input is broadcast in some other way, and fills a tile once expanded.
Extent: TypeAlias = Literal["tile", "spread", "column", "row", "scalar"]
_MOVES_BITS = ("copy", "duplicate", "abs", "neg", "not", "and", "or", "shift", "select", "cast")


class Operation(NamedTuple):
    """One vector instruction. Operands and results are inputs, outputs, or temporaries that start with `#`."""

    result: str
    work: str  # the timing constant that prices it
    lane_bytes: int
    operands: tuple[str, ...]
    reduces: bool = False


def is_wide(extent: Extent) -> bool:
    return extent not in ("row", "scalar")


@dataclass(frozen=True, eq=False)
class FormulaPlan:
    operations: tuple[Operation, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    extents: Mapping[str, Extent]  # of every value
    compute_bytes: int
    stated_temporaries: int | None

    @cached_property
    def last_reads(self) -> dict[str, int]:
        return {name: place for place, each in enumerate(self.operations) for name in each.operands}

    @cached_property
    def temporaries(self) -> int:
        """The most temporary tiles in use at once, if an instruction may write over an operand that it reads last."""
        if self.stated_temporaries is not None:
            return self.stated_temporaries
        live, most = set[str](), 0
        for place, each in enumerate(self.operations):
            live -= {name for name in each.operands if self.last_reads[name] == place}
            live |= {each.result} if each.result not in self.outputs and is_wide(self.extents[each.result]) else set()
            most = max(most, len(live), each.reduces)
        return most

    @cached_property
    def passes(self) -> dict[str, int]:
        """For each value, how many times a cut row must have been read through before it can be computed."""
        passes = dict.fromkeys(self.inputs, 0)
        for each in self.operations:
            passes[each.result] = max(passes[name] for name in each.operands) + each.reduces
        return passes

    def needed_for(self, results: Sequence[str]) -> list[Operation]:
        """The operations on whole tiles that lead to these results. Values of a row are kept, and so need none."""
        wanted, found = set(results), list[Operation]()
        for each in reversed(self.operations):
            if each.result in wanted:
                found.insert(0, each)
                wanted |= {name for name in each.operands if is_wide(self.extents[name])}
        return found


def lacks_bfloat16_arithmetic(declaration: Declaration, dtype: str) -> bool:
    """Whether the 910B, which has none, must widen this kernel although the declaration does not say so."""
    computes = any(step.instruction not in _MOVES_BITS for step in declaration.formula.steps)
    casts = any(step.instruction == "cast" for step in declaration.formula.steps)
    return _compute_dtype(declaration, dtype) == "bfloat16" and computes and not casts


def _compute_dtype(declaration: Declaration, dtype: str) -> str:
    stated = declaration.compute_dtype
    return stated if stated and ELEMENT_BYTES[stated] > ELEMENT_BYTES[dtype] else dtype


def make_plan(
    declaration: Declaration, dtype: str, dtypes: Sequence[str], extents: Sequence[Extent], arch: str
) -> FormulaPlan:
    """`dtypes` are those of the inputs and then the outputs, and `extents` those of the inputs."""
    inputs, outputs, formula = tuple(declaration.input_dtypes), tuple(declaration.output_dtypes), declaration.formula
    declared = _compute_dtype(declaration, dtype)
    compute = "float32" if arch == "c220" and lacks_bfloat16_arithmetic(declaration, dtype) else declared
    builder = _Builder(dict(zip(inputs, extents)), ELEMENT_BYTES[compute], arch)
    dtype_of = dict(zip((*inputs, *outputs), dtypes))
    # A value that is an output of the compute dtype is computed in that output's buffer.
    names = {
        value: name for name, value in formula.outputs.items() if dtype_of[name] == compute and value not in inputs
    }

    def ready(value: str) -> str:
        """An input is expanded and cast just before its first use."""
        if value in inputs and value not in names:
            spread = builder.extents[value] == "spread"
            size = ELEMENT_BYTES[dtype_of[value]]
            name = builder.add(f"#{value} spread", "broadcast", size, value) if spread else value
            names[value] = builder.cast(f"#{value}", name, dtype_of[value], compute)
        return names.get(value, value)

    for step in formula.steps:
        builder.compute(ready(step.result), step.instruction, [*map(ready, step.operands)])
    for name, value in formula.outputs.items():
        if ready(value) != name and builder.cast(name, ready(value), compute, dtype_of[name]) != name:
            builder.add(name, "copy", builder.width, ready(value))
    temporaries = declaration.temporaries if declaration.steps else declaration.temporaries or 0
    return FormulaPlan(
        tuple(builder.operations), inputs, outputs, builder.extents, ELEMENT_BYTES[declared], temporaries
    )


class _Builder:
    def __init__(self, extents: dict[str, Extent], width: int, arch: str) -> None:
        self.extents, self.width, self.arch, self.operations = extents, width, arch, list[Operation]()

    def add(self, result: str, work: str, lane_bytes: int, *operands: str, reduces: bool = False) -> str:
        kinds = {"tile" if self.extents[name] == "spread" else self.extents[name] for name in operands}
        kinds = kinds - {"scalar"} or kinds
        self.extents[result] = "row" if reduces else kinds.pop() if len(kinds) == 1 else "tile"
        self.operations.append(Operation(result, work, lane_bytes, operands, reduces))
        return result

    def cast(self, result: str, value: str, source: str, target: str) -> str:
        """The name of the value in the target dtype. The 910B reaches 8-bit integers only through float16."""
        if source == target:
            return value
        sizes = ELEMENT_BYTES[source], ELEMENT_BYTES[target]
        if self.arch == "c220" and min(sizes) == 1 and {source, target} & (set(FLOATS) - {"float16"}):
            value, sizes = self.add(f"#{result} float16", "cast", max(sizes), value), (2, 1)
        return self.add(result, "cast", max(sizes), value)

    def compute(self, result: str, instruction: str, operands: list[str]) -> None:
        if instruction in REDUCTIONS:
            if self.extents[operands[0]] != "tile":
                raise ProblemError(f"{instruction} needs a value for each element of each row; check the shapes")
            total = self.add(
                result if instruction != "row_mean" else f"#{result} sum", "add", self.width, *operands, reduces=True
            )
            if total != result:
                self.add(result, "scalar", self.width, total)
            return
        by_number = [self.extents[name] for name in operands].count("scalar") == 1 < len(operands)
        work, wide, _ = INSTRUCTIONS[WITH_A_NUMBER.get(instruction, instruction) if by_number else instruction]
        self.add(result, work, max(self.width, 4) if wide else self.width, *operands)
