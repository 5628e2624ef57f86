"""Complete a problem from an operator's definition: its operands, their dtypes, and its attributes."""

import difflib
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod
from reprlib import repr as brief
from typing import Any

from ..dtypes import dtype_name
from ..errors import ProblemError
from ..platform import Platform
from ..problem import whole
from .definition import DTYPE_NAMES, DTYPE_NUMBERS, ND, Attribute, Definition, Parameter, shortest_float
from .survey import squeezed
from .values import HostError, Invocation, Operand

Shape = tuple[int, ...]
Shapes = Sequence[Any]  # each None, a shape, or for a list a sequence of shapes
Dtypes = Mapping[Any, str | None] | Sequence[str | None]
Infer = Callable[[str, Invocation], list[Any]]  # runs the host's inference of "shapes" or "types"
_MOST_AXES = 25


def bind(
    definition: Definition,
    infer: Infer,
    platform: Platform,
    shapes: Shapes,
    dtype: str,
    attrs: Mapping[str, Any],
    input_dtypes: Dtypes,
    values: Mapping[str, Any],
    output_shapes: Shapes | None,
    output_dtypes: Sequence[str | None] = (),
) -> Invocation:
    inputs = _shared_out(definition.type, definition.inputs, shapes, "input")
    complete, assumptions = _attributes(definition, attrs)
    combinations = _combinations(definition, inputs, dtype, input_dtypes, output_dtypes)
    for name in values:
        _position(definition, name)
    if output_shapes is None:
        listed = [len(each) for parameter, each in zip(definition.inputs, inputs) if parameter.kind == "list"]
        outputs: list[list[Shape]] = [
            [()] * (max(listed, default=1) if each.kind == "list" else 1) for each in definition.outputs
        ]
    else:
        outputs = _shared_out(definition.type, definition.outputs, output_shapes, "output")

    def invocation(combination: int) -> Invocation:
        return Invocation(
            inputs=tuple(_operands(*pair, combination, values) for pair in zip(definition.inputs, inputs)),
            outputs=tuple(_operands(*pair, combination, {}) for pair in zip(definition.outputs, outputs)),
            dtypes={each.name: each.dtypes[combination] for each in (*definition.outputs, *definition.inputs)},
            attrs=complete,
            assumptions=(),
            platform=platform,
        )

    chosen = _chosen(definition, combinations, invocation(combinations[0]), infer, assumptions)
    guessed: list[str] = []
    if output_shapes is None and outputs:
        inferred = _inferred_shapes(definition, invocation(chosen), infer)
        outputs, guessed = (inferred, []) if inferred else _guessed_shapes(definition, invocation(chosen), assumptions)
    if definition.chips and not {"ascend910b", "ascend910_93"} & set(definition.chips):
        assumptions.append(f"{definition.type} is declared for {', '.join(definition.chips)}, and is run as on a 910B")
    return replace(invocation(chosen), assumptions=tuple(assumptions), guessed_outputs=tuple(guessed))


def _is_shape(entry: Any) -> bool:
    return entry is not None and not any(isinstance(part, Sequence) for part in entry)


def _shared_out(op_type: str, parameters: Sequence[Parameter], shapes: Shapes, side: str) -> list[list[Shape]]:
    """The shapes of each declared operand. More shapes than operands are shared equally among the lists."""
    if not all(isinstance(each, list | tuple | None) for each in shapes):
        raise ProblemError(
            f"the {side} shapes must be one list for each {side}, as in [[16,8],[16]], not {brief(shapes)}"
        )
    lists, surplus = sum(each.kind == "list" for each in parameters), len(shapes) - len(parameters)
    names = ", ".join(
        each.name + {"required": "", "optional": " (optional)", "list": " (a list)"}[each.kind] for each in parameters
    )
    if surplus > 0 and (not lists or surplus % lists or not all(_is_shape(each) or each is None for each in shapes)):
        raise ProblemError(f"{op_type} has the {side}s {names}, but {len(shapes)} shapes are given")
    found, rest = [], list(shapes)
    for parameter in parameters:
        count = 1 + surplus // lists if parameter.kind == "list" and surplus > 0 else 1
        taken, rest = [each for each in rest[:count] if each is not None], rest[count:]
        if taken and not _is_shape(taken[0]):
            if parameter.kind != "list":
                raise ProblemError(f"the {side} {parameter.name} of {op_type} is one tensor, not a list of them")
            taken = list(taken[0])
        if not taken and parameter.kind == "required":
            raise ProblemError(f"no shape is given for the {side} {parameter.name}; {op_type} has {names}")
        found.append([_shape(each, parameter.name) for each in taken])
    return found


