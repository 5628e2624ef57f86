"""The `json` format: the problems' records under every policy, as `db merge` reads them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...db.interchange import EXPORT_FORMAT, export_document
from ...db.record import Record
from ...tiling.case import Case
from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ...tiling.struct import Struct
from ..results import Failure
from .files import claim, replace_file
from .outcome import NOTICE, Exported
from .selection import Pick, Stored, first_safe, verdicts


def write(stored: Iterable[Stored], out: Path, same_key: bool) -> list[Exported | Failure]:
    claim(out, f'{{\n "format": "{EXPORT_FORMAT}"'.encode())
    kept: dict[object, Record] = {}
    outcomes: list[Exported | Failure] = []
    for item, records in stored:
        outcome, safe = _checked(item, records, same_key) if isinstance(item, Case) else _unchecked(item, records)
        kept |= {(record.key, record.policy, record.stamp): record for record in safe}
        outcomes.append(outcome if isinstance(outcome, Failure) else replace(outcome, path=out))
    document = {"format": EXPORT_FORMAT, "notice": NOTICE} | export_document(kept.values())
    replace_file(out, f"{json.dumps(document, indent=1)}\n".encode())
    return outcomes


def _checked(case: Case, records: list[Record], same_key: bool) -> tuple[Exported | Failure, list[Record]]:
    found = list(verdicts(case, records, same_key))
    best = first_safe(case, found, same_key)
    if isinstance(best, Failure):
        return best, []
    safe = [verdict.record for verdict in found if isinstance(verdict, Pick)]
    faults = [verdict for verdict in found if isinstance(verdict, str)]
    note = f"{len(faults)} of its {len(found)} records failed the check and stayed out: {faults[0]}" if faults else None
    return best.outcome.noting(note), safe


def _unchecked(failure: Failure, records: list[Record]) -> tuple[Exported | Failure, list[Record]]:
    """Records whose files are gone are kept: another machine may have the files."""
    if not records:
        return failure, []
    record, note = records[0], f"copied without a check, because {failure.error}"
    try:
        problem = Problem.parse(record.problem)
        low, high = map(float, record.details["speedup_range"])
        unconfirmed = tuple(record.details["unconfirmed"])
        speedup = record.rule_time_us / record.time_us
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return Failure(failure.problem, note), records
    opaque = Struct(f"int8 unparsed[{len(record.data)}]")
    outcome = Exported(
        problem=problem,
        tiling=Tiling(record.tiling_key, record.block_dim, record.data, record.template, record.knobs, opaque),
        evidence=record.stamp.evidence,
        speedup=speedup,
        speedup_range=(low, high),
        time_us=record.time_us,
        rule_time_us=record.rule_time_us,
        unconfirmed=unconfirmed,
        note=note,
    )
    return outcome, records
