"""The operators and chips that tiletune knows, as plain values."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from ...tiling.chips import chip_names, find_platform
from ...tiling.registry import checkouts, declare_any, operators
from ...tiling.writing import File

if TYPE_CHECKING:
    from ..workload.source.listing import SourceInfo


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


def ops(kernel: File | Sequence[File] = (), compile: bool | None = None) -> "list[OperatorInfo | SourceInfo]":
    """The operators: built in, plugged in and declared. `kernel` declares more, as `declare` does.

    Those from source are compiled if there are few, or with `compile`. Otherwise `ok` rests on reading them.
    """
    for file in [kernel] if isinstance(kernel, str | PathLike) else kernel:
        declare_any(fspath(file))
    return list(each_operator(compile))


def each_operator(compile: bool | None) -> "Iterator[OperatorInfo | SourceInfo]":
    for op in operators():
        keys = {template.name: template.keys for template in op.templates}
        yield OperatorInfo(op.name, op.input_count, op.dtypes, op.attrs or (), op.archs, keys, op.author == "vendor")
    if checkouts():
        from ..workload.source.listing import source_operators

        yield from source_operators(compile)


def platforms(*specs: str) -> list[PlatformInfo]:
    """The shipped chips, or else the given names and platform files."""
    return [PlatformInfo(chip.name, **chip.geometry()) for chip in map(find_platform, specs or chip_names())]
