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
from .folder import Folder
from .layouts import struct_of
from .plain_structs import plain_layouts
from .settings import FILE, Output, Settings
from .text import closing, code_of
from .values import HostTiling, Invocation, Operand, Setting

_ENTRY = re.compile(r"\b__global__\b[^;{}()]*?\b(\w+)\s*\(")
_POINTER = re.compile(r"\*|\bGM_ADDR\b")
_TILING_STRUCT = re.compile(r"(?:REGISTER_TILING_DEFAULT|GET_TILING_DATA_WITH_STRUCT)\s*\(\s*(?:\w+::)*(\w+)")
_NOT_OPERANDS = re.compile("workspace|tiling", re.IGNORECASE)
_SCALARS = {"int": "int32", "unsigned": "uint32", "float": "float32", "half": "float16", "bool": "uint8"}
_SCALARS |= {"size_t": "uint64"} | {
    f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class Hostless:
    """It answers as a `Host` does, with zeros for the formulas to fill in."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        if not settings.outputs or "block_dim" not in settings.tiling:
            raise ProblemError(
                f"{folder.path} has no host function, so its {FILE} must name the [outputs], "
                "and give block_dim and the kernel's other arguments under [tiling]"
            )
        self._code = code_of(folder.kernel.texts[folder.kernel_entry]) if folder.kernel_entry else ""
        pointers = [name for name, declared in self._parameters.items() if _POINTER.search(declared)]
        self._operands = [name for name in pointers if not _NOT_OPERANDS.search(name)]
        if strange := [name for name in settings.outputs if name not in self._operands]:
            raise ProblemError(
                f"{FILE} has outputs.{strange[0]}, but the kernel's tensors are {', '.join(self._operands)}"
            )
        self.input_names = [name for name in self._operands if name not in settings.outputs]
        if self._operands[: len(self.input_names)] != self.input_names:
            raise ProblemError("a kernel without a host function must take its inputs before its outputs")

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
        outputs = [(self._output(name, names, dtypes, dtype),) for name in self._operands[len(self.input_names) :]]
        dtypes |= {each.name: each.dtype for (each,) in outputs}
        return Invocation(tuple(inputs), tuple(outputs), dtypes, dict(sorted(attrs.items())), (), platform)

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

    @cached_property
    def _parameters(self) -> dict[str, str]:
        """The entry's, each with its type."""
        entry = _ENTRY.search(self._code)
        if not entry:
            raise ProblemError(f"no __global__ function was found in {self._folder.path / 'op_kernel'}")
        listed = self._code[entry.end() : closing(self._code, entry.end() - 1)].rstrip(")").split(",")
        return {found[2]: found[1] for each in listed if (found := re.fullmatch(r"(.*\W)(\w+)\s*", each, re.DOTALL))}

    @cached_property
    def _struct(self) -> Struct:
        """The scalar arguments, or else the plain struct that the kernel reads from its tiling pointer."""
        scalars = {name: declared for name, declared in self._parameters.items() if not _POINTER.search(declared)}
        if not scalars and (named := _TILING_STRUCT.search(self._code)):
            layouts = plain_layouts(self._folder.kernel.texts.values(), {})
            if named[1] in layouts:
                return struct_of(named[1], layouts, layouts[named[1]].size)
        if missing := [name for name in scalars if name not in self._settings.tiling]:
            raise ProblemError(f"{FILE} lacks tiling.{missing[0]}, which the kernel takes")
        types = {name: _SCALARS.get(declared.split()[-1]) for name, declared in scalars.items()}
        if strange := [name for name, ctype in types.items() if ctype is None]:
            raise ProblemError(
                f"the kernel's argument {strange[0]} is a {scalars[strange[0]].strip()}, not a plain number"
            )
        return Struct(" ".join(f"{ctype} {name}" for name, ctype in types.items()))