def _shape(sizes: Sequence[int], name: str) -> Shape:
    shape = tuple(whole(size, f"an axis size of {name}", least=0) for size in sizes)
    if len(shape) > _MOST_AXES or prod(size or 1 for size in shape) >= 2**63:
        raise ProblemError(f"the shape of {name} has over {_MOST_AXES} axes, or a size that does not fit in 64 bits")
    return shape


def _operands(
    parameter: Parameter, shapes: list[Shape], combination: int, values: Mapping[str, Any]
) -> tuple[Operand, ...]:
    operands = []
    for index, shape in enumerate(shapes):
        name = f"{parameter.name}[{index}]" if parameter.kind == "list" else parameter.name
        given = values.get(parameter.name)
        numbers = None if given is None else tuple(_flat(given))
        if numbers is not None and len(numbers) != prod(shape):
            raise ProblemError(f"{name} has {prod(shape)} elements, but {len(numbers)} values are given")
        operands.append(Operand(name, shape, parameter.dtypes[combination], numbers, parameter.formats[combination]))
    return tuple(operands)


def _flat(values: Any) -> list[Any]:
    values = values.tolist() if hasattr(values, "tolist") else values
    return (
        [number for part in values for number in _flat(part)] if isinstance(values, list | tuple | range) else [values]
    )


def _position(definition: Definition, name: str | int) -> int:
    names = [each.name for each in definition.inputs]
    if name in names:
        return names.index(str(name))
    if str(name).isdecimal() and int(name) < len(names):
        return int(name)
    raise ProblemError(f"{definition.type} has no input {name!r}; it has {', '.join(names)}")


def _combinations(
    definition: Definition, inputs: list[list[Shape]], dtype: str, given: Dtypes, of_outputs: Sequence[str | None]
) -> list[int]:
    """Those that have the given dtypes, the likeliest first: plain tensors, and as many as can be of `dtype`."""
    every = (*definition.inputs, *definition.outputs)
    first = next((at for at, shapes in enumerate(inputs) if shapes), len(inputs) if definition.outputs else 0)
    if len(of_outputs) > len(definition.outputs):
        raise ProblemError(f"output_dtypes has more entries than {definition.type} has outputs")
    named = given.items() if isinstance(given, Mapping) else enumerate(given)
    stated = {_position(definition, name): each for name, each in named if each}
    stated |= {at: str(each) for at, each in enumerate(of_outputs, len(inputs)) if each}
    wanted = {first: dtype} | {at: each if each in DTYPE_NUMBERS else dtype_name(each) for at, each in stated.items()}
    left, settled = list(range(len(every[0].dtypes))), ""
    for at, each in wanted.items():
        taken = list(dict.fromkeys(every[at].dtypes[combination] for combination in left))
        if each not in taken:
            raise ProblemError(f"{settled}{definition.type} takes {every[at].name} as {', '.join(taken)}, not {each}")
        left = [combination for combination in left if every[at].dtypes[combination] == each]
        settled = f"with {every[first].name} as {wanted[first]}, "
    present = [each for each, shapes in zip(definition.inputs, inputs) if shapes]

    def oddness(combination: int) -> tuple[bool, int]:
        is_tiled = any(each.formats[combination] != ND for each in every)
        return is_tiled, sum(each.dtypes[combination] != dtype for each in present)

    return sorted(left, key=oddness)


def _chosen(
    definition: Definition, combinations: list[int], first: Invocation, infer: Infer, assumptions: list[str]
) -> int:
    """The first combination whose outputs are those that the host infers, or else the first of all."""

    def varying(parameters: Sequence[Parameter], operands: Sequence[Sequence[Operand]]) -> list[Parameter]:
        present = (each for each, given in zip(parameters, operands) if given)
        return [each for each in present if len({each.dtypes[combination] for combination in combinations}) > 1]

    if definition.infers_dtypes and varying(definition.outputs, first.outputs):
        blank = tuple(tuple(each._replace(dtype="undefined") for each in group) for group in first.outputs)
        try:
            inferred = iter(infer("types", replace(first, outputs=blank)))
            groups = [[DTYPE_NAMES.get(next(inferred)) for _ in group] for group in first.outputs]
        except HostError:  # the tiling function will say what is wrong, if anything is
            groups = []
        for output, dtypes in zip(definition.outputs, groups):
            combinations = [each for each in combinations if output.dtypes[each] in dtypes] or combinations
    if open_to_choice := [*varying(definition.inputs, first.inputs), *varying(definition.outputs, first.outputs)]:
        taken = ", ".join(f"{each.name} is {each.dtypes[combinations[0]]}" for each in open_to_choice)
        assumptions.append(f"of the dtypes that the definition allows, it is assumed that {taken}")
    return combinations[0]


