"""What the titles of a table's columns mean. The keys of a JSON object mean the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

OP = ("op", "operator", "optype", "opname")
SHAPE = re.compile(r"(?:input)?shapes?(\d{0,2})")
DTYPE = ("dtype", "dtypes", "datatype", "inputdtype", "inputdtypes")
NUMBERS = ("calls", "profile_us", "tiling_key", "block_dim", "time_us", "mhz")
OBJECTS = ("tiling_data", "knobs")
_TITLES = {  # by field, as `squeeze` leaves them; the first that is present counts
    "op": OP,
    "dtype": DTYPE,
    "attrs": ("attrs", "attr", "attributes"),
    "platform": ("platform", "chip", "soc", "socversion"),
    "name": ("name", "caseid"),
    **{field: (field.replace("_", ""),) for field in ("context", "template", "group", *NUMBERS, *OBJECTS)},
}


def plain(text: str) -> str:
    """Replace the full-width signs of a Chinese keyboard, and no-break spaces, by their ASCII twins."""
    return unicodedata.normalize("NFKC", text)


@lru_cache(maxsize=1024)
def squeeze(title: str) -> str:
    """`Task Duration(us)` and `task_duration (US)` are one column."""
    return re.sub(r"[\W_]", "", plain(title).lower())


class Columns:
    """The place of each field, of each of the named attributes, and of the shapes in order."""

    def __init__(self, titles: Sequence[str], attrs: Iterable[str]) -> None:
        keys = list(map(squeeze, titles))
        self.fields = {
            field: keys.index(present[0])
            for field, known in _TITLES.items()
            if (present := [key for key in known if key in keys])
        }
        if "inputdtypes" in keys and keys.index("inputdtypes") != self.fields["dtype"]:  # else it stands for dtype
            self.fields["input_dtypes"] = keys.index("inputdtypes")
        self.attrs = {attr: keys.index(squeeze(attr)) for attr in attrs if squeeze(attr) in keys}
        numbered = {place: int(match[1] or 0) for place, key in enumerate(keys) if (match := SHAPE.fullmatch(key))}
        self.shapes = sorted(numbered, key=numbered.__getitem__)
        single = {*self.fields.values(), *self.attrs.values()}
        self.twice = [titles[place] for place in sorted(single) if keys.count(keys[place]) > 1]
        self.unused = [title for place, title in enumerate(titles) if title and place not in {*single, *self.shapes}]


def missing(keys: Sequence[str]) -> list[str]:
    """The columns that every problem needs and these squeezed titles lack."""
    found = {"op": set(OP) & set(keys), "shapes": any(map(SHAPE.fullmatch, keys)), "dtype": set(DTYPE) & set(keys)}
    return [column for column, present in found.items() if not present]
