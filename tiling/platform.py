"""A chip: its geometry, and the timing constants that the simulator uses for it."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .digest import digest

DATA = Path(__file__).parent / "platforms"
ARCHS = ("c220", "c310")
BLOCK_BYTES = 32  # UB is addressed in blocks
REGISTER_BYTES = 256
IN_MODEL = "in model"  # a context, and the group of the constants that only it reads


@dataclass(frozen=True)
class Constant:
    """A timing constant as documented: its value, how far a fit may move it, and how little is known of it."""

    value: float
    fit: tuple[float, float] | None = None
    unknown: tuple[float, float] | None = None
    group: str | None = None  # None if every operator may use it
    varies: bool = False  # from call to call, so that no fit narrows `unknown`
    if_used: bool = False  # only some kernels or contexts read it, though it is no work and has no group


class Route(NamedTuple):
    """A way for data to move between two memories."""

    source: str
    target: str
    pipe: str
    engines: Sequence[str] = ()  # for a route to or from global memory
    work: str | None = None  # for any other: the constant that prices a KiB


class Core(NamedTuple):
    """A kind of core. Each has the pipes `load`, `store` and `scalar`."""

    memories: Sequence[str]  # the first is the usual one
    pipes: Mapping[str, str]  # our name for each, and the vendor's
    routes: Sequence[Route]
    vector_cores: int = 1  # the chip has one such core for this many vector cores
    latencies: Mapping[str, str] = {}  # by pipe: the constant, in cycles, that its results take to reach another


@dataclass(frozen=True)
class Architecture:
    ub_reserved_bytes: int
    memories: Mapping[str, int]
    cores: Mapping[str, Core]
    constants: Mapping[str, Constant]
    work: tuple[str, ...]  # the constants that are cycles per unit of work

    @property
    def ub_bytes(self) -> int:
        return self.memories["UB"]

    def is_common(self, name: str) -> bool:
        """Whether every kernel depends on this constant, in every context."""
        return not (name in self.work or self.constants[name].group or self.constants[name].if_used)


@cache
def architecture(name: str) -> Architecture:
    data = tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))
    constants = {key: Constant(**entry) for key, entry in (data["chip"] | data["cycles"]).items()}
    cores = {
        kind: Core(**core | {"routes": [Route(**route) for route in core["routes"]]})
        for kind, core in data["cores"].items()
    }
    return Architecture(data["ub_reserved_bytes"], data["memories"], cores, constants, tuple(data["cycles"]))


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
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)  # that a fit has narrowed
    soc: str | None = None  # the vendor's name of the real chip, whatever `name` is; None if the platform names none

    @property
    def usable_ub_bytes(self) -> int:
        return self.ub_bytes - architecture(self.arch).ub_reserved_bytes

    def capacity_bytes(self, memory: str) -> int:
        return self.usable_ub_bytes if memory == "UB" else architecture(self.arch).memories[memory]

    def core_count(self, core: Core) -> int:
        return self.vector_cores // core.vector_cores

    @property
    def l2_bytes(self) -> float:
        return self.l2_mib * 2**20

    def unknown(self, name: str) -> tuple[float, float] | None:
        """The ends at which gains are timed again, if the constant is poorly known."""
        documented = architecture(self.arch).constants[name].unknown
        return documented and self.ranges.get(name, documented)

    def geometry(self) -> dict[str, Any]:
        """These six fields are hashed into every store key. A seventh would orphan every record."""
        return {
            "arch": self.arch,
            "vector_cores": self.vector_cores,
            "mhz": float(self.mhz),
            "ub_bytes": self.ub_bytes,
            "l2_mib": float(self.l2_mib),
            "hbm_gbps": float(self.hbm_gbps),
        }

    def to_table(self) -> dict[str, Any]:
        """As a platform file holds it."""
        names = {"name": self.name} | ({"soc": self.soc} if self.soc else {})
        ranges = {name: list(ends) for name, ends in self.ranges.items()}
        return names | self.geometry() | {"timing": dict(self.timing), "ranges": ranges}

    @cached_property
    def digest(self) -> str:
        """Identifies the chip. Fitting its constants again leaves this alone."""
        return digest([self.name, self.geometry()])

    @property
    def calibration(self) -> str:
        return self.calibration_with(())

    def calibration_with(self, groups: tuple[str, ...]) -> str:
        """Identifies all that a simulated time depends on, for an operator that uses these groups of constants."""
        if groups not in self._calibrations:
            arch = architecture(self.arch)
            used = [name for name in self.timing if arch.constants[name].group in (None, *groups)]
            values = {name: [self.timing[name], self.ranges.get(name)] for name in used}
            self._calibrations[groups] = digest([self.geometry(), values])
        return self._calibrations[groups]

    @cached_property
    def _calibrations(self) -> dict[tuple[str, ...], str]:
        return {}

    def with_timing(self, changes: Mapping[str, float]) -> "Platform":
        return replace(self, timing={**self.timing, **changes})
