"""Find a platform: a shipped chip by name, the vendor's `.ini` file, or a TOML file."""

import configparser
import difflib
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .errors import InputError, ProblemError
from .files import file_cache, read_text, read_toml
from .platform import ARCHS, CODE, DATA, Platform, architecture

GBPS_PER_DDR_RATE = 52.8  # c310 only: 32 B at 1.65 GHz
_RANGES = {
    "vector_cores": (1, 1024),
    "mhz": (100, 10_000),
    "ub_bytes": (128 * 1024, 256 * 1024),  # the kernels' fixed buffers, and their 16-bit indices
    "l2_mib": (1, 65_536),
    "hbm_gbps": (1, 100_000),
}


@cache
def _table() -> dict[str, dict[str, Any]]:
    groups = tomllib.loads((DATA / "chips.toml").read_text(encoding="utf-8"))["chips"]
    return {_squeeze(name): group | {"name": f"Ascend{name}"} for group in groups for name in group["names"]}


def _squeeze(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removeprefix("ascend")


def chip_names(arch: str | None = None) -> list[str]:
    return [chip["name"] for chip in _table().values() if arch in (None, chip["arch"])]


def find_platform(spec: str) -> Platform:
    """Look up a chip's name, or load a file that ends in `.ini` or `.toml`."""
    if spec.lower().endswith((".ini", ".toml")):
        return _load(spec)
    return _shipped(spec)


@cache
def _shipped(spec: str) -> Platform:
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
        hbm_gbps=chip.get("hbm_gbps") or _c310_gbps(chip["ddr_rate"]),
        timing=arch.documented_timing() | fitted["timing"],
        ranges={name: tuple(ends) for name, ends in fitted.get("ranges", {}).items()},
        hbm_unknown_gbps=tuple(chip.get("hbm_unknown_gbps", ())),
    )


def _c310_gbps(ddr_rate: float) -> int:
    return round(ddr_rate * GBPS_PER_DDR_RATE)


@file_cache
def _load(path: Path) -> Platform:
    values = _read_ini(path) if path.suffix.lower() == ".ini" else read_toml(path)
    try:
        return from_table({"name": path.stem} | values)
    except ProblemError as error:
        raise InputError(f"{path}: {error}") from None


def _read_ini(path: Path) -> dict[str, Any]:
    ini = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True, inline_comment_prefixes="#")
    try:
        ini.read_string(read_text(path), source=str(path))
    except configparser.Error as error:
        raise InputError(f"{path}: not a platform file: {' '.join(str(error).split())}") from None

    def text(section: str, key: str) -> str:
        value = ini.get(section, key, fallback=None)
        if not value:
            raise InputError(f"{path}: [{section}] has no {key}")
        return value

    def number(section: str, key: str) -> int:
        if not text(section, key).isdecimal():
            raise InputError(f"{path}: [{section}] {key} must be a whole number, not {text(section, key)!r}")
        return int(text(section, key))

    name, cores = text("version", "SoC_version"), number("SoCInfo", "vector_core_cnt")
    if cores == 0:
        raise InputError(f"{path}: {name} has no vector cores; tiletune covers the 910B, 910_93 and 950 families")
    arch = text("version", "CCEC_AIV_version").removeprefix("dav-").removesuffix("-vec")
    own_clock = ini.get("VectorCoreSpec", "vec_freq", fallback=None)
    values = {
        "name": name,
        "arch": arch,
        "vector_cores": cores,
        "mhz": number("VectorCoreSpec", "vec_freq") if own_clock else number("AICoreSpec", "cube_freq"),
        "ub_bytes": number("AICoreSpec", "ub_size"),
        "l2_mib": number("SoCInfo", "l2_size") / 2**20,
    }
    if arch == "c310":
        values["hbm_gbps"] = _c310_gbps(number("AICoreMemoryRates", "ddr_rate"))
    elif arch == "c220" and _squeeze(name) not in _table():
        raise InputError(f"{path}: the file does not give the HBM bandwidth of {name}; use a TOML file with hbm_gbps")
    return values


def from_table(values: Mapping[str, Any]) -> Platform:
    """What the file leaves out comes from the chip named by `base`, else from the chip of the same name."""
    known = {"name", "base", "arch", "timing", "ranges", *_RANGES}
    if strange := sorted(set(values) - known):
        raise ProblemError(f"unknown key {strange[0]!r}; known: {', '.join(sorted(known))}")
    if not (name := str(values["name"]).strip()):
        raise ProblemError("name is empty")
    base = _shipped(str(values.get("base", name))) if "base" in values or _squeeze(name) in _table() else None
    geometry = (base.geometry() if base else {}) | {key: values[key] for key in ("arch", *_RANGES) if key in values}
    if geometry.get("arch") not in ARCHS:
        raise ProblemError(f"arch must be {' or '.join(ARCHS)}, not {geometry.get('arch')!r}; or name a chip as `base`")
    geometry.setdefault("ub_bytes", architecture(geometry["arch"]).ub_bytes)
    for key, (low, high) in _RANGES.items():
        kinds = (int,) if key in ("vector_cores", "ub_bytes") else (int, float)
        if type(geometry.get(key)) not in kinds or not low <= geometry[key] <= high:
            raise ProblemError(f"{key} must be a number from {low} to {high}, not {geometry.get(key)!r}")
    if base is None or base.arch != geometry["arch"]:
        base = _shipped(chip_names(geometry["arch"])[0])
    unknown = base.hbm_unknown_gbps if geometry["hbm_gbps"] == base.hbm_gbps else ()
    given, ranges = values.get("timing", {}), values.get("ranges", {})
    if not isinstance(given, dict) or not isinstance(ranges, dict):
        raise ProblemError("timing and ranges must be tables of constants")
    timing = {**base.timing, **{key: _constant(base, key, value) for key, value in given.items()}}
    narrowed = {key: ends for key, ends in base.ranges.items() if timing[key] == base.timing[key]}
    for key, ends in ranges.items():
        if not isinstance(ends, list) or len(ends) != 2:
            raise ProblemError(f"[ranges] {key} must be two numbers, as in [1, 2], not {ends!r}")
        narrowed[key] = _constant(base, key, ends[0]), _constant(base, key, ends[1])
    return Platform(name=name, timing=timing, hbm_unknown_gbps=unknown, ranges=narrowed, **geometry)


def _constant(base: Platform, key: str, value: Any) -> float:
    if key not in base.timing and not key.startswith(CODE):
        raise ProblemError(f"there is no constant {key!r} on {base.arch}; known: {', '.join(base.timing)}")
    least = 1 if key == "contention_exponent" else 0.01 if key.endswith(("_share", "_gbps")) else 0
    least, most = (0, 1) if key == "l2_kept_share" else (least, 1e6)
    if type(value) not in (int, float) or not least <= value <= most:
        raise ProblemError(f"{key} must be a number from {least} to {most:g}, not {value!r}")
    return float(value)
