"""A problem's tensors, in memory that is shared with the program, and the table of them that a launch is sent."""

import mmap
import os
import weakref
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...tiling.dtypes import ELEMENT_BYTES
from ...tiling.errors import ProblemError
from ...tiling.source.definition import Definition
from ...tiling.source.values import Invocation, Operand
from ...tiling.splits import cdiv, up
from ..lang.isa import Array
from ..lang.values import to_bits

_NO_AXES = 0xFFFFFFFF  # stands for the shape of a scalar in a tensor list


class Role(IntEnum):
    INPUT = 0
    OUTPUT = 1
    IN_PLACE = 2  # an output that starts with a value
    WORKSPACE = 3
    CONSTANT = 4


class Region(NamedTuple):
    name: str
    role: Role
    offset: int = 0  # in the shared file
    size: int = 0
    element_bytes: int = 1
    content: bytes = b""
    points_to: tuple[int, ...] = ()  # regions whose addresses follow the content


class _Slot(NamedTuple):
    operand: Operand
    offset: int
    size: int


class Tensors:
    """Every tensor has a place for its result, and an input also one for its value, which no launch can change."""

    def __init__(self, invocation: Invocation, definition: Definition | None, inputs: Sequence[Array]) -> None:
        self.regions: list[Region] = []
        self.arguments: list[int | None] = []  # the region of each declared operand
        self._end = 0
        self._values: dict[int, _Slot] = {}
        self._results: dict[int, _Slot] = {}
        self._fills: dict[int, float] = {}
        self._outputs: list[int] = []
        self._lay_out(invocation, definition)
        if len(inputs) != len(self._values):
            raise ProblemError(f"the problem has {len(self._values)} input tensors, and {len(inputs)} were given")
        file = os.memfd_create("tiletune")
        weakref.finalize(self, os.close, file)
        os.ftruncate(file, self._end + mmap.PAGESIZE)
        self.path, self._memory = f"/proc/{os.getpid()}/fd/{file}", mmap.mmap(file, 0)
        with open(file, "r+b", closefd=False) as shared:  # quicker than the mapping, which faults on each new page
            for slot, values in zip(self._values.values(), inputs):
                shared.seek(slot.offset)
                shared.write(_raw(slot, np.asarray(values)).data)

    @property
    def size_bytes(self) -> int:
        return sum(region.size for region in self.regions)

    def table(self, with_data: bool) -> list[Region]:
        """For one launch. One with data works on fresh copies of the tensors that it changes in place."""
        table = list(self.regions)
        for number, region in enumerate(table):
            if region.role == Role.IN_PLACE and with_data:
                self._restore(number)
                table[number] = region._replace(offset=self._results[number].offset)
        return table

    def keep_changes(self, name: str) -> None:
        """From now on, what a launch writes to this input is one of its results."""
        for number, region in enumerate(self.regions):
            if region.name == name and region.role == Role.INPUT:
                self.regions[number] = region._replace(role=Role.IN_PLACE)

    def results(self) -> list[Array]:
        """Views of the last launch's: the outputs, and then the inputs that it changed. bfloat16 is given as bits."""
        changed = [number for number in self._values if self.regions[number].role == Role.IN_PLACE]
        numbers = [*self._outputs, *(number for number in changed if number not in self._outputs)]
        return [_typed(self._results[number].operand, self._bytes(self._results[number])) for number in numbers]

    def _lay_out(self, invocation: Invocation, definition: Definition | None) -> None:
        declared = [*definition.inputs, *definition.outputs] if definition else []
        by_name: dict[str, list[int]] = {}
        for place, operands in enumerate((*invocation.inputs, *invocation.outputs)):
            is_list = declared[place].kind == "list" if declared else len(operands) > 1
            name = declared[place].name if declared else operands[0].name if operands else ""
            names = [f"{name}[{at}]" if is_list else name for at in range(len(operands))]
            if place < len(invocation.inputs):
                numbers = by_name[name] = [self._add(*each, Role.INPUT) for each in zip(names, operands)]
            elif operands and len(by_name.get(name, ())) == len(operands):
                numbers = by_name[name]
                for each in names:
                    self.keep_changes(each)
            else:
                fill = declared[place].initial_value if declared else None
                role = Role.OUTPUT if fill is None else Role.IN_PLACE
                numbers = [self._add(*each, role) for each in zip(names, operands)]
                self._fills |= {} if fill is None else dict.fromkeys(numbers, fill)
            self._outputs += numbers if place >= len(invocation.inputs) else []
            if is_list:
                self.regions.append(_list_of(name, operands, numbers))
            self.arguments.append(len(self.regions) - 1 if is_list else numbers[0] if numbers else None)

    def _add(self, name: str, operand: Operand, role: Role) -> int:
        if operand.dtype not in ELEMENT_BYTES and operand.dtype != "int4":
            raise ProblemError(f"tiletune cannot run a kernel on {operand.dtype}, the dtype of {name}")
        element_bytes = ELEMENT_BYTES.get(operand.dtype, 1)
        size = cdiv(operand.elements, 2) if operand.dtype == "int4" else operand.elements * element_bytes
        number, first = len(self.regions), self._end
        for slots in (self._values, self._results) if role == Role.INPUT else (self._results,):
            slots[number] = _Slot(operand, self._end, size)
            self._end += up(size, mmap.PAGESIZE)
        self.regions.append(Region(name, role, first, size, element_bytes))
        return number

    def _restore(self, number: int) -> None:
        slot = self._results[number]
        if number in self._fills:
            bits = to_bits(np.array([self._fills[number]]), slot.operand.dtype)
            self._bytes(slot).view(bits.dtype)[:] = bits
        else:
            self._bytes(slot)[:] = self._bytes(self._values[number])

    def _bytes(self, slot: _Slot) -> Array:
        return np.frombuffer(self._memory, np.uint8, slot.size, slot.offset)


def _raw(slot: _Slot, values: Array) -> Array:
    if values.nbytes != slot.size:
        name, shape, dtype = slot.operand[:3]
        raise ProblemError(
            f"{name} is {dtype} of shape {list(shape)}, not {values.dtype} of shape {list(values.shape)}"
        )
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8)


def _typed(operand: Operand, raw: Array) -> Array:
    if operand.dtype == "int4":
        return raw
    return raw.view("uint16" if operand.dtype == "bfloat16" else operand.dtype).reshape(operand.shape)


def _list_of(name: str, operands: Sequence[Operand], numbers: Sequence[int]) -> Region:
    """The offset of the addresses; for each tensor, its rank and the list's length, and then its shape."""
    shapes = [
        word for each in operands for word in (len(operands) << 32 | len(each.shape), *(each.shape or [_NO_AXES]))
    ]
    content = np.array([8 * (1 + len(shapes)), *shapes], "<u8").tobytes()
    return Region(name, Role.CONSTANT, 0, len(content) + 8 * len(numbers), 8, content, tuple(numbers))
