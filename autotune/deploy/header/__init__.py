"""The `cpp` format: fill header.h with the table, the distilled rules and the operators' lookup functions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from string import Template

from ....tiling.digest import digest
from ....tiling.writing import claim, write_file
from ...results import Failure
from ..outcome import NOTICE, Exported, ExportedRule
from ..selection import Pick
from .arrays import Arrays
from .families import Families, RulePick
from .operators import lookup_functions, patch_lines, release_notes
from .table import arrange, check_variants

__all__ = ["RulePick", "check_variants", "patch_lines", "write"]


def write(
    picks: Iterable[Pick | Failure], out: Path, variants: Mapping[str, str], rules: Iterable[RulePick | Failure] = ()
) -> list[Exported | ExportedRule | Failure]:
    """Returns an outcome for each pick, and then for each rule."""
    skeleton = Path(__file__).with_name("header.h").read_text(encoding="utf-8")
    claim(out, skeleton.partition("\n")[0])
    holders, outcomes = arrange(list(picks), variants)
    families = Families(rules, variants, arrays := Arrays())
    ruled = {case.operator.name for case in families.cases}
    for slot, pick in holders.items():
        if pick.improves:
            arrays.add_entry(slot.problem, pick)
        elif pick.case.operator.name in ruled:
            arrays.add_keeper(slot.problem, pick.case)
    tuned = [pick for pick in holders.values() if pick.improves]
    held = {case.operator for case in (*(pick.case for pick in tuned), *families.cases)}
    measured = sum(pick.outcome.evidence == "measured" for pick in tuned)
    entries = f"Entries: {len(tuned)} ({measured} measured on a device, {len(tuned) - measured} simulated)."
    parts = {
        "summary": f"{entries} Distilled rules: {len(families.cases)}.",
        "notice": NOTICE,
        "releases": release_notes(held),
        "rules": families.text(),
        "table": str(arrays),
        "operators": lookup_functions(held),
    }
    write_file(out, Template(skeleton).substitute(parts, digest=digest([skeleton, parts])))
    every: list[Exported | ExportedRule | Failure] = [*outcomes, *families.outcomes]
    return [each if isinstance(each, Failure) or not each.included else replace(each, path=out) for each in every]
