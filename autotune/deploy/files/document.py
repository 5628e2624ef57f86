"""The `json` format: the problems' records under every policy, and what else `db merge` should know of them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ....db.interchange import EXPORT_FORMAT, export_document
from ....db.reader import Held
from ....db.record import Entry, Record
from ....tiling.case import Case
from ....tiling.writing import claim, write_file
from ...options import Options
from ...records.select import Refused, Usable, judge, preferred
from ...results import Failure
from ..outcome import NOTICE, Exported
from ..selection import Stored, first_safe, unchecked


def write(stored: Iterable[Stored], out: Path, wanted: Options, others: Iterable[Entry]) -> list[Exported | Failure]:
    """`others` are the device runs and the distilled rules that go with the records."""
    claim(out, f'{{\n "format": "{EXPORT_FORMAT}"')
    kept: dict[object, Record] = {}
    outcomes: list[Exported | Failure] = []
    for item, held, _ in stored:
        outcome, safe = _checked(item, held, wanted) if isinstance(item, Case) else _unchecked(item, held)
        kept |= {(record.key, record.policy, record.stamp): record for record in safe}
        outcomes.append(outcome if isinstance(outcome, Failure) else replace(outcome, path=out))
    document = {"format": EXPORT_FORMAT, "notice": NOTICE} | export_document([*kept.values(), *others])
    write_file(out, f"{json.dumps(document, indent=1)}\n")
    return outcomes


def _checked(case: Case, held: Held, wanted: Options) -> tuple[Exported | Failure, list[Record]]:
    """A copy of a store deploys nothing, so it keeps every safe record within the limits, whatever the gate says."""
    every = (judge(case, record, held, recheck=True) for record in preferred(case, held, wanted))
    verdicts = [each for each in every if isinstance(each, Refused) or not wanted.broken_limit(case, each.tiling)]
    best = first_safe(case, held, verdicts, wanted)
    if isinstance(best, Failure):
        return best, []
    safe = [verdict.record for verdict in verdicts if isinstance(verdict, Usable)]
    faults = [verdict.why for verdict in verdicts if isinstance(verdict, Refused)]
    outcome = replace(best.outcome, included=bool(safe))
    if safe and faults:
        outcome = outcome.noting(f"{len(faults)} of its {len(verdicts)} records stayed out; the first {faults[0]}")
    return outcome, safe


def _unchecked(failure: Failure, held: Held) -> tuple[Exported | Failure, list[Record]]:
    """Records whose operator is not at hand are kept: the host that merges them checks them."""
    records = [record for record in held.records if not held.withdrawal(record)]
    if not records:
        return failure, []
    return unchecked(records[0], f"copied without a check, because {failure.error}"), records
