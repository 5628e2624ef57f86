"""Learn, within one study, where the cost model is off: a Gaussian process on log(simulated / predicted)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...kernels.isa import Array
from .candidates import Candidates

# Each template is learnt apart, so that a wild miss in one casts no doubt on the others. Within one, the log ratio has
# three parts, with these variances: each cost term is off by a factor of its own; like candidates are off alike; and a
# little is each candidate's own. The variances and the scales are rounded from a maximum-likelihood fit to the
# simulated times of about 30 good candidates each of 70 random problems.
_TERM, _ALIKE, _OWN = 0.03**2, 0.02**2, 0.001**2
_BLOCKS_SCALE, _STEPS_SCALE = 7.0, 5.0  # a logarithm's change that weighs like a whole share of the prediction
_PRIOR_WEIGHT = 1  # the observations that the variances count for: the model's error differs widely between problems
_LARGEST_RESIDUAL = 1.0  # a wilder miss says no more about its neighbours than this one does


class Belief(NamedTuple):
    """About the logarithm of some candidates' simulated times."""

    mean: Array
    deviation: Array


def belief(candidates: Candidates, simulated_us: Mapping[int, float], asked: Array) -> Belief:
    """About the entries `asked`, given the simulated times of other entries."""
    predicted = np.log(candidates.predicted_us)
    variance = _TERM * (candidates.shares[asked] ** 2).sum(axis=1) + _ALIKE + _OWN
    if not simulated_us:
        return Belief(predicted[asked], np.sqrt(variance))
    seen = np.array(list(simulated_us))
    residuals = np.minimum(np.log(list(simulated_us.values())) - predicted[seen], _LARGEST_RESIDUAL)
    inverse = np.linalg.inv(_covariance(candidates, seen, seen) + _OWN * np.eye(len(seen)))
    cross = _covariance(candidates, asked, seen)
    weights = cross @ inverse
    left = np.maximum(variance - (weights * cross).sum(axis=1), 0)
    # The variances are scaled by how wrong the model has turned out to be on this template.
    akin = _same_template(candidates, asked, seen)
    scale = (_PRIOR_WEIGHT + akin @ (residuals * (inverse @ residuals))) / (_PRIOR_WEIGHT + akin.sum(axis=1))
    return Belief(predicted[asked] + weights @ residuals, np.sqrt(left * scale))


def _covariance(candidates: Candidates, rows: Array, columns: Array) -> Array:
    one, other = _places(candidates, rows), _places(candidates, columns)
    distance = np.sqrt(np.maximum((one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T, 0))
    within = _TERM * candidates.shares[rows] @ candidates.shares[columns].T + _ALIKE * np.exp(-distance)
    covariance: Array = _same_template(candidates, rows, columns) * within
    return covariance


def _same_template(candidates: Candidates, rows: Array, columns: Array) -> Array:
    templates = candidates.space.template_numbers
    same: Array = templates[candidates.layout[rows], None] == templates[candidates.layout[columns]]
    return same


def _places(candidates: Candidates, entries: Array) -> Array:
    blocks = candidates.blocks[entries]
    counts = np.log(blocks) / _BLOCKS_SCALE, np.log(candidates.steps[entries] / blocks) / _STEPS_SCALE
    return np.column_stack([candidates.shares[entries], *counts])
