"""Learn, within one study, where the cost model is off: a Gaussian process on log(simulated / predicted)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...kernels.lang.isa import Array
from .candidates import Candidates

# Each template is learnt apart, so that a wild miss in one casts no doubt on the others. Within one, the log ratio has
# four parts, with these standard deviations. They were chosen by the regret of whole searches on random problems.
_TERM = 0.01  # each cost term is off by a factor of its own
_SLOPE = 0.3  # an unmodelled bottleneck shrinks the predicted differences
_ALIKE = 0.02  # like candidates are off alike
_OWN = 0.001  # and a little is each candidate's own
_BLOCKS_SCALE, _STEPS_SCALE = 7.0, 5.0  # a logarithm's change that weighs like a whole share of the prediction
_PRIOR_WEIGHT = 1  # the observations that the deviations count for: the model's error differs widely between problems
_LARGEST_RESIDUAL = 1.0  # a wilder miss says no more about its neighbours than this one does
_FAR_BEHIND = 0.1  # in the logarithm of the prediction; the slope says nothing of candidates beyond this

LIKELY, LONG_SHOT = 2.5, 5.0  # standard deviations below the mean; the model's errors have long tails


class Belief(NamedTuple):
    """About the logarithm of some candidates' simulated times."""

    mean: Array
    deviation: Array

    def lower_bound(self, deviations: float) -> Array:
        return np.asarray(self.mean - deviations * self.deviation)


class _Traits(NamedTuple):
    """What the process knows of some candidates, with a row for each."""

    template: Array
    linear: Array  # the error is linear in these, with weights of unit variance
    place: Array  # the nearer two places, the more alike the errors


def belief(candidates: Candidates, simulated_us: Mapping[int, float], asked: Array) -> Belief:
    """About the entries `asked`, given the simulated times of other entries."""
    predicted, untried = np.log(candidates.predicted_us), _traits(candidates, asked)
    variance = (untried.linear**2).sum(axis=1) + _ALIKE**2 + _OWN**2
    if not simulated_us:
        return Belief(predicted[asked], np.sqrt(variance))
    seen = np.array(list(simulated_us))
    tried = _traits(candidates, seen)
    residuals = np.minimum(np.log(list(simulated_us.values())) - predicted[seen], _LARGEST_RESIDUAL)
    inverse = np.linalg.inv(_covariance(tried, tried) + _OWN**2 * np.eye(len(seen)))
    cross = _covariance(untried, tried)
    weights = cross @ inverse
    left = np.maximum(variance - (weights * cross).sum(axis=1), 0)
    # The variances are scaled by how wrong the model has turned out to be on this template.
    akin = untried.template[:, None] == tried.template
    scale = (_PRIOR_WEIGHT + akin @ (residuals * (inverse @ residuals))) / (_PRIOR_WEIGHT + akin.sum(axis=1))
    return Belief(predicted[asked] + weights @ residuals, np.sqrt(left * scale))


def _traits(candidates: Candidates, entries: Array) -> _Traits:
    shares, blocks = candidates.shares[entries], candidates.blocks[entries]
    behind = np.minimum(np.log(candidates.predicted_us[entries] / candidates.predicted_us.min()), _FAR_BEHIND)
    counts = np.log(blocks) / _BLOCKS_SCALE, np.log(candidates.steps[entries] / blocks) / _STEPS_SCALE
    return _Traits(
        candidates.space.template_numbers[candidates.layout[entries]],
        np.column_stack([_TERM * shares, _SLOPE * behind]),
        np.column_stack([shares, *counts]),
    )


def _covariance(one: _Traits, other: _Traits) -> Array:
    squares = (one.place**2).sum(axis=1)[:, None] + (other.place**2).sum(axis=1) - 2 * one.place @ other.place.T
    within = one.linear @ other.linear.T + _ALIKE**2 * np.exp(-np.sqrt(np.maximum(squares, 0)))
    covariance: Array = (one.template[:, None] == other.template) * within
    return covariance
