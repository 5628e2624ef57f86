"""An operator's definition on one family of chips, as its compiled `OpDef` describes it."""

import struct
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import Any, Literal, NamedTuple

from ..errors import ProblemError
from .checkout import is_for_other_chips
from .layouts import MacroStructs
from .survey import snake_case

Lines = Mapping[str, list[list[Any]]]
Kind = Literal["required", "optional", "list"]
# By the vendor's number.
_DTYPES = """float32 float16 int8 int32 uint8 - int16 uint16 uint32 int64 uint64 float64 bool string dual_sub_int8
    dual_sub_uint8 complex64 complex128 qint8 qint16 qint32 quint8 quint16 resource string_ref dual variant bfloat16
    undefined int4 uint1 int2 uint2 complex32 hifloat8 float8_e5m2 float8_e4m3fn float8_e8m0 float6_e3m2 float6_e2m3
    float4_e2m1 float4_e1m2 hifloat4"""
DTYPE_NAMES = dict(enumerate(_DTYPES.split()))
DTYPE_NUMBERS = {name: number for number, name in DTYPE_NAMES.items()}
ND = 2  # the format of a plain tensor
_KINDS: dict[int, Kind] = {0: "optional", 1: "optional", 3: "list", 4: "optional"}
_MOST_COMBINATIONS = 20_000


class Parameter(NamedTuple):
    """A declared input or output."""

    name: str
    kind: Kind
    dtypes: tuple[str, ...]  # one for each combination that the operator takes
    formats: tuple[int, ...]  # likewise
    host_reads_values: bool = False
    shape_follows: str = ""  # the input whose shape this output has
    initial_value: float | None = None  # with which the runtime fills this output before the kernel starts


class Attribute(NamedTuple):
    name: str
    type: str  # bool, int, float or str, after "list of " once or twice for a list
    required: bool
    default: Any  # None if there is none


class TemplateArgument(NamedTuple):
    """The kernel takes a "type" as a C++ type, and every other kind as a number."""

    name: str
    kind: str  # type, dtype, format, uint, bool or kernel type
    value: int


class _Declared(NamedTuple):
    name: str
    option: int
    types: list[int]
    combines_freely: bool
    formats: list[int]
    values_are_read: bool
    type_follows: str
    shape_follows: str
    initial_value: float | None


@dataclass(frozen=True)
class Definition:
    type: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    attrs: tuple[Attribute, ...]
    chips: tuple[str, ...]  # the families that it declares, such as ascend910b
    kernel_name: str
    has_tiling: bool
    infers_shapes: bool
    infers_dtypes: bool
    structs: MacroStructs
    template: tuple[tuple[str, str, int, tuple[int, ...]], ...]  # each parameter's name, kind, bits and values

    @cached_property
    def structs_text(self) -> str:
        """The macro structs, as the kernel's build needs them."""
        return self.structs.cpp()

    @property
    def keyed_structs(self) -> Mapping[int | None, str]:
        return self.structs.by_key

    def struct_name(self, key: int) -> str | None:
        """The macro struct that GET_TILING_DATA reads under this key."""
        return self.keyed_structs.get(key) or self.keyed_structs.get(None)

    def template_arguments(self, key: int) -> tuple[TemplateArgument, ...]:
        arguments, rest = [], key
        for name, kind, bits, values in self.template:
            rest, value = divmod(rest, 1 << bits)
            if kind == "uint":
                if value >= len(values):
                    raise ProblemError(f"{self.type} has no kernel for key {key}: its {name} has no such value")
                value = values[value]
            arguments.append(TemplateArgument(name, kind, value))
        if rest and self.template:
            raise ProblemError(f"{self.type} has no kernel for key {key}: it has more bits than the template takes")
        return tuple(arguments)


