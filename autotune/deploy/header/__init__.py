"""The `cpp` format: fill header.h with the table, the distilled rules and the operators' lookup functions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from ....db.reader import Reader
from ....tiling.case import Case
from ....tiling.digest import digest
from ....tiling.writing import claim, write_file
from ...options import Options
from ...records.select import USUAL
from ...results import Failure
from ..outcome import NOTICE, Exported, ExportedRule
from ..selection import Pick
from ..sharing import DeviceVerdict, device_verdicts
from .arrays import Arrays
from .contents import OPENING, Contents
from .operators import lookup_functions, release_notes
from .ruled import Families, Ruled, chosen_rules
from .table import Slot, arrange, slot_of

Outcome = Exported | ExportedRule | Failure


def write(
    picks: Iterable[Pick | Failure],
    out: Path,
    reader: Reader,
    items: Sequence[Case | Failure] | None,
    wanted: Options,
    variants: Mapping[str, str],
) -> list[Outcome]:
    claim(out, OPENING.rstrip())
    text, found = make(list(picks), chosen_rules(reader, items, wanted), reader, items, wanted, variants)
    write_file(out, text)
    return [each if isinstance(each, Failure) or not each.included else replace(each, path=out) for each in found]


def make(
    picks: Sequence[Pick | Failure],
    rules: Iterable[Ruled],
    reader: Reader,
    items: Sequence[Case | Failure] | None,
    wanted: Options,
    variants: Mapping[str, str],
) -> tuple[str, list[Outcome]]:
    """An item without a record of its own gets the outcome of its rule. A whole store's rules come last."""
    families = Families(rules, variants, Arrays())
    ops = {pick.case.operator.name for pick in picks if isinstance(pick, Pick)} | families.ops
    verdicts = device_verdicts(reader, ops, slot_of)
    table, outcomes = arrange(picks, verdicts, wanted, variants)
    text = render(table, families, verdicts, wanted)
    if items is None:
        return text, [*outcomes, *(each.outcome for each in families.rules)]
    return text, [_or_rule(*each, families.rules) for each in zip(items, picks, outcomes)]


def _or_rule(item: Case | Failure, pick: Pick | Failure, outcome: Outcome, rules: Sequence[Ruled]) -> Outcome:
    if isinstance(item, Failure) or (isinstance(pick, Pick) and not pick.held_back):
        return outcome
    return next((each.outcome for each in rules if each.family and each.family.values_of(item) is not None), outcome)


def render(
    table: Mapping[Slot, Pick],
    families: Families,
    verdicts: Mapping[Slot, Sequence[DeviceVerdict]],
    wanted: Options = USUAL,
) -> str:
    """Rules are kept away from a shape where the baseline won, and from any that a device has judged, on any chip."""
    arrays, tuned = families.arrays, {slot: pick for slot, pick in table.items() if pick.improves}
    judged = {slot: found[0].case for slot, found in verdicts.items()}
    for slot, case in sorted((judged | {slot: pick.case for slot, pick in table.items()}).items()):
        if slot in tuned:
            arrays.add_entry(slot.problem, tuned[slot])
        elif case.operator.name in families.ops:
            arrays.add_keeper(slot.problem, case)
    held = {case.operator for case in (*(pick.case for pick in tuned.values()), *families.cases)}
    measured = sum(pick.outcome.evidence == "measured" for pick in tuned.values())
    entries = f"Entries: {len(tuned)} ({measured} measured on a device, {len(tuned) - measured} simulated)."
    withdrawn = {tiling for found in verdicts.values() for verdict in found for tiling in verdict.withdrawn}
    parts = {
        "summary": f"{entries} Distilled rules: {len(families.cases)}.",
        "notice": NOTICE,
        "releases": release_notes(held),
        "rules": families.text(),
        "table": str(arrays),
        "log": shared_log(),
        "operators": lookup_functions(held),
        "contents": Contents.of([tuned[slot] for slot in sorted(tuned)], families.rules, wanted, withdrawn).comment(),
    }
    skeleton = OPENING + Path(__file__).with_name("header.h").read_text(encoding="utf-8")
    return Template(skeleton).substitute(parts, digest=digest([skeleton, parts]))


def shared_log() -> str:
    """The C++ of the switch and the log, which the header of an operator from source has too."""
    return Path(__file__).with_name("log.h").read_text(encoding="utf-8")
