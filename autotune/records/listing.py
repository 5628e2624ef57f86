"""List a store's records and distilled rules, each with its state."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from ...db.reader import Held, Reader
from ...db.record import Damaged, DeviceRun, Evidence, Record, StoredRule
from ...tiling.case import Case
from ...tiling.chips import find_platform
from ...tiling.errors import ProblemError, TiletuneError
from ...tiling.problem import Context
from ...tiling.registry import find_operator
from . import answers, case_of, key_of, staleness
from .select import Refused, judge

State = Literal["current", "stale", "withdrawn", "damaged", "unknown"]


@dataclass(frozen=True)
class Listed:
    entry: Record | StoredRule | Damaged
    state: State
    why: str | None

    def to_json(self) -> dict[str, Any]:
        entry, state = self.entry, {"state": self.state, "reason": self.why}
        if isinstance(entry, Damaged):
            return {"op": str(entry.place[0])} | entry.problem | state
        policy = entry.policy._asdict() | {"pins": dict(entry.policy.pins)}
        origin: dict[str, Any] = {"context": entry.stamp.context, "evidence": entry.stamp.evidence, "policy": policy}
        origin |= {"created": entry.created, **state}
        if isinstance(entry, StoredRule):
            return entry.problem | entry.family | {"source": "distilled"} | origin
        tiling = {"tiling_key": entry.tiling_key, "block_dim": entry.block_dim, "template": entry.template}
        times = {"time_us": entry.time_us, "rule_time_us": entry.rule_time_us}
        device = {name: entry.details.get(name) for name in ("cann", "output_compared")}
        return entry.problem | {"source": "tuned"} | tiling | {"knobs": entry.knobs} | times | device | origin


@dataclass(frozen=True)
class Filter:
    op: str | None = None
    platform: str | None = None
    evidence: Evidence | None = None
    state: State | None = None
    context: Context | None = None
    not_cann: str | None = None  # only what was measured under another CANN release than this, or an unknown one
    rules: bool = False  # only distilled rules

    def passes(self, listed: Listed) -> bool:
        entry = listed.entry
        if self.state not in (None, listed.state):
            return False
        if isinstance(entry, Damaged):
            return not (self.evidence or self.context or self.not_cann or self.rules)
        measured = isinstance(entry, Record) and entry.stamp.evidence == "measured"
        release = entry.details.get("cann") if isinstance(entry, Record) else None
        return (
            self.evidence in (None, entry.stamp.evidence)
            and self.context in (None, entry.stamp.context)
            and (self.not_cann is None or (measured and (release or "").casefold() != self.not_cann.strip().casefold()))
            and (not self.rules or isinstance(entry, StoredRule))
        )


def listing(store: Reader, only: Filter) -> Iterator[Listed]:
    withdrawn: dict[object, dict[str, str]] = {}
    for entry in store.entries(*_place(only)):  # device runs come first
        if isinstance(entry, DeviceRun):
            if entry.failure:
                withdrawn.setdefault(entry.key, {})[entry.tiling] = entry.failure
        elif only.passes(listed := _stated(entry, Held(withdrawn=withdrawn.get(getattr(entry, "key", None), {})))):
            yield listed


def listing_of(store: Reader, cases: Iterable[tuple[Case, bool]], only: Filter) -> list[Listed]:
    """The records of these cases. With each comes whether its context was stated: if not, every context counts."""
    found, (op, platform) = dict[str, Listed](), _place(only)
    for case, stated in cases:
        key = key_of(case)
        if op in (None, key.op) and platform in (None, key.platform):
            held = store.held(key)
            own = (record for record in held.records if answers(case, record))
            asked = (record for record in own if not stated or record.stamp.context == case.problem.context)
            entries: list[Record | Damaged] = [*held.damaged, *asked]
            found |= {repr(entry): _stated(entry, held) for entry in entries}  # several cases may share a record
    return list(filter(only.passes, found.values()))


def _place(only: Filter) -> tuple[str | None, str | None]:
    """The operator's name and the chip's digest, as keys hold them."""
    op = only.op
    with suppress(ProblemError):  # a user's kernel can be listed by its name without its file
        op = op and find_operator(op).name
    return op, only.platform and find_platform(only.platform).digest


def _stated(entry: Record | StoredRule | Damaged, held: Held) -> Listed:
    if isinstance(entry, Damaged):
        return Listed(entry, "damaged", entry.why)
    if isinstance(entry, Record) and (failure := held.withdrawal(entry)):
        return Listed(entry, "withdrawn", f"it failed on a device: {failure}")
    try:
        case = case_of(entry)
    except TiletuneError as error:
        return Listed(entry, "unknown", str(error))
    if isinstance(entry, Record):
        if not answers(case, entry):
            return Listed(entry, "unknown", "its operator or platform has changed since it was tuned; tune it again")
        if entry.admission != "checked" and isinstance(verdict := judge(case, entry, held), Refused):
            return Listed(entry, "damaged", f"it {verdict.why}")
    why = staleness(case, entry)
    return Listed(entry, "stale" if why else "current", why and f"from {why}")
