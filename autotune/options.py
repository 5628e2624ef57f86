"""What a search is asked for."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from ..db.record import Verified
from ..tiling.errors import InputError
from ..tiling.operator import Form

SamplerName = Literal["screen", "tpe", "random", "exhaustive"]
DEFAULT_MIN_GAIN = 3.0
REPLAY_BYTES = 64 * 2**20  # winners with outputs up to this size are replayed on data unless asked otherwise


@dataclass(frozen=True)
class Options:
    seed: int = 0
    trials: int | None = None  # the sampler's own default if None
    timeout: float | None = None  # seconds for each problem
    sampler: SamplerName = "screen"
    verify: Verified | None = None
    same_key: bool = False
    min_gain: float = DEFAULT_MIN_GAIN  # percent; 0 also turns off the test on perturbed chips
    force: bool = False

    def __post_init__(self) -> None:
        for holds, complaint in (
            (0 <= self.seed < 2**32, f"seed must be from 0 to {2**32 - 1}"),
            (self.trials is None or self.trials >= 1, "trials must be at least 1"),
            (self.timeout is None or self.timeout > 0, "timeout must be above 0"),
            (self.sampler in get_args(SamplerName), f"sampler must be one of {', '.join(get_args(SamplerName))}"),
            (self.verify in (None, *get_args(Verified)), "verify must be addresses or data"),
            (0 <= self.min_gain < math.inf, "min-gain must be a percentage of 0 or more"),
        ):
            if not holds:
                raise InputError(complaint)

    def verification(self, form: Form) -> Verified:
        return self.verify or default_verification(form)


def default_verification(form: Form) -> Verified:
    return "data" if form.output_bytes <= REPLAY_BYTES else "addresses"
