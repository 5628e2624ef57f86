"""How an operator's tilings reach a chip, and what a launch there needs."""

from typing import TYPE_CHECKING, Any, Literal

from .host import Argument
from .platform import Platform
from .space import Knobs

if TYPE_CHECKING:
    from .operator import Tiling

VENDOR_WORKSPACE_BYTES = 16 * 2**20  # what most vendor operators request, and never use
ABSENT = Argument("", ())  # among `Operator.kernel_inputs`: an optional input that is left out, and passed as null


class Deployment:
    """By default a patched host function asks the C++ header. A subclass overrides what differs."""

    route: Literal["header", "bank"] = "header"
    # Attributes that change the best tiling, but that only the kernel can read. Without them a problem is general.
    unseen_attrs: tuple[str, ...] = ()
    most_blocks: int | None = None  # of a launch; None allows one for each core
    mixed_binary = False  # the compiled kernel holds code for cube cores as well as for vector cores
    output_names: tuple[str, ...] = ()  # all the kernel's outputs in order, if a problem can leave some out

    def workspace_bytes(self, form: Any, tiling: "Tiling | None" = None) -> int:
        """A distilled rule gives no tiling, so a workspace on the header's route must not depend on it."""
        return VENDOR_WORKSPACE_BYTES

    def launch_workspace_bytes(self, form: Any, tiling: "Tiling") -> int:
        """For a launch without a host function: enough for the kernel of every known release."""
        return self.workspace_bytes(form, tiling)

    def overrun_elements(self, form: Any) -> int:
        """How far the real kernel may write past the end of its output, which a launch must leave room for."""
        return 0

    def run_files(self, form: Any, platform: Platform, tiling: "Tiling", rule: "Tiling") -> dict[str, bytes]:
        """More files for the folder that a timing command is given, by their path within it."""
        return {}

    def record_knobs(self, form: Any, platform: Platform, given: Knobs) -> tuple[str, Knobs] | None:
        """The template and knobs, if `given` is a whole record of the vendor's bank."""
        return None