def _inferred_shapes(definition: Definition, call: Invocation, infer: Infer) -> list[list[Shape]] | None:
    if not definition.infers_shapes or not (answers := infer("shapes", call)):
        return None
    inferred = iter(answers)
    shapes = [[tuple(next(inferred)) for _ in group] for group in call.outputs]
    for output, found in zip(definition.outputs, shapes):
        if any(size < 0 for shape in found for size in shape):
            raise ProblemError(
                f"the shape of the output {output.name} of {definition.type} is not known from its inputs' shapes; "
                "give the attribute output_shapes"
            )
    return [[_shape(shape, output.name) for shape in group] for output, group in zip(definition.outputs, shapes)]


def _guessed_shapes(
    definition: Definition, call: Invocation, assumptions: list[str]
) -> tuple[list[list[Shape]], list[str]]:
    """Also the names of the outputs that follow no input by the definition."""
    by_name = {each.name: [operand.shape for operand in group] for each, group in zip(definition.inputs, call.inputs)}
    shapes, guessed = [], {}
    for output, group in zip(definition.outputs, call.outputs):
        if same := by_name.get(output.shape_follows or output.name):
            shapes.append(same)
            continue
        lists = [given for given in by_name.values() if len(given) == len(group) > 1]
        shapes.append(lists[0] if lists else [_broadcast([given[0] for given in by_name.values() if given])])
        guessed[output.name] = list(shapes[-1][0])
    if guessed:
        lack = "an InferShape that sets no shape" if definition.infers_shapes else "no InferShape"
        guess = ", ".join(f"{name} is {shape}" for name, shape in guessed.items())
        assumptions.append(
            f"{definition.type} has {lack}, so it is assumed that {guess}; the attribute output_shapes can correct that"
        )
    return shapes, list(guessed)


def _broadcast(shapes: list[Shape]) -> Shape:
    """That of all the shapes if they broadcast together, or else the first."""
    rank = max(map(len, shapes), default=0)
    axes = [set(sizes) - {1} for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes))]
    return shapes[0] if any(len(sizes) > 1 for sizes in axes) else tuple(min(sizes, default=1) for sizes in axes)


def _attributes(definition: Definition, given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """All of them, and a note of those that took their defaults. Letter case and `_` do not matter in a name."""
    known = {squeezed(each.name): each.name for each in definition.attrs}
    named = {}
    for name, value in given.items():
        if squeezed(str(name)) not in known:
            close = difflib.get_close_matches(str(name), known.values(), n=1)
            hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(known.values()) or 'none'}"
            raise ProblemError(f"{definition.type} has no attribute {name!r}; {hint}")
        named[name if name in known.values() else known[squeezed(str(name))]] = value
    complete, defaults = {}, []
    for each in definition.attrs:
        if named.get(each.name) is not None:
            complete[each.name] = _converted(each, each.type, named[each.name])
            continue
        if each.default is None and each.required:
            raise ProblemError(f"{definition.type} needs the attribute {each.name}, of type {each.type}")
        zero = {"bool": False, "int": 0, "float": 0.0, "str": ""}.get(each.type, [])
        complete[each.name] = zero if each.default is None else each.default
        defaults.append(f"{each.name}={complete[each.name]!r}".replace(" ", ""))
    return complete, [f"attributes take their defaults: {' '.join(defaults)}"] if defaults else []


def _converted(attribute: Attribute, kind: str, value: Any) -> Any:
    what = f"the attribute {attribute.name}"
    if kind.startswith("list of "):
        entries = value if isinstance(value, list | tuple) else [value]
        return [_converted(attribute, kind.removeprefix("list of "), entry) for entry in entries]
    if kind == "int" and -(2**63) <= (number := whole(int(value) if isinstance(value, bool) else value, what)) < 2**63:
        return number
    if kind == "bool" and str(value).lower() in ("true", "false", "1", "0"):
        return str(value).lower() in ("true", "1")
    if kind == "str" and isinstance(value, str | int) and str(value).isprintable():
        return str(value)
    if kind == "float" and isinstance(value, int | float | str) and not isinstance(value, bool):
        try:
            return shortest_float(float(value))
        except (ValueError, OverflowError, struct.error):
            pass
    raise ProblemError(f"{what} must be of type {attribute.type}, not {brief(value)}")
