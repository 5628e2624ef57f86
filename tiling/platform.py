"""A chip: its geometry, and the timing constants that the simulator uses for it."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .digest import digest

DATA = Path(__file__).parent / "platforms"
ARCHS = ("c220", "c310")
BLOCK_BYTES = 32  # UB is addressed in blocks
REGISTER_BYTES = 256


@dataclass(frozen=True)
class Constant:
    """A timing constant as documented: its value, how far a fit may move it, and how little is known of it."""

    value: float
    fit: tuple[float, float] | None = None
    unknown: tuple[float, float] | None = None


@dataclass(frozen=True)
class Architecture:
    ub_bytes: int
    ub_reserved_bytes: int
    constants: Mapping[str, Constant]
    work: tuple[str, ...]  # the constants that are cycles per unit of work

    def documented_timing(self) -> dict[str, float]:
        return {name: float(constant.value) for name, constant in self.constants.items()}


@cache
def architecture(name: str) -> Architecture:
    data = tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))
    constants = {key: Constant(**entry) for key, entry in (data["machine"] | data["cycles"]).items()}
    return Architecture(data["ub_bytes"], data["ub_reserved_bytes"], constants, tuple(data["cycles"]))


@dataclass(frozen=True)
class Platform:
    name: str
    arch: str
    vector_cores: int
    mhz: float
    ub_bytes: int
    l2_mib: float
    hbm_gbps: float
    timing: Mapping[str, float] = field(hash=False)
    hbm_unknown_gbps: tuple[float, ...] = ()

    @property
    def usable_ub_bytes(self) -> int:
        return self.ub_bytes - architecture(self.arch).ub_reserved_bytes

    @property
    def l2_bytes(self) -> float:
        return self.l2_mib * 2**20

    def geometry(self) -> dict[str, Any]:
        return {
            "arch": self.arch,
            "vector_cores": self.vector_cores,
            "mhz": float(self.mhz),
            "ub_bytes": self.ub_bytes,
            "l2_mib": float(self.l2_mib),
            "hbm_gbps": float(self.hbm_gbps),
        }

    @cached_property
    def digest(self) -> str:
        """Identifies the chip. Fitting its constants again leaves this alone."""
        return digest([self.name, self.geometry()])

    @cached_property
    def calibration(self) -> str:
        """Identifies everything about the chip that a simulated time depends on."""
        return digest([self.geometry(), dict(self.timing)])

    def with_timing(self, changes: Mapping[str, float]) -> "Platform":
        return replace(self, timing={**self.timing, **changes})
