"""Spell values as C++, and gather the header's arrays: its entries, and what they refer to."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ....tiling.case import Case
from ....tiling.errors import ProblemError
from ....tiling.struct import Struct
from ..selection import Pick

_HEX_PER_LINE = 96
MOST_CHARACTERS = 1000  # of a user's description; compilers limit the length of a literal


def literal(text: str) -> str:
    """A string literal in ASCII. Users' text appears nowhere else in the header. `?` could start a trigraph."""
    data = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'


def braced(*items: object) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


class Array:
    """A constant array, into which others point."""

    def __init__(self, element: str, name: str) -> None:
        self.element, self.name = element, name
        self.items: list[str] = []
        self._starts: dict[tuple[str, ...], int] = {}

    def place(self, *items: str) -> int:
        """Where this run of items starts. It is appended unless it was placed before."""
        if items not in self._starts:
            self._starts[items] = len(self.items)
            self.items += items
        return self._starts[items]

    def span(self, items: Sequence[str]) -> str:
        start = self.place(*items)
        return braced(start, start + len(items))

    def __str__(self) -> str:
        body = "{\n" + "".join(f"    {item},\n" for item in self.items) + "}" if self.items else ""
        return f"inline constexpr std::array<{self.element}, {len(self.items)}> {self.name}{{{body}}};"


class Arrays:
    """Entries must be added in the order of their names."""

    def __init__(self) -> None:
        self.chips, self.knobs = Array("TunedChip", "kChips"), Array("Knob", "kKnobs")
        self.fields, self.vendor = Array("Field", "kPerCallFields"), Array("VendorTiling", "kVendorTilings")
        self.entries = Array("Entry", "kTable")
        self.dtypes = Array("std::string_view", "kDtypes")  # operator|kind|dtype

    def __str__(self) -> str:
        return "\n\n".join(map(str, (self.chips, self.knobs, self.fields, self.vendor, self.dtypes, self.entries)))

    def chip(self, case: Case) -> int:
        chip = case.platform
        return self.chips.place(braced(literal(chip.name), chip.vector_cores, chip.ub_bytes, chip.usable_ub_bytes))

    def add_dtypes(self, case: Case) -> None:
        """Those that share the case's kind. Only its declaration knows whether a kernel treats two dtypes alike."""
        operator = case.operator
        for dtype in operator.dtypes if operator.author != "vendor" else ():
            with suppress(ProblemError):
                if operator.canonical(replace(case.problem, dtype=dtype)).kind == case.form.kind:
                    self.dtypes.place(literal(f"{operator.name}|{case.form.kind}|{dtype}"))

    def per_call(self, case: Case, struct: Struct) -> str:
        fields = [struct.fields[name] for name in case.operator.call_fields(case.problem)]
        return self.fields.span([braced(literal(field.name), field.offset, field.size) for field in fields])

    def replaced(self, case: Case, keys: Iterable[int]) -> str:
        """The vendor's keys with the sizes of their structs. A declared kernel has no vendor's tiling."""
        sizes = {key: template.struct.size for template in case.operator.templates for key in template.keys}
        return self.vendor.span(
            [braced(f"{key}u", sizes[key]) for key in sorted(keys) if case.operator.author == "vendor"]
        )

    def add_keeper(self, name: str, case: Case) -> None:
        """An entry that keeps the vendor's tiling for a shape, whatever a rule would give."""
        scope = braced(self.chip(case), literal("the record of this shape keeps the vendor's tiling"), "{0, 0}, {0, 0}")
        self.entries.items.append(braced(literal(name), scope, 0, 0, 0, "{0, 0}", '""'))

    def add_entry(self, name: str, pick: Pick) -> None:
        case, outcome, tiling = pick.case, pick.outcome, pick.outcome.tiling
        problem = replace(case.problem, attrs={}) if case.operator.call_fields(case.problem) else case.problem
        about = " ".join(filter(None, (problem.name, problem.describe())))[:MOST_CHARACTERS]
        knobs = self.knobs.span([braced(literal(knob), value) for knob, value in sorted(tiling.knobs.items())])
        self.add_dtypes(case)
        data = case.storable(tiling).hex()
        lines = [
            f"{{{literal(name)},",
            f"{{{self.chip(case)}, {literal(f'tuned for {about} on {case.platform.name}: ')}",
            " " + literal("; ".join(filter(None, (outcome.statement, outcome.note)))) + ",",
            f" {self.per_call(case, tiling.struct)}, {self.replaced(case, [case.rule.key])}}},",
            f"{tiling.key}u, {tiling.block_dim}, {outcome.workspace_bytes}, {knobs},",
            *(literal(data[at : at + _HEX_PER_LINE]) for at in range(0, len(data) or 1, _HEX_PER_LINE)),
        ]
        self.entries.items.append("\n     ".join(lines) + "}")
