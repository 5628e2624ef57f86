"""Stands in for the host of a kernel that has none. The entry's parameters and `tiletune.toml` describe its launch."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from ..dtypes import dtype_name
from ..errors import ProblemError
from ..platform import Platform
from ..struct import Struct
from . import formulas
from .entry import Entry, find_entry
from .folder import Folder
from .layouts import struct_of
from .plain_structs import plain_layouts
from .settings import FILE, Output, Settings
from .survey import snake_case, squeezed
from .text import code_of
from .values import HostTiling, Invocation, Operand, Setting

_TILING_MACRO = r"(?:REGISTER_TILING_DEFAULT|GET_TILING_DATA_WITH_STRUCT)\s*\(\s*(?:\w+::)*(\w+)"
_TILING_CAST = r"(\w+)\s*\*\s*[>)]\s*\(?\s*\w*(?i:tiling)"
_NOT_OPERANDS = "workspace", "tiling"  # in the order in which they follow the operands
_OWN_STRUCT = "TiletuneArguments"


def has_host(folder: Folder, settings: Settings) -> bool:
    """A host that launches the kernel by itself, as one written against PyTorch does, counts as none."""
    is_registered = any("OpDef" in text or "TilingContext" in text for text in folder.host.texts.values())
    return is_registered and not settings.outputs


class Hostless:
    """It answers as a `Host` does, with zeros for the formulas to fill in."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        if not settings.outputs or "block_dim" not in settings.tiling:
            raise ProblemError(
                f"{folder.path} has no tiling function with an OpDef, so its {FILE} must name the [outputs], "
                "and give block_dim and the kernel's other arguments under [tiling]"
            )
        self._parameters = _entry_of(folder, settings).parameters
        self._pointers = [each.name for each in self._parameters if each.is_pointer]
        operands = [name for name in self._pointers if _special(name) is None]
        if strange := [name for name in settings.outputs if name not in operands]:
            raise ProblemError(f"{FILE} has outputs.{strange[0]}, but the kernel's tensors are {', '.join(operands)}")
        self.input_names = [name for name in operands if settings.outputs.get(name, name) == name]
        self._output_names = [name for name in operands if name in settings.outputs]

    def definition(self, platform: Platform) -> None:
        return None

    def bind(
        self,
        platform: Platform,
        shapes: Sequence[tuple[int, ...] | None],
        dtype: str,
        attrs: Mapping[str, Any],
        input_dtypes: Mapping[str, str] | Sequence[str | None],
        values: Mapping[str, Any],
        output_shapes: object,
        output_dtypes: object,
    ) -> Invocation:
        if len(shapes) != len(self.input_names):
            raise ProblemError(
                f"{self._folder.type} has the inputs {', '.join(self.input_names)}, not {len(shapes)} shapes"
            )
        given = input_dtypes if isinstance(input_dtypes, Mapping) else dict(zip(self.input_names, input_dtypes))
        dtypes = {name: dtype_name(str(given.get(name) or dtype)) for name in self.input_names}
        names = dict(attrs) | {name: shape for name, shape in zip(self.input_names, shapes) if shape is not None}
        inputs = [
            (Operand(name, shape, dtypes[name], tuple(values[name]) if name in values else None),)
            if shape is not None
            else ()
            for name, shape in zip(self.input_names, shapes)
        ]
        outputs = [(self._output(name, names, dtypes, dtype),) for name in self._output_names]
        dtypes |= {each.name: each.dtype for (each,) in outputs}
        pointers = tuple(map(self._place_of, self._pointers))
        return Invocation(tuple(inputs), tuple(outputs), dtypes, dict(sorted(attrs.items())), (), platform, pointers)

    def tiling(self, invocation: Invocation, setting: Setting) -> HostTiling:
        return HostTiling(0, 1, bytes(self._struct.size), 0)

    def constants_read(self, invocation: Invocation) -> Mapping[str, int]:
        return {}

    def struct(self, platform: Platform, key: int, size: int, name: str = "") -> Struct:
        return self._struct

    def _output(self, name: str, names: formulas.Names, dtypes: Mapping[str, str], usual: str) -> Operand:
        """A shape that is an input's name brings that input's dtype along."""
        stated = self._settings.outputs[name]
        stated = Output(stated) if isinstance(stated, str) else stated
        shape = formulas.evaluate(stated.shape, names)
        shape = shape if isinstance(shape, tuple) else (shape,)
        if not all(isinstance(size, int) and size >= 0 for size in shape):
            raise ProblemError(f"outputs.{name} in {FILE} gives the shape {list(shape)}")
        return Operand(name, shape, dtype_name(stated.dtype or dtypes.get(stated.shape.strip(), usual)))

    def _place_of(self, pointer: str) -> int:
        operands, special = [*self.input_names, *self._output_names], _special(pointer)
        return operands.index(pointer) if special is None else len(operands) + special

    @cached_property
    def _struct(self) -> Struct:
        """The arguments that are passed by value, or else the struct that the kernel reads from its tiling pointer."""
        scalars = [each for each in self._parameters if not each.is_pointer]
        has_pointer = _NOT_OPERANDS.index("tiling") in map(_special, self._pointers)
        if scalars and has_pointer:
            raise ProblemError(f"a kernel without a host takes a tiling pointer or {scalars[0].name}, not both")
        if not scalars and not has_pointer:
            return Struct("")
        fields = "".join(f"{each.type} {each.name};" for each in scalars) or self._settings.struct or ""
        texts = self._folder.kernel.texts.values()
        layouts = plain_layouts([*texts, f"struct {_OWN_STRUCT} {{ {fields} }};"], {})
        if fields:
            names = [scalars[0].type.rpartition(":")[2], _OWN_STRUCT] if len(scalars) == 1 else [_OWN_STRUCT]
        else:
            code = "\n".join(map(code_of, texts))
            names = [*re.findall(_TILING_MACRO, code), *re.findall(_TILING_CAST, code)]
        name = next((each for each in names if each in layouts), None)
        if name is None and fields:
            raise ProblemError(f"the kernel's tiling must be numbers, or plain structs of them, not {fields[:200]!r}")
        if name is None:
            raise ProblemError(f'no plain struct is read from the tiling pointer; give {FILE} a struct = "int32_t n;"')
        struct = struct_of(name, layouts, layouts[name].size)
        if scalars and (missing := [each for each in struct.fields if each not in self._settings.tiling]):
            raise ProblemError(f"{FILE} lacks tiling.{missing[0]}, which the kernel takes")
        return struct


def _special(pointer: str) -> int | None:
    return next((at for at, word in enumerate(_NOT_OPERANDS) if word in pointer.lower()), None)


def _entry_of(folder: Folder, settings: Settings) -> Entry:
    """The entries of all dtypes must take the same arguments."""
    entries = []
    for name in settings.entries or [snake_case(folder.type)]:
        entries.append(entry := find_entry(folder.kernel.texts, name))
        if not entry.parameters or (settings.entry and squeezed(entry.name) != squeezed(name.partition("<")[0])):
            raise ProblemError(f"{folder.path} has no __global__ function {name}; entry in {FILE} names the right one")
    if len({tuple((each.name, each.is_pointer or each.type) for each in entry.parameters) for entry in entries}) > 1:
        raise ProblemError(f"the entries in {FILE} take different arguments; give each a folder of its own")
    return entries[0]
