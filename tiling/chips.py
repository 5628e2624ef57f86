"""Find a platform: a shipped chip by name, or a file."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

from .errors import ProblemError
from .files import read_toml
from .platform import DATA, Platform, architecture

GBPS_PER_DDR_RATE = 52.8  # c310 only: 32 B at 1.65 GHz


@cache
def _table() -> dict[str, dict[str, Any]]:
    groups = tomllib.loads((DATA / "chips.toml").read_text(encoding="utf-8"))["chips"]
    return {_squeeze(name): group | {"name": f"Ascend{name}"} for group in groups for name in group["names"]}


def _squeeze(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removeprefix("ascend")


def is_shipped(name: str) -> bool:
    return _squeeze(name) in _table()


def chip_names(arch: str | None = None) -> list[str]:
    return [chip["name"] for chip in _table().values() if arch in (None, chip["arch"])]


def find_platform(spec: str) -> Platform:
    """Look up a chip's name, or load a file that ends in `.ini` or `.toml`."""
    if spec.lower().endswith((".ini", ".toml")):
        from .platform_file import load  # its validator is too slow to load for every lookup

        return load(spec)
    return shipped(spec)


@cache
def shipped(spec: str) -> Platform:
    chip = _table().get(_squeeze(spec))
    if chip is None:
        close = difflib.get_close_matches(_squeeze(spec), _table(), cutoff=0.7)
        hint = f" Did you mean {' or '.join(_table()[key]['name'] for key in close)}?" if close else ""
        raise ProblemError(f"unknown platform {spec!r}.{hint} `tiletune platforms` lists the chips")
    arch = architecture(chip["arch"])
    fitted = read_toml(DATA / "fitted" / f"Ascend{chip['timing']}.toml")
    return Platform(
        name=chip["name"],
        arch=chip["arch"],
        vector_cores=chip["vector_cores"],
        mhz=chip["mhz"],
        ub_bytes=arch.ub_bytes,
        l2_mib=chip["l2_mib"],
        hbm_gbps=chip.get("hbm_gbps") or c310_gbps(chip["ddr_rate"]),
        timing=arch.documented_timing() | fitted["timing"],
        ranges={name: tuple(ends) for name, ends in fitted.get("ranges", {}).items()},
        hbm_unknown_gbps=tuple(chip.get("hbm_unknown_gbps", ())),
    )


def c310_gbps(ddr_rate: float) -> int:
    return round(ddr_rate * GBPS_PER_DDR_RATE)


def from_table(values: Mapping[str, Any]) -> Platform:
    from .platform_file import from_table as build

    return build(values)
