"""The chips that tiletune knows by name."""

import difflib
import re
import tomllib
from functools import cache
from typing import Any

from .errors import ProblemError
from .files import read_toml
from .platform import DATA, Platform, architecture

GBPS_PER_DDR_RATE = 52.8  # c310 only: 32 B at 1.65 GHz
_TRADE_NAMES = {"910c": "910_93", "a3": "910_93", "a2": "910B", "a5": "950"}  # of whole families


@cache
def _table() -> dict[str, dict[str, Any]]:
    groups = tomllib.loads((DATA / "chips.toml").read_text(encoding="utf-8"))["chips"]
    return {_squeeze(name): group | {"name": f"Ascend{name}"} for group in groups for name in group["names"]}


def _squeeze(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removeprefix("ascend")


def is_shipped(name: str) -> bool:
    return _squeeze(name) in _table()


def timed_relative(name: str) -> str:
    """The chip whose HBM shares this one takes: itself, if it was timed or is not shipped."""
    return f"Ascend{_table()[_squeeze(name)]['timing']}" if is_shipped(name) else name


def chip_names(arch: str | None = None) -> list[str]:
    return [chip["name"] for chip in _table().values() if arch in (None, chip["arch"])]


def documented_timing(arch: str, name: str) -> dict[str, float]:
    """The constants before any fit."""
    own = _table().get(_squeeze(name), {})
    return {key: float(own.get(key, each.value)) for key, each in architecture(arch).constants.items()}


@cache
def shipped(spec: str) -> Platform:
    chip = _table().get(_squeeze(spec))
    if chip is None:
        raise ProblemError(f"unknown platform {spec!r}.{_hint(_squeeze(spec))} `tiletune platforms` lists the chips")
    arch = architecture(chip["arch"])
    timing, ranges = documented_timing(chip["arch"], spec), dict[str, Any]()
    for fitted in map(read_toml, sorted(DATA.glob(f"fitted/{chip['arch']}*.toml"))):  # one for each kind of core
        timing |= fitted["timing"] | fitted["chips"].get(timed_relative(spec), {})
        ranges |= fitted["ranges"]
    return Platform(
        name=chip["name"],
        arch=chip["arch"],
        vector_cores=chip["vector_cores"],
        mhz=chip["mhz"],
        ub_bytes=arch.ub_bytes,
        l2_mib=chip["l2_mib"],
        hbm_gbps=chip.get("hbm_gbps") or c310_gbps(chip["ddr_rate"]),
        timing=timing,
        ranges={name: tuple(ends) for name, ends in ranges.items()},
        hbm_unknown_gbps=tuple(chip.get("hbm_unknown_gbps", ())),
        soc=chip["name"],
    )


def _hint(squeezed: str) -> str:
    if family := _TRADE_NAMES.get(squeezed.removeprefix("atlas")):
        members = [name for name in chip_names() if name.startswith(f"Ascend{family}")]
        return f" That is the {family} family: name one of its chips, such as {members[0]}."
    close = difflib.get_close_matches(squeezed, _table(), cutoff=0.7)
    return f" Did you mean {' or '.join(_table()[key]['name'] for key in close)}?" if close else ""


def c310_gbps(ddr_rate: float) -> int:
    return round(ddr_rate * GBPS_PER_DDR_RATE)
