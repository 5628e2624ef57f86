"""What the store keeps about one tuned problem. Imports nothing heavy: exact lookups pass through here."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Evidence = Literal["simulated", "measured"]
Verified = Literal["addresses", "data"]


class Key(NamedTuple):
    """Which problem a record answers. Problems with one canonical form share a key."""

    op: str
    kind: str  # the canonical problem apart from its sizes; shapes of one kind can lend each other knobs
    sizes: tuple[int, ...]
    platform: str  # the digest of the chip's name and geometry


class Policy(NamedTuple):
    """What the search was asked for."""

    same_key: bool
    min_gain: float
    verified: Verified


class Stamp(NamedTuple):
    """What scored a record. Times under different stamps are never compared."""

    evidence: Evidence
    revision: str  # of the operator's templates
    simulator: str  # empty for measured records
    calibration: str  # the digest of the timing constants; empty for measured records


@dataclass(frozen=True)
class Record:
    """The best tiling for one key, policy and stamp. Within those three, the lower `time_us` wins."""

    key: Key
    policy: Policy
    stamp: Stamp
    time_us: float
    rule_time_us: float
    tiling_key: int
    block_dim: int
    data: bytes  # the packed tiling data, with per-call fields zeroed
    template: str
    knobs: dict[str, int]
    problem: dict[str, Any]  # the problem that was tuned, as `Problem.to_json` writes it
    details: dict[str, Any]  # JSON that explains the result; the store never looks inside
    created: str  # UTC, ISO 8601
