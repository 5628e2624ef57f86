"""The `cpp` format: fill header.h with the table and with each operator's lookup function."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from ...tiling.digest import digest
from ..results import Failure
from .files import claim, replace_file
from .ops import lookup_functions
from .outcome import NOTICE, Exported
from .selection import Pick
from .table import Slot, arrange

_HEX_PER_LINE = 96
_MOST_CHARACTERS = 1000  # of a user's description; compilers limit the length of a literal


def write(picks: Iterable[Pick | Failure], out: Path, variants: Mapping[str, str]) -> list[Exported | Failure]:
    skeleton = Path(__file__).with_name("header.h").read_text(encoding="utf-8")
    claim(out, skeleton.partition("\n")[0].encode())
    table, outcomes = arrange(list(picks), variants)
    measured = sum(pick.outcome.evidence == "measured" for pick in table.values())
    parts = {
        "summary": f"Entries: {len(table)} ({measured} measured on a device, {len(table) - measured} simulated).",
        "notice": NOTICE,
        "table": _table(table),
        "operators": lookup_functions(),
    }
    replace_file(out, Template(skeleton).substitute(parts, digest=digest([skeleton, parts])).encode())
    return [replace(each, path=out) if isinstance(each, Exported) and each.included else each for each in outcomes]


def _table(table: Mapping[Slot, Pick]) -> str:
    knobs: list[str] = []
    fields: list[str] = []
    entries = []
    for slot, (case, _, outcome, _) in table.items():
        tiling, problem = outcome.tiling, case.problem
        per_call = [tiling.struct.fields[name] for name in case.operator.call_fields(problem)]
        spans = (
            _extend(knobs, [f"{{{_literal(name)}, {value}}}" for name, value in sorted(tiling.knobs.items())]),
            _extend(fields, [f"{{{_literal(field.name)}, {field.offset}, {field.size}}}" for field in per_call]),
        )
        shapes = replace(problem, attrs={} if per_call else problem.attrs).describe()
        about = " ".join(filter(None, (problem.name, shapes)))[:_MOST_CHARACTERS]
        data = case.storable(tiling).hex()
        lines = [
            f"{{{_literal(slot.problem)}, {slot.cores}, {slot.ub_bytes}, {case.platform.usable_ub_bytes},",
            _literal(f"tuned for {about} on {case.platform.name}: "),
            _literal("; ".join(filter(None, (outcome.statement, outcome.note)))) + ",",
            f"{tiling.key}u, {tiling.block_dim}, {outcome.workspace_bytes}, {', '.join(spans)},",
            *(_literal(data[at : at + _HEX_PER_LINE]) for at in range(0, len(data) or 1, _HEX_PER_LINE)),
        ]
        entries.append("\n     ".join(lines) + "}")
    arrays = ("Knob", "kKnobs", knobs), ("Field", "kPerCallFields", fields), ("Entry", "kTable", entries)
    return "\n\n".join(_array(*array) for array in arrays)


def _extend(pool: list[str], items: Sequence[str]) -> str:
    """Append the items, and return their `Span`."""
    pool += items
    return f"{{{len(pool) - len(items)}, {len(pool)}}}"


def _array(element: str, name: str, items: Sequence[str]) -> str:
    body = "{\n" + "".join(f"    {item},\n" for item in items) + "}" if items else ""
    return f"inline constexpr std::array<{element}, {len(items)}> {name}{{{body}}};"


def _literal(text: str) -> str:
    """A string literal in ASCII. Users' text appears nowhere else in the header. `?` could start a trigraph."""
    data = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'
