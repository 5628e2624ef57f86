"""An entry as one flat JSON object, and the check of its values on the way into a store.

SQLite stores whatever it is given (a NumPy integer becomes a blob, NaN becomes NULL), so nothing is left to it.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from inspect import signature
from typing import Annotated, Any, NotRequired, TypedDict, TypeVar

import msgspec
from msgspec import Meta

from ..tiling.errors import StoreError
from .record import GROUPS, LEAST_US, MOST_US, Entry, Record

E = TypeVar("E", bound=Entry)

_Text = Annotated[str, Meta(pattern="^[^\0\ud800-\udfff]*$")]
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Microseconds = Annotated[float, Meta(ge=LEAST_US, le=MOST_US)]
# What a store takes, by a field's type or else by its name. These are not in `record`, as msgspec would slow lookups.
_NARROWED: dict[object, Any] = {
    str: _Text,
    int: _Count,
    "sizes": tuple[_Count, ...],
    "max_cores": _Count | None,
    "pins": tuple[tuple[_Text, int], ...],
    "min_gain": Annotated[float, Meta(ge=0, le=1e300)],
    "time_us": _Microseconds,
    "rule_time_us": _Microseconds,
    "data": Annotated[str, Meta(pattern=r"^([0-9a-fA-F]{2})*\Z")],
    "created": Annotated[datetime, Meta(tz=True)],
}


class WrongField(StoreError):
    """An entry holds a value that no store takes."""


def to_json(entry: Entry) -> dict[str, Any]:
    """The entry's fields by name, those of its key, policy and stamp among them. `data` is in hexadecimal."""
    flat: dict[str, Any] = {}
    for name, value in vars(entry).items():
        flat |= value._asdict() if name in GROUPS else {name: value}
    try:
        plain: dict[str, Any] = json.loads(json.dumps(flat, default=_plain))
    except (TypeError, ValueError) as error:
        raise WrongField(f"only plain JSON can be stored: {error}") from None
    return plain


def from_json(kind: type[E], values: Any) -> E:
    """The inverse of `to_json`. Unknown keys are ignored; a missing or wrong one is refused by name."""
    try:
        fields = msgspec.convert(values, _flat_type(kind))  # type: ignore[arg-type]
        fields["created"] = fields["created"].astimezone(UTC).isoformat()
    except (msgspec.ValidationError, OverflowError, UnicodeError) as error:
        raise WrongField(str(error)) from None
    if "min_gain" in fields:
        fields["min_gain"] += 0.0  # -0.0 and 0.0 are one value
    if kind is Record:
        fields["data"] = bytes.fromhex(fields["data"])
        fields["details"] = details = {"timed_out": False} | values["details"]  # with keys that we do not know
        fields.setdefault("admission", "pending")
        if len(details["speedup_range"]) != 2:
            raise WrongField("`$.details.speedup_range` must hold two numbers")
        if fields["evidence"] == "simulated" and fields["time_us"] < details["bound_us"] / 2:
            raise WrongField("`$.time_us` is far below `$.details.bound_us`, the least that any tiling takes")
    for name, group in GROUPS.items():
        if name in kind.__annotations__:
            fields[name] = group(**{part: fields.pop(part) for part in group._fields if part in fields})
    return kind(**fields)


def checked(entry: E) -> E:
    """The entry as it will read back from a store."""
    return from_json(type(entry), to_json(entry))


@cache
def _flat_type(kind: type) -> Any:
    return TypedDict(kind.__name__, dict(_flat_fields(kind)))  # type: ignore[operator]


def _flat_fields(kind: type) -> Iterator[tuple[str, Any]]:
    """A field with a default may be missing, as it is in the exports of earlier releases."""
    for name, field in signature(kind).parameters.items():
        if name in GROUPS:
            yield from _flat_fields(GROUPS[name])
        else:
            hint = _NARROWED.get(name) or _NARROWED.get(field.annotation, field.annotation)
            yield name, hint if field.default is field.empty else NotRequired[hint]


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return value.hex()
    if hasattr(value, "tolist"):  # NumPy's numbers
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not JSON serializable")
