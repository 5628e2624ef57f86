"""How an operator's tilings reach a chip, and what a launch there needs."""

from typing import TYPE_CHECKING, Any, Literal

from .platform import Platform
from .space import Knobs

if TYPE_CHECKING:
    from .operator import Tiling

VENDOR_WORKSPACE_BYTES = 16 * 2**20  # what most vendor operators request, and never use


class Deployment:
    """By default a patched host function asks the C++ header. A subclass overrides what differs."""

    route: Literal["header", "bank"] = "header"
    # Attributes that change the best tiling, but that only the kernel can read. Without them a problem is general.
    unseen_attrs: tuple[str, ...] = ()
    most_blocks: int | None = None  # of a launch; None allows one for each core

    def workspace_bytes(self, form: Any, tiling: "Tiling | None" = None) -> int:
        """A distilled rule gives no tiling, so a workspace on the header's route must not depend on it."""
        return VENDOR_WORKSPACE_BYTES

    def overrun_elements(self, form: Any) -> int:
        """How far the real kernel may write past the end of its output, which a launch must leave room for."""
        return 0

    def run_files(self, form: Any, platform: Platform, tiling: "Tiling", rule: "Tiling") -> dict[str, bytes]:
        """More files for the folder that a timing command is given, by their path within it."""
        return {}

    def record_knobs(self, form: Any, platform: Platform, given: Knobs) -> tuple[str, Knobs] | None:
        """The template and knobs, if `given` is a whole record of the vendor's bank."""
        return None
