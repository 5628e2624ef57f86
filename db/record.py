"""What a store keeps: records, distilled rules and device runs. Imports nothing heavy: lookups pass through here.

These classes are the one definition. `rows` derives the columns from them, and `fields` the JSON.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict

from ..tiling.digest import digest
from ..tiling.problem import Context

Evidence = Literal["simulated", "measured"]
Verified = Literal["addresses", "data"]
# Whether a tiling was checked as it entered the store. If not, it is checked whenever it is served: "inherited" is from
# format 0001, and "pending" was merged without its operator at hand.
Admission = Literal["checked", "inherited", "pending"]
Files: TypeAlias = dict[str, dict[str, Any]]  # what the user's own files said, under "kernel" and "platform"

LEAST_US, MOST_US = 1e-3, 1e12  # no launch takes a time outside this range


class Key(NamedTuple):
    """Which problem a record answers. Problems with one canonical form share a key."""

    op: str
    kind: str  # the canonical problem apart from its sizes; only shapes of one kind are neighbours
    sizes: tuple[int, ...]
    platform: str  # the digest of the chip's name and geometry


class Policy(NamedTuple):
    """What the search was asked for. The defaults are part of the store's format."""

    same_key: bool
    min_gain: float
    verified: Verified
    same_bits: bool = False
    max_cores: int | None = None
    pins: tuple[tuple[str, int], ...] = ()  # sorted by knob
    avoided: str = ""  # a digest of the withdrawn tilings that the search had to leave out
    cores_only: bool = False

    @property
    def limits(self) -> tuple[object, ...]:
        """What the user narrowed the search by. Records are ranked by these, in this order."""
        return self.cores_only, self.same_key, self.same_bits, self.max_cores, self.pins

    @property
    def is_limited(self) -> bool:
        """Whether the search was held to limits that the baseline may break, so that its winner may be slower."""
        return self.max_cores is not None or bool(self.pins)


class Stamp(NamedTuple):
    """What scored a record. Times under different stamps are never compared."""

    evidence: Evidence
    revision: str  # of the operator's templates
    simulator: str  # empty for measured records
    calibration: str  # the digest of the timing constants; empty for measured records
    context: Context = "isolated"
    baseline: str = ""  # a digest of the bank record that gave the vendor's tiling, if one did


GROUPS: dict[str, Any] = {"key": Key, "policy": Policy, "stamp": Stamp}  # an entry's fields that have fields


class Timed(TypedDict):
    """The median time of one tiling on a device."""

    tiling_key: int
    block_dim: int
    bytes: str
    time_us: float


class Details(TypedDict):
    """The evidence for a record's winner."""

    rule_harm: str | None  # why the vendor's own tiling is unsafe
    speedup_range: Sequence[float]  # the lowest and the highest
    bound_us: float  # no tiling is faster on the simulator
    reason: str
    unconfirmed: Sequence[str]
    bit_change: NotRequired[str | None]  # why the output can differ from the vendor's
    other_bits_speedup: NotRequired[float]  # what a tiling with other bits would reach, if that is more
    core_limit: NotRequired[int]  # the vector cores for which the unmodified host gives its best tiling
    core_limit_speedups: NotRequired[Sequence[float]]  # simulated: that tiling's own, its lowest and its highest
    context_speedups: NotRequired[dict[Context, float]]  # simulated, even for a measured record
    searches: NotRequired[Sequence[Sequence[Any]]]  # the sampler and the trials of each that ran to its end
    simulations: NotRequired[int]
    timed_out: NotRequired[bool]  # no search for this record has run to its end
    measurements: NotRequired[list[Timed]]
    output_compared: NotRequired[bool]  # whether the timing command compared the winner's output with a reference
    calls: NotRequired[int]  # in the workload that it was tuned for
    cann: NotRequired[str]  # the release that it was measured under


@dataclass(frozen=True)
class Record:
    """The best tiling for one key, policy and stamp."""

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
    details: Details
    admission: Admission = field(default="checked", kw_only=True)
    created: str  # UTC, ISO 8601, so that dates sort as text
    files: Files = field(default_factory=dict)

    @property
    def tiling(self) -> str:
        return tiling_digest(self.tiling_key, self.block_dim, self.data)

    @property
    def speedup(self) -> float:
        return self.rule_time_us / self.time_us


@dataclass(frozen=True)
class StoredRule:
    """A rule distilled for a family of shapes. Its key has the family's name as `kind`, and no sizes."""

    key: Key
    policy: Policy
    stamp: Stamp
    problem: dict[str, Any]  # one member of the family
    family: dict[str, Any]  # as a line of a workload, with its sweeps
    body: dict[str, Any]  # the store never looks inside
    created: str
    files: Files = field(default_factory=dict)


@dataclass(frozen=True)
class DeviceRun:
    """What became of a tiling the last time that a device ran it, in any context. One that failed is withdrawn."""

    key: Key
    tiling: str  # see `tiling_digest`
    failure: str  # empty if it ran
    problem: dict[str, Any]
    created: str
    files: Files = field(default_factory=dict)


Entry: TypeAlias = Record | StoredRule | DeviceRun


class Damaged(NamedTuple):
    """A row that holds something other than what was written."""

    table: str
    place: tuple[Any, ...]  # the columns of its key, as they are now
    problem: dict[str, Any]  # empty if it cannot be read
    why: str


def tiling_digest(tiling_key: int, block_dim: int, data: bytes) -> str:
    """Names a launch. `data` has its per-call fields zeroed."""
    return digest([tiling_key, block_dim, data.hex()])
