"""What the exports must know about an operator's real host code and kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .files import read_toml
from .problem import Shape


@dataclass(frozen=True)
class HostSource:
    """Where a checkout of the vendor's operators has the host function and its structs, for `tiletune patch`."""

    folder: str  # the operator's, from the root of its repository
    files: str  # globs within that folder, with spaces between. They cover the known releases, and no other chip
    function: str
    structs: Mapping[str, str] = field(hash=False)  # by C++ name, a template whose struct it must equal
    old_names: Mapping[str, str] = field(default_factory=dict, hash=False)  # what earlier releases call our fields

    @property
    def kernels(self) -> Mapping[str, Any]:
        """The kernels that are known to take our tilings, from kernels.toml. Empty if `patch` runs the kernel."""
        known: Mapping[str, Any] = read_toml(Path(__file__).with_name("ops") / "kernels.toml").get(self.folder, {})
        return known

    @property
    def releases(self) -> str:
        return f"{self.kernels['repository']} {', '.join(self.kernels['releases'])}"


@dataclass(frozen=True)
class HostFunction:
    """The function that computes an operator's tiling before each launch, and how it asks an exported header.

    `lookup` is a C++ file with one function, `Lookup<operator>`, whose first statement declares a `Query query`.
    The rest reduces the call as `Operator.canonical` does, and is left out of a header that has nothing for it.
    """

    lookup: Path
    # C++ statements that call that function and `Apply`. They may use `context`, `chip`, `shape(i)` and `dtype`.
    lines: str = ""
    node_types: tuple[str, ...] = ()  # if the function serves other operators too: the types that `lines` are for
    source: HostSource | None = None


class Argument(NamedTuple):
    """A tensor that the device kernel is launched with."""

    dtype: str
    shape: Shape
    data: bytes | None = None  # None where the problem states no values
