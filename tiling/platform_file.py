"""Read a platform from the vendor's `.ini` file, or from a TOML file. docs/reference.md describes the keys."""

import configparser
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from .errors import InputError, ProblemError, raised_as
from .files import file_cache, read_text, read_toml
from .platform import ARCHS, Platform, architecture
from .shipped_chips import c310_gbps, chip_names, is_shipped, shipped
from .tables import convert

_Constant = Annotated[float, Meta(ge=0, le=1e6)]


class _Table(msgspec.Struct):
    name: Annotated[str, Meta(pattern=r"\S")]
    arch: Literal["c220", "c310"]
    vector_cores: Annotated[int, Meta(ge=1, le=1024)]
    mhz: Annotated[float, Meta(ge=100, le=10_000)]
    l2_mib: Annotated[float, Meta(ge=1, le=65_536)]
    hbm_gbps: Annotated[float, Meta(ge=1, le=100_000)]
    ub_bytes: Annotated[int, Meta(ge=128 * 1024, le=256 * 1024)] | None = None  # fixed buffers, and 16-bit indices
    base: str | None = None
    soc: Annotated[str, Meta(pattern=r"^[\w-]+\Z")] | None = None  # for a real chip that tiletune does not know
    timing: dict[str, Any] = {}
    ranges: dict[str, tuple[_Constant, _Constant]] = {}


@file_cache
def load(path: Path) -> Platform:
    values = _read_ini(path) if path.suffix.lower() == ".ini" else read_toml(path)
    with raised_as(InputError, path):
        return from_table({"name": path.stem} | values)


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
        "soc": name,
        "arch": arch,
        "vector_cores": cores,
        "mhz": number("VectorCoreSpec", "vec_freq") if own_clock else number("AICoreSpec", "cube_freq"),
        "ub_bytes": number("AICoreSpec", "ub_size"),
        "l2_mib": number("SoCInfo", "l2_size") / 2**20,
    }
    if arch == "c310":
        values["hbm_gbps"] = c310_gbps(number("AICoreMemoryRates", "ddr_rate"))
    elif arch == "c220" and not is_shipped(name):
        raise InputError(f"{path}: the file does not give the HBM bandwidth of {name}; use a TOML file with hbm_gbps")
    return values


def from_table(values: Mapping[str, Any]) -> Platform:
    """What the table leaves out comes from the chip named by `base`, else from the chip of the same name."""
    name = str(values.get("base", values["name"]))
    base = shipped(name) if "base" in values or is_shipped(name) else None
    if base is None and values.get("arch") not in ARCHS:
        raise ProblemError(f"arch must be {' or '.join(ARCHS)}, not {values.get('arch')!r}; or name a chip as `base`")
    table = convert({**(base.geometry() if base else {}), **values}, _Table)
    names = [table.soc] if table.soc else [table.name, table.base or ""]
    known = (shipped(each) for each in names if is_shipped(each))
    soc = next((chip.name for chip in known if chip.arch == table.arch), table.soc)
    if base is None or base.arch != table.arch:
        base = shipped(chip_names(table.arch)[0])
    # Older calibrations hold a size of code for each operator, which is now derived.
    given, narrowed = (
        {key: value for key, value in part.items() if not key.startswith(("cold_code", "warm_code"))}
        for part in (table.timing, table.ranges)
    )
    if strange := [key for key in (*given, *narrowed) if key not in base.timing]:
        raise ProblemError(f"there is no constant {strange[0]!r} on {base.arch}; known: {', '.join(base.timing)}")
    timing = {**base.timing, **{key: _constant(key, value) for key, value in given.items()}}
    ranges = {key: ends for key, ends in base.ranges.items() if timing[key] == base.timing[key]} | narrowed
    ub_bytes = table.ub_bytes or architecture(table.arch).ub_bytes
    geometry = table.arch, table.vector_cores, table.mhz, ub_bytes, table.l2_mib, table.hbm_gbps
    unknown_hbm = base.hbm_unknown_gbps if table.hbm_gbps == base.hbm_gbps else ()
    return Platform(table.name.strip(), *geometry, timing, unknown_hbm, ranges, soc)


def _constant(key: str, value: Any) -> float:
    """Each limit keeps the simulator from dividing by zero, or from running backwards."""
    least = 1 if key == "contention_exponent" else 0.01 if key.endswith(("_share", "_gbps")) else 0
    least, most = (0, 1) if key == "l2_kept_share" else (least, 1e6)
    if type(value) not in (int, float) or not least <= value <= most:
        raise ProblemError(f"[timing] {key} must be a number from {least} to {most:g}, not {value!r}")
    return float(value)
