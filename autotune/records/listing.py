"""List a store's records with their state: current, stale, or unknown because a file that they name is missing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from ...db.reader import Reader
from ...db.record import Evidence, Record
from ...tiling.chips import find_platform
from ...tiling.errors import ProblemError, StoreError, TiletuneError
from ...tiling.registry import find_operator
from . import case_of, key_of, staleness

State = Literal["current", "stale", "unknown"]


@dataclass(frozen=True)
class Listed:
    record: Record
    state: State
    why: str | None

    def to_json(self) -> dict[str, Any]:
        record = self.record
        tiling = {"tiling_key": record.tiling_key, "block_dim": record.block_dim, "template": record.template}
        times = {"time_us": record.time_us, "rule_time_us": record.rule_time_us, "evidence": record.stamp.evidence}
        state = {"policy": record.policy._asdict(), "created": record.created, "state": self.state, "reason": self.why}
        return record.problem | tiling | {"knobs": record.knobs} | times | state


def listing(store: Reader, op: str | None, platform: str | None, evidence: Evidence | None) -> Iterator[Listed]:
    if not store.exists:
        raise StoreError(f"there is no store at {store.location}; `tiletune tune` makes one")
    with suppress(ProblemError):  # a user's kernel can be listed by its name without its file
        op = op and find_operator(op).name
    for record in store.records(op, platform and find_platform(platform).digest, evidence):
        yield _judged(record)


def _judged(record: Record) -> Listed:
    try:
        case = case_of(record)
    except TiletuneError as error:
        return Listed(record, "unknown", str(error))
    if key_of(case) != record.key:
        return Listed(record, "unknown", "its operator or platform file now describes something else")
    why = staleness(case, record)
    return Listed(record, "stale" if why else "current", why and f"from {why}")