def read_definition(op_type: str, lines: Lines, family: str, kernel_files: Container[str]) -> Definition:
    """`family` is that of the chip. An operator for the 910B alone also serves the 910_93, and the other way round."""
    chips = tuple(chip for (chip,) in lines["chip"] if chip)
    chip = next((each for each in (family, "ascend910b", "ascend910_93") if each in chips), "")
    inputs, outputs = (_declared(lines[side], chip) for side in ("input", "output"))
    if not inputs and not outputs:
        raise ProblemError(f"the definition of {op_type} has no input and no output, so there is nothing to tile")
    ((has_tiling, infers_shapes, infers_dtypes, read),) = lines["functions"]
    inputs = [each._replace(values_are_read=each.values_are_read or read >> at & 1) for at, each in enumerate(inputs)]
    parameters = _parameters(op_type, [*inputs, *outputs])
    entries = {key: value for owner, key, value in lines["entry"] if owner == chip}
    return Definition(
        type=op_type,
        inputs=parameters[: len(inputs)],
        outputs=parameters[len(inputs) :],
        attrs=tuple(_attribute(op_type, *line) for line in lines["attribute"]),
        chips=chips,
        kernel_name=entries.get("opInterface.value") or snake_case(op_type),
        has_tiling=bool(has_tiling),
        infers_shapes=bool(infers_shapes),
        infers_dtypes=bool(infers_dtypes),
        structs=MacroStructs.read(op_type, lines),
        template=_template(lines["template"], kernel_files),
    )


def _declared(lines: list[list[Any]], chip: str) -> list[_Declared]:
    """The general operands, with what this chip overrides or adds."""
    found = {line[1]: _Declared(*line[1:]) for line in lines if not line[0]}
    for own in (_Declared(*line[1:]) for line in lines if chip and line[0] == chip):
        given = {field: value for field, value in own._asdict().items() if value not in (-1, [], "", None)}
        general = found.get(own.name, own)
        given["values_are_read"] = own.values_are_read or general.values_are_read
        found[own.name] = general._replace(**given)
    return list(found.values())


def _parameters(op_type: str, declared: list[_Declared]) -> tuple[Parameter, ...]:
    """Lists of types are read side by side, except those that are declared to combine with all the others."""
    typed = [each for each in declared if each.types]
    count = max((len(each.types) for each in typed if not each.combines_freely), default=1)
    free = [each for each in typed if each.combines_freely]
    choices = list(islice(product(range(count), *(each.types for each in free)), _MOST_COMBINATIONS))
    types = {each.name: [choice[at] for choice in choices] for at, each in enumerate(free, 1)}

    def beside(entries: list[int]) -> list[int]:
        return [entries[min(choice[0], len(entries) - 1)] for choice in choices]

    def types_of(each: _Declared) -> list[int]:
        if each.type_follows and (followed := [other for other in typed if other.name == each.type_follows]):
            each = followed[0]
        if not each.types:
            raise ProblemError(f"the definition of {op_type} gives its operand {each.name} no DataType")
        return types[each.name] if each.combines_freely else beside(each.types)

    return tuple(
        Parameter(
            name=each.name,
            kind=_KINDS.get(each.option, "required"),
            dtypes=tuple(DTYPE_NAMES.get(number, "undefined") for number in types_of(each)),
            formats=tuple(beside(each.formats or [ND])),
            host_reads_values=bool(each.values_are_read),
            shape_follows=each.shape_follows,
            initial_value=each.initial_value,
        )
        for each in declared
    )


def _attribute(op_type: str, name: str, kind: str, required: int, default: Any) -> Attribute:
    if not kind:
        raise ProblemError(f"the definition of {op_type} gives its attribute {name} no type")
    if default is not None and kind.endswith("float"):
        default = [shortest_float(each) for each in default] if isinstance(default, list) else shortest_float(default)
    return Attribute(name, kind, bool(required), default)


def shortest_float(value: float) -> float:
    """The number with the fewest digits that is the same in 32 bits, so that 1e-6 reads as its author wrote it."""
    bits = struct.pack("<f", value)
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next((each for each in rounded if abs(each) < 3.4028235e38 and struct.pack("<f", each) == bits), value)


def _template(
    lines: list[list[Any]], kernel_files: Container[str]
) -> tuple[tuple[str, str, int, tuple[int, ...]], ...]:
    """The declaration that the kernel shares. Each file of the host that includes it repeats it."""
    shared = [line for line in lines if line[1] in kernel_files and not is_for_other_chips(line[1])]
    first = (line for line in shared if line[0] == shared[0][0])
    return tuple((name, kind, bits, tuple(values)) for _, _, name, kind, bits, values in first)
