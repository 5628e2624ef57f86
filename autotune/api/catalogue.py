"""The operators and chips that tiletune knows, as plain values."""

from dataclasses import asdict, dataclass
from typing import Any

from ...tiling.chips import chip_names, find_platform
from ...tiling.registry import operators


@dataclass(frozen=True)
class OperatorInfo:
    op: str
    inputs: int
    dtypes: tuple[str, ...]
    attrs: tuple[str, ...]
    archs: tuple[str, ...]
    templates: dict[str, tuple[int, ...]]  # their tiling keys
    vendor: bool  # False for a declared kernel, whose tiling data is not a struct of the vendor's

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class PlatformInfo:
    platform: str
    arch: str
    vector_cores: int
    mhz: float
    ub_bytes: int
    l2_mib: float
    hbm_gbps: float

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def ops() -> list[OperatorInfo]:
    """The operators: built in, plugged in and declared."""
    return [
        OperatorInfo(
            op.name,
            op.input_count,
            op.dtypes,
            op.attrs or (),
            op.archs,
            {t.name: t.keys for t in op.templates},
            op.author == "vendor",
        )
        for op in operators()
    ]


def platforms(*specs: str) -> list[PlatformInfo]:
    """The shipped chips, or else the given names and platform files."""
    return [PlatformInfo(chip.name, **chip.geometry()) for chip in map(find_platform, specs or chip_names())]
