"""Where a platform's coefficients come from: a calibration of that chip, or else its architecture's."""

import json
import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from ..kernels.sim.version import SIMULATOR
from ..tiling.platform import Platform
from ..tiling.writing import write_file
from .model import CostModel
from .terms import Coefficients

SHIPPED = Path(__file__).parent / "coefficients.json"
REVISION = "3"  # of the formula and the features; with the simulator's version, it names the cached files


@cache
def shipped(arch: str) -> CostModel:
    return CostModel(Coefficients(**json.loads(SHIPPED.read_text(encoding="utf-8"))[arch]))


def _cache_file(platform: Platform) -> Path:
    folder = Path(os.environ.get("TILETUNE_CACHE") or user_cache_path("tiletune"))
    return folder / f"costmodel-{SIMULATOR}.{REVISION}-{platform.calibration}.json"


def remember(platform: Platform, model: CostModel) -> None:
    """Use `model` for this platform from now on, in every process."""
    write_file(_cache_file(platform), json.dumps(model.coefficients._asdict()))


def model_for(platform: Platform) -> CostModel:
    try:
        fitted = json.loads(_cache_file(platform).read_text(encoding="utf-8"))
        return CostModel(Coefficients(**{name: float(value) for name, value in fitted.items()}))
    except (OSError, ValueError, TypeError, AttributeError):  # never calibrated, or the file is damaged
        return shipped(platform.arch)
