"""The formats that a workload may have, and what the start of a file says about its own."""

from dataclasses import dataclass
from enum import Enum

from ...tiling.errors import InputError

DURATION = ("taskdurationus", "durationus")  # the column's titles, as `squeeze` leaves them


class Kind(Enum):
    JSON = "JSON"
    SHEET = "table"
    TTK = "ttk list"
    OP_SUMMARY = "op_summary profile"
    KERNEL_DETAILS = "kernel_details profile"
    DATABASE = "profile"
    TIMING = "OpBasicInfo timing"

    @property
    def is_profile(self) -> bool:
        return self in (Kind.OP_SUMMARY, Kind.KERNEL_DETAILS, Kind.DATABASE)


class NotAWorkload(InputError):
    """An error where the user named the file, and only a remark where it lies in a folder."""


class OurOutput(NotAWorkload):
    """A report or an export. Read as a workload, it would count each of its problems a second time."""


@dataclass(frozen=True)
class Header:
    kind: Kind
    titles: tuple[str, ...] = ()  # JSON has none
    keys: tuple[str, ...] = ()  # the titles as `squeeze` leaves them
    line: int = 0
    delimiter: str = ","

    def column(self, *keys: str) -> int | None:
        """The place of the first of `keys` that the table has."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    @property
    def decimal_comma(self) -> bool:
        """Spreadsheets separate cells by semicolons where the comma is the decimal mark."""
        return self.delimiter == ";"
