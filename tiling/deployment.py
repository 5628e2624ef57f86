"""How an operator's tilings reach a chip, and what a launch there needs."""

from collections.abc import Hashable, Iterator, Mapping
from pathlib import PurePosixPath
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Protocol

from .host import Argument
from .platform import Platform
from .space import Knobs

if TYPE_CHECKING:
    from .case import Case
    from .operator import Tiling

VENDOR_WORKSPACE_BYTES = 16 * 2**20  # what most vendor operators request, and never use
ABSENT = Argument("", ())  # among `Operator.kernel_inputs`: an optional input that is left out, and passed as null


class Bank(Hashable, Protocol):
    """An operator's part of the vendor's knowledge bank. A record is the `knowledge` of a line, and is valid knobs."""

    file_ending: str

    def file(self, platform: Platform) -> PurePosixPath:
        """Below the bank's root."""

    def key(self, form: Any) -> bytes:
        """What the host looks the form's record up by."""

    def key_of_line(self, line: Mapping[str, Any]) -> bytes | None:
        """None for another operator's line."""

    def line(self, form: Any, record: Knobs) -> str: ...

    def record_of(self, tiling: "Tiling") -> Knobs: ...

    def with_record(self, case: "Case", record: Mapping[str, Any] | None) -> "Case":
        """The case with this record as its baseline. None says that the device's bank has no record for it."""

    def with_sizes(self, case: "Case", sizes: tuple[int, ...]) -> "Case": ...

    def sharers(self, case: "Case", record: Knobs) -> Iterator["Case"]:
        """Problems that stand for all sizes of the case's key. Raises `ProblemError` if the record cannot serve all."""


def packed(value: float, dtype: str) -> bytes:
    """One element of an input whose values the problem states."""
    import numpy as np  # a lookup does without it

    kind = np.dtype("float32" if dtype == "bfloat16" else dtype).newbyteorder("<")
    if kind.kind != "f":
        return (int(value) % (1 << 8 * kind.itemsize)).to_bytes(kind.itemsize, "little")
    with np.errstate(over="ignore"):
        data = np.array(min(max(value, -1e300), 1e300), kind).tobytes()
    return data[2:] if dtype == "bfloat16" else data


class Deployment:
    """By default a patched host function asks the C++ header. A subclass overrides what differs."""

    route: Literal["header", "bank"] = "header"
    bank: Bank | None = None  # on that route
    # Attributes that only the kernel can read, each with the values that take another path than a problem without it.
    unseen_attrs: Mapping[str, tuple[float, ...]] = MappingProxyType({})
    most_blocks: int | None = None  # of a launch; None allows one for each core
    mixed_binary = False  # the compiled kernel holds code for cube cores as well as for vector cores

    def left_alone(self, case: "Case") -> str | None:
        """Why the baseline must stay: a device may run something else than the baseline that is simulated."""
        return None

    def workspace_bytes(self, form: Any, tiling: "Tiling | None" = None) -> int:
        """A distilled rule gives no tiling, so a workspace on the header's route must not depend on it."""
        return VENDOR_WORKSPACE_BYTES

    def launch_workspace_bytes(self, form: Any, tiling: "Tiling") -> int:
        """For a launch without a host function: enough for the kernel of every known release."""
        return self.workspace_bytes(form, tiling)

    def output_names(self, form: Any) -> list[str]:
        """All the kernel's outputs in order, with those that the problem leaves out."""
        return [tensor.name for tensor in form.tensors if tensor.role == "output"]

    def overrun_elements(self, form: Any) -> int:
        """How far the real kernel may write past the end of its output, which a launch must leave room for."""
        return 0

    def run_files(self, form: Any, platform: Platform, tiling: "Tiling", rule: "Tiling") -> dict[str, bytes]:
        """More files for the folder that a timing command is given, by their path within it."""
        return {}

    def record_knobs(self, form: Any, platform: Platform, given: Knobs) -> tuple[str, Knobs] | None:
        """The template and knobs, if `given` is a whole record of the vendor's bank."""
        return None
