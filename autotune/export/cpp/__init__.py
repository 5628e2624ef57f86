"""The `cpp` format: fill header.h with the table and with the operators' lookup functions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from string import Template

from ....tiling.digest import digest
from ....tiling.writing import claim, write_file
from ...results import Failure
from ..outcome import NOTICE, Exported
from ..selection import Pick
from .arrays import Arrays
from .operators import lookup_functions, patch_lines, release_notes
from .table import arrange, check_variants

__all__ = ["check_variants", "patch_lines", "write"]


def write(picks: Iterable[Pick | Failure], out: Path, variants: Mapping[str, str]) -> list[Exported | Failure]:
    skeleton = Path(__file__).with_name("header.h").read_text(encoding="utf-8")
    claim(out, skeleton.partition("\n")[0])
    table, outcomes = arrange(list(picks), variants)
    arrays, held = Arrays(), {pick.case.operator for pick in table.values()}
    for slot, pick in table.items():
        arrays.add_entry(slot.problem, pick)
    measured = sum(pick.outcome.evidence == "measured" for pick in table.values())
    parts = {
        "summary": f"Entries: {len(table)} ({measured} measured on a device, {len(table) - measured} simulated).",
        "notice": NOTICE,
        "releases": release_notes(held),
        "table": str(arrays),
        "operators": lookup_functions(held),
    }
    write_file(out, Template(skeleton).substitute(parts, digest=digest([skeleton, parts])))
    return [replace(each, path=out) if isinstance(each, Exported) and each.included else each for each in outcomes]
