"""Compile a kernel's source against the model of the API, into a program that launches it."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...tiling.errors import ProblemError
from ...tiling.source import toolchain
from ...tiling.source.definition import DTYPE_NAMES, DTYPE_NUMBERS, Definition, TemplateArgument
from ...tiling.source.diagnostics import CompileError
from ...tiling.source.entry import ENTRY, Entry, find_entry, without_launches
from ...tiling.source.folder import Folder
from ...tiling.source.survey import snake_case
from ...tiling.source.text import code_of
from ...tiling.source.toolchain import Library, Unit
from . import vendor

# Call sites are found by walking the stack, and named from the line table. Without optimisation, compiling is quickest,
# and neither an endless loop nor a signed overflow is taken for impossible.
_WALKABLE = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-fno-strict-aliasing", "-ffp-contract=off")
MODEL = Library(
    name="the kernel API",
    folder=Path(__file__).parent / "model",
    prelude="kernel_operator.h",
    sources=("runtime.cpp",),
    flags=(*_WALKABLE, "-O0", "-g1", "-gdwarf-4", "-fwrapv", "-fsigned-char", "-fno-exceptions"),
    source_flags=(*_WALKABLE, "-O2", "-ftree-vectorize", "-fno-math-errno", "-fno-trapping-math", "-fno-exceptions"),
)
MAIN = "tiletune_main.cpp"
_LIBRARY_FIELDS = Path(toolchain.__file__).parent / "api" / "library_fields.h"
_CPP_TYPES = {"float16": "half", "float32": "float", "float64": "double", "bool": "bool", "int4": "int4b_t"}
_CPP_TYPES |= {"complex32": "uint32_t", "complex64": "uint64_t", "uint1": "uint8_t"}
_NEEDS_CONSTANT_KEY = re.compile(r"TILING_KEY_VAR|(?:constexpr\s*\(|#\s*(?:el)?if\b)[^{;\n]*TILING_KEY_IS")


class Program(NamedTuple):
    path: Path
    has_vendor_library: bool  # whether its high-level routines are the vendor's own


class _Variant(NamedTuple):
    """What the tiling key decides at compile time."""

    struct: str | None
    arguments: tuple[TemplateArgument, ...]
    key: int | None


@dataclass(eq=False)
class Kernel:
    """An operator's kernel for one set of dtypes, which are by operand name. `definition` is None if it has no host."""

    folder: Folder
    definition: Definition | None
    dtypes: Mapping[str, str]
    formats: Mapping[str, int] = field(default_factory=dict)  # the vendor's numbers; ND where none is given
    entry_name: str | None = None  # where the file has several, or a template: `add_kernel<float>`
    _programs: dict[_Variant, Program] = field(default_factory=dict, init=False, repr=False)

    def program(self, key: int) -> Program:
        """Keys share a program unless they choose a struct or template arguments, or the source needs a constant."""
        variant = _Variant(
            self.definition.struct_name(key) if self.definition else None,
            self.definition.template_arguments(key) if self.definition else (),
            key if self._needs_constant_key else None,
        )
        if variant not in self._programs:
            self._programs[variant] = self._build(variant)
        return self._programs[variant]

    @cached_property
    def entry(self) -> Entry:
        usual = self.definition.kernel_name if self.definition else snake_case(self.folder.type)
        return find_entry(self._texts, self.entry_name or usual)

    @cached_property
    def _texts(self) -> dict[str, str]:
        if self.folder.refusal:
            raise ProblemError(f"{self.folder.type} cannot be run: {self.folder.refusal}")
        if self.folder.kernel_entry is None:
            raise ProblemError(f"{self.folder.path} has no kernel file that tiletune can tell is {self.folder.type}'s")
        tree = self.folder.kernel
        return {name: without_launches(name, tree.texts[name]) for name in tree.closure(self.folder.kernel_entry)}

    @cached_property
    def _code(self) -> str:
        return "\n".join([*map(code_of, self._texts.values()), self.entry_name or ""])

    @cached_property
    def _needs_constant_key(self) -> bool:
        return bool(_NEEDS_CONSTANT_KEY.search(self._code))

    def _build(self, variant: _Variant) -> Program:
        if routines := vendor.routines_for(self._code):
            try:
                return Program(self._compile(variant, routines), has_vendor_library=True)
            except CompileError as error:  # a release of the library that needs more than the model has
                passed_over = f"using tiletune's own routines, since with the vendor's library {error}"
        program = Program(self._compile(variant, None), has_vendor_library=False)
        if routines:
            print(passed_over, file=sys.stderr)
        return program

    def _compile(self, variant: _Variant, routines: Unit | None) -> Path:
        staged = self.folder.kernel.staged(next(iter(self._texts)), self.entry.renamed(self._texts))
        given = (self.entry_name or "").partition("<")[2].rpartition(">")[0]
        arguments = given or ", ".join(map(_template_argument, variant.arguments))
        lines = [
            *self._operand_macros(),
            *([] if variant.key is None else ["#undef TILING_KEY_VAR", f"#define TILING_KEY_VAR {variant.key}ULL"]),
            f'#include "{_LIBRARY_FIELDS.name}"',
            "#include <library/tilings.h>",
            f'#include "{routines.main}"' if routines else "#include <library/library.h>",
            self.definition.structs_text if self.definition else "",
            f"using TiletuneTiling = {variant.struct};" if variant.struct else "",
            f'#include "{staged.main}"',
            f"void tiletune::Enter() {{ Launch(&{self.entry.scope}::{ENTRY if self.entry.file else self.entry.name}",
            f"<{arguments}>); }}" if arguments and self.entry.is_template else "); }",
        ]
        files = {**staged.files, **(routines.files if routines else {}), MAIN: "\n".join(lines) + "\n"}
        files[_LIBRARY_FIELDS.name] = _LIBRARY_FIELDS.read_text(encoding="utf-8")
        return toolchain.build(MODEL, [Unit(MAIN, files)], f"the kernel of {self.folder.type}", self.folder.path)

    def _operand_macros(self) -> list[str]:
        """Only those that the source names, so that problems which differ in the rest share a build."""
        macros: dict[str, object] = {}
        for name, dtype in self.dtypes.items():
            macros[f"DTYPE_{name.upper()}"] = _cpp_type(dtype)
            macros[f"ORIG_DTYPE_{name.upper()}"] = DTYPE_NUMBERS[dtype]
            macros[f"FORMAT_{name.upper()}"] = self.formats.get(name, "FORMAT_ND")
        is_pasted = re.search(r"(?:DTYPE|FORMAT)_\s*##", self._code)
        return [f"#define {name} {value}" for name, value in macros.items() if is_pasted or name in self._code]


def _cpp_type(dtype: str) -> str:
    return _CPP_TYPES.get(dtype, f"{dtype}_t")


def _template_argument(argument: TemplateArgument) -> str:
    return _cpp_type(DTYPE_NAMES[argument.value]) if argument.kind == "type" else str(argument.value)
