"""The cost model: predicted times for a batch of tilings, from fitted coefficients alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..kernels.isa import Array
from ..tiling.case import Case
from ..tiling.operator import Tiling
from ..tiling.platform import Platform
from ..tiling.space import Knobs
from ..tiling.splits import is_column
from .features import Features, features
from .probe import Probe, probe
from .terms import TERMS, Chip, terms


class Scores(NamedTuple):
    """One entry per candidate."""

    terms_us: Array  # a column for each of `TERMS`
    legal: Array
    blocks: Array
    steps: Array

    @property
    def time_us(self) -> Array:
        """Predicted; infinite for an illegal candidate."""
        return np.where(self.legal, self.terms_us.sum(axis=1), np.inf)


def probe_knobs(case: Case, template: str, knobs: Knobs) -> Probe:
    count = max((len(value) for value in knobs.values() if is_column(value)), default=1)
    return probe(case, *case.launch(template, knobs), count)


@dataclass(frozen=True)
class CostModel:
    cycles: Mapping[str, float]  # per unit of work
    chip: Chip

    def terms_us(self, read: Features, platform: Platform) -> Array:
        return terms(*read, self.chip, platform.vector_cores, 1000 / platform.mhz, float(platform.l2_bytes)) / 1000

    def score(self, case: Case, template: str, knobs: Knobs) -> Scores:
        """Numeric knobs may be arrays."""
        probed = probe_knobs(case, template, knobs)
        read = features(probed, self.cycles)
        return Scores(self.terms_us(read, case.platform), probed.legal(), read.blocks, probed.total_steps)

    def explain(self, case: Case, tiling: Tiling) -> dict[str, float]:
        """The predicted microseconds of one tiling, term by term."""
        read = features(probe(case, tiling.key, tiling.block_dim, tiling.fields, 1), self.cycles)
        return dict(zip(TERMS, self.terms_us(read, case.platform)[0].tolist()))

    def to_json(self) -> dict[str, Any]:
        return {"cycles": dict(self.cycles), "chip": self.chip._asdict()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "CostModel":
        cycles, chip = ({name: float(value) for name, value in data[part].items()} for part in ("cycles", "chip"))
        return cls(cycles, Chip(**chip))
