"""Where a platform's coefficients come from: shipped, cached from an earlier calibration, or fitted now."""

import json
import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from ..kernels.version import SIMULATOR
from ..tiling.platform import Platform, architecture
from .calibrate import fit
from .model import CostModel

SHIPPED = Path(__file__).parent / "coefficients.json"
REVISION = "1"  # of the formula and the features; with the simulator's version, it names the cached files
_models: dict[str, CostModel] = {}


@cache
def shipped() -> dict[str, CostModel]:
    """By `Platform.calibration`."""
    return {key: CostModel.from_json(data) for key, data in json.loads(SHIPPED.read_text(encoding="utf-8")).items()}


def _cache_file(platform: Platform) -> Path:
    folder = Path(os.environ.get("TILETUNE_CACHE") or user_cache_path("tiletune"))
    return folder / f"costmodel-{SIMULATOR}.{REVISION}-{platform.calibration}.json"


def remember(platform: Platform, model: CostModel) -> Path | None:
    """Use `model` for this platform from now on. Returns its file, or None where nothing can be written."""
    _models[platform.calibration], path = model, _cache_file(platform)
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(model.to_json()), encoding="utf-8")
        draft.replace(path)
    except OSError:
        return None
    return path


def _cached(platform: Platform) -> CostModel | None:
    try:
        model = CostModel.from_json(json.loads(_cache_file(platform).read_text(encoding="utf-8")))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None  # absent or damaged: fit again
    return model if set(architecture(platform.arch).work) <= set(model.cycles) else None


def model_for(platform: Platform) -> CostModel:
    """A platform that is neither shipped nor cached calibrates itself, which takes a few seconds."""
    if platform.calibration not in _models:
        if known := shipped().get(platform.calibration) or _cached(platform):
            _models[platform.calibration] = known
        else:
            remember(platform, fit(platform))
    return _models[platform.calibration]
