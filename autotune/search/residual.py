"""Learn, within one study, where the cost model is off: a Gaussian process on log(simulated / predicted)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...kernels.isa import Array
from .candidates import Candidates

# The variance of that log ratio has four parts: common to the problem, to a layout, to like candidates, and own.
_COMMON, _LAYOUT, _NEARBY, _OWN = 0.2**2, 0.02**2, 0.025**2, 0.003**2
# Two candidates' errors differ once their cost terms' shares, or the logarithms of their counts, are this far apart.
_SHARE_SCALE, _COUNT_SCALE = 0.15, 0.7
_PRIOR_WEIGHT = 4  # the observations that the variances above count for
_LARGEST_RESIDUAL = 1.0  # a wilder miss says no more about its neighbours than this one does


class Belief(NamedTuple):
    """About the logarithm of some candidates' simulated times."""

    mean: Array
    deviation: Array


def belief(candidates: Candidates, simulated_us: Mapping[int, float], asked: Array) -> Belief:
    """About the entries `asked`, given the simulated times of other entries."""
    predicted, variance = np.log(candidates.predicted_us), _COMMON + _LAYOUT + _NEARBY + _OWN
    if not simulated_us:
        return Belief(predicted[asked], np.full(len(asked), np.sqrt(variance)))
    seen = np.array(list(simulated_us))
    residuals = np.minimum(np.log(list(simulated_us.values())) - predicted[seen], _LARGEST_RESIDUAL)
    inverse = np.linalg.inv(_covariance(candidates, seen, seen) + _OWN * np.eye(len(seen)))
    cross = _covariance(candidates, asked, seen)
    weights = cross @ inverse
    left = np.maximum(variance - (weights * cross).sum(axis=1), 1e-12)
    # The variances are scaled by how wrong the model has turned out to be on this problem.
    scale = (_PRIOR_WEIGHT + residuals @ inverse @ residuals) / (_PRIOR_WEIGHT + len(seen))
    return Belief(predicted[asked] + weights @ residuals, np.sqrt(left * scale))


def _covariance(candidates: Candidates, rows: Array, columns: Array) -> Array:
    one, other = _places(candidates, rows), _places(candidates, columns)
    squared = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    same_layout = candidates.layout[rows, None] == candidates.layout[columns]
    covariance: Array = _COMMON + same_layout * (_LAYOUT + _NEARBY * np.exp(-np.sqrt(np.maximum(squared, 0))))
    return covariance


def _places(candidates: Candidates, entries: Array) -> Array:
    blocks = candidates.blocks[entries]
    counts = np.log([blocks, candidates.steps[entries] / blocks]).T
    return np.hstack([candidates.shares[entries] / _SHARE_SCALE, counts / _COUNT_SCALE])
