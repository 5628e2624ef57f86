"""Learn, within one search, where the cost model is off: a Gaussian process on log(simulated / predicted)."""

import numpy as np

from ...kernels.isa import Array

# Variances of that log ratio: common to the problem, to a layout, to like candidates, and each candidate's own.
_COMMON, _LAYOUT, _NEARBY, _OWN = 0.03**2, 0.02**2, 0.025**2, 0.003**2
_SHARE_SCALE, _LOG_SCALE = 0.15, 0.7  # how far apart two candidates' traits are before their errors differ
_PRIOR_WEIGHT = 4  # observations that the variances above count for


class Residuals:
    """The belief about a fixed set of candidates, updated one observation at a time."""

    def __init__(self, layout: Array, traits: Array) -> None:
        self.layout = layout
        self.place = np.hstack([traits[:, :-2] / _SHARE_SCALE, traits[:, -2:] / _LOG_SCALE])
        self.mean, self.variance = np.zeros(len(layout)), np.full(len(layout), _COMMON + _LAYOUT + _NEARBY + _OWN)
        self.factors = np.zeros((0, len(layout)))
        self.surprise = float(_PRIOR_WEIGHT)

    def observe(self, entry: int, residual: float) -> None:
        apart = self.place - self.place[entry]
        distance = np.sqrt(np.einsum("ij,ij->i", apart, apart))
        covariance = _COMMON + (self.layout == self.layout[entry]) * (_LAYOUT + _NEARBY * np.exp(-distance))
        covariance[entry] += _OWN
        deviation = np.sqrt(max(self.variance[entry], _OWN))
        factor = (covariance - self.factors[:, entry] @ self.factors) / deviation
        innovation = (residual - self.mean[entry]) / deviation
        self.mean += factor * innovation
        self.variance -= factor**2
        self.factors = np.vstack([self.factors, factor])
        self.surprise += innovation**2

    @property
    def deviation(self) -> Array:
        """Scaled by how wrong the model has turned out to be on this problem."""
        scale = self.surprise / (_PRIOR_WEIGHT + len(self.factors))
        deviation: Array = np.sqrt(np.maximum(self.variance, 1e-12) * scale)
        return deviation
