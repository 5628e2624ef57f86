"""Find finalists that would still win on a chip where the fastest ones lose."""

from dataclasses import replace

import numpy as np

from ...costmodel.model import CostModel
from ...kernels.perturb import Variant
from .finalists import Finalists
from .pool import Pool

HEDGED_SIMULATIONS = 4
_SCREENED, _PARENTS = 300, 12


def hedge(finalists: Finalists, chip: Variant, model: CostModel, same_key: bool) -> None:
    """Screen the space as if `chip` were the real one, and time the best of that on the nominal chip."""
    assert chip.work
    adverse, rng = Pool(replace(finalists.case, platform=chip.platform), model, same_key), np.random.default_rng(0)
    for layout, sampler in enumerate(adverse.samplers):
        if sampler.layout.variant_of is None and not finalists.out_of_time():
            adverse.add(layout, sampler.draw(rng, _SCREENED))
    if adverse.points:
        adverse.vary(rng, adverse.predicted_us.argsort(kind="stable")[:_PARENTS], _SCREENED)
    for entry in adverse.predicted_us.argsort(kind="stable")[:HEDGED_SIMULATIONS]:
        if not finalists.out_of_time():
            finalists.time(adverse.tiling(adverse.candidate(entry)))
