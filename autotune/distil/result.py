"""What `distil` returns for a family. Loads no simulator."""

from dataclasses import asdict, dataclass
from typing import Any

from ...tiling.errors import ProblemError
from ..families.rule import Rule, leaves
from ..families.text import lines


@dataclass(frozen=True)
class Findings:
    """How a rule did on the simulator. A rule keeps them as its `evidence`."""

    held_out: int  # tuned shapes that it was not learnt from; 0 if the family has none, and the figures are for all
    speedup: float  # over the vendor's tiling, as a geometric mean over those shapes
    tuned_speedup: float  # the same, for tuning each of them
    gain_kept: float | None  # the ratio of the two logarithms; None if tuning gains nothing
    speedup_range: tuple[float, float]  # of `speedup`, over perturbed chips
    worst: float  # the greatest time over the vendor's on any checked shape in any context, less 1
    worst_at: dict[str, int]
    checked: str  # which shapes were checked, and how
    every_shape: bool
    all_replayed: bool  # as far as a replay can take them
    shapes_checked: int
    handed_back: int  # checked shapes on which the rule as learnt failed, and which it now leaves to the vendor
    vendor_unfit: int  # checked shapes that keep a vendor's tiling that is unsafe, or that the flags rule out
    unconfirmed: tuple[str, ...]
    bit_change: str | None
    timed_out: bool  # whether `timeout` cut short the search of some sampled shape
    search: tuple[str, int]  # the sampler and the trials of those searches
    forced: bool  # whether it loses on some shape to a vendor's tiling that only `max_cores` or `pins` rule out


@dataclass(frozen=True)
class Distilled:
    """A family's rule, as stored."""

    rule: Rule
    findings: Findings
    cached: bool

    @classmethod
    def of(cls, rule: Rule, cached: bool) -> "Distilled":
        import msgspec

        try:
            return cls(rule, msgspec.convert(rule.evidence, Findings), cached)
        except msgspec.ValidationError as error:
            raise ProblemError(f"the distilled rule is damaged: {error}") from None

    @property
    def text(self) -> str:
        """The rule, for people."""
        return "\n".join(lines(self.rule.tree))

    def to_json(self) -> dict[str, Any]:
        rule = {
            "rule": self.text.splitlines(),
            "tree": self.rule.to_json()["tree"],
            "leaves": len([*leaves(self.rule.tree)]),
        }
        about = {"shape_count": self.rule.family.count, "evidence": "simulated", "cached": self.cached}
        return self.rule.family.to_json() | rule | asdict(self.findings) | about
