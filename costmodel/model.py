"""The cost model: predicted times for a batch of tilings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels.lang.isa import Array
from ..tiling.case import Case
from ..tiling.operator import Tiling
from ..tiling.space import Knobs
from ..tiling.splits import is_column
from .features import Loops, features
from .probe import Probe, probe
from .terms import TERMS, Coefficients, terms_us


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
    """It takes the timing constants from the case's platform, so it scores a perturbed chip as well."""

    coefficients: Coefficients

    def score(self, case: Case, template: str, knobs: Knobs) -> Scores:
        """Numeric knobs may be arrays."""
        probed = probe_knobs(case, template, knobs)
        read, legal = features(probed), probed.legal()
        for phase in read:
            if isinstance(phase.loops, Loops):
                phase.loops.steps[..., ~legal] = 0  # which spares timing them
        terms = terms_us(read, case.platform, self.coefficients)
        return Scores(terms, legal, np.full(probed.candidates, probed.block_dim), probed.total_steps)

    def explain(self, case: Case, tiling: Tiling) -> dict[str, float]:
        """The predicted microseconds of one tiling, term by term."""
        read = features(probe(case, tiling.key, tiling.block_dim, tiling.fields, 1))
        return dict(zip(TERMS, terms_us(read, case.platform, self.coefficients)[0].tolist()))
