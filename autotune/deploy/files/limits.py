"""The `limits` format: for each problem, the vector cores under which the unmodified host gives a faster tiling."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....db.reader import Reader
from ....db.record import Details, Record
from ....tiling.case import Case
from ....tiling.errors import ProblemError
from ....tiling.writing import claim, write_file
from ...options import Options
from ...records import key_of
from ...records.select import judged
from ...results import Failure
from ..outcome import NOTICE, Exported
from ..selection import Pick, Stored, first_safe
from ..sharing import DeviceVerdict, device_verdicts, refutation

_FORMAT = "tiletune-limits"


def write(stored: Sequence[Stored], out: Path, reader: Reader, wanted: Options) -> list[Exported | Failure]:
    claim(out, f'{{\n "format": "{_FORMAT}"')
    wanted, outcomes, limits = replace(wanted, cores_only=True), list[Exported | Failure](), []
    verdicts = device_verdicts(reader, {item.operator.name for item, *_ in stored if isinstance(item, Case)}, key_of)
    for item, held, context in stored:
        if isinstance(item, Failure):
            outcomes.append(item)
            continue
        held = held._replace(records=[*held.records, *_noted_limits(item, held.records)])
        pick = first_safe(item, held, judged(item, held, wanted, context, deploying=True), wanted)
        if isinstance(pick, Failure):
            outcomes.append(pick)
        elif not pick.improves:
            outcomes.append(pick.left_out(None if pick.held_back else "no core limit gains"))
        elif why := _refutation(pick, verdicts.get(key_of(item), ())):
            outcomes.append(pick.left_out(why))
        else:
            limits.append(_line(pick))
            outcomes.append(replace(pick.outcome, path=out).noting(f"{limits[-1]['vector_cores']} vector cores"))
    lines = ",\n".join(f"  {json.dumps(line)}" for line in limits)
    head = json.dumps({"format": _FORMAT, "version": 1, "notice": NOTICE}, indent=1).removesuffix("\n}")
    write_file(out, f'{head},\n "limits": [\n{lines}\n ]\n}}\n')
    return outcomes


def _refutation(pick: Pick, verdicts: Sequence[DeviceVerdict]) -> str | None:
    """That a device chose a tiling which needs a patch is nothing against a limit, unless it found the limit slower."""
    return refutation(verdicts, lambda _: pick.outcome.tiling, measured=True)


def _noted_limits(case: Case, records: Iterable[Record]) -> Iterator[Record]:
    """A search among all tilings notes its best limit. As a record of its own, that is checked as a stranger's is."""
    for record in records:
        with suppress(LookupError, TypeError, ValueError, ArithmeticError, ProblemError):
            if record.policy.cores_only or record.stamp.evidence == "measured":
                continue
            tiling = case.rule_for(record.details["core_limit"])
            speedup, *ends = record.details["core_limit_speedups"]
            cautions = list(case.operator.unconfirmed(case.form, tiling, case.rule))
            details: Details = {
                "rule_harm": None,
                "speedup_range": ends,
                "bound_us": record.details["bound_us"],
                "reason": "",
                "unconfirmed": cautions,
            }
            yield replace(
                record,
                policy=record.policy._replace(cores_only=True),
                time_us=record.rule_time_us / speedup,
                tiling_key=tiling.key,
                block_dim=tiling.block_dim,
                data=case.storable(tiling),
                template=tiling.template,
                knobs=dict(tiling.knobs),
                details=details,
                admission="pending",
            )


def _line(pick: Pick) -> dict[str, Any]:
    case, outcome = pick.case, pick.outcome
    problem = case.problem.to_json() | {"op": case.operator.name}
    whole = outcome.to_json()
    return {
        **{name: problem[name] for name in ("op", "shapes", "dtype", "attrs", "platform")},
        "vector_cores": case.core_limits[outcome.tiling],
        **{name: whole[name] for name in ("block_dim", "evidence", "timed_in", "rule_time_us", "time_us", "speedup")},
        "speedup_range": whole["speedup_range"],
    }
