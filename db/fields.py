"""An entry as one flat JSON object, and the check of its values on the way into a store.

SQLite stores whatever it is given (a NumPy integer becomes a blob, NaN becomes NULL), so nothing is left to it.
"""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ..tiling.errors import StoreError
from ..tiling.problem import Context
from .record import (
    LEAST_US,
    MOST_US,
    Admission,
    Details,
    DeviceRun,
    Entry,
    Evidence,
    Files,
    Key,
    Policy,
    Record,
    Stamp,
    StoredRule,
    Verified,
)

E = TypeVar("E", bound=Entry)

Text = Annotated[str, Meta(pattern="^[^\0\ud800-\udfff]*$")]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Microseconds = Annotated[float, Meta(ge=LEAST_US, le=MOST_US)]
_GROUPS = {"key": Key, "policy": Policy, "stamp": Stamp}


class WrongField(StoreError):
    """An entry holds a value that no store takes."""


class _Entry(Struct, kw_only=True):
    op: Text
    kind: Text
    sizes: tuple[Count, ...]
    platform: Text
    problem: dict[str, Any]
    created: Annotated[datetime, Meta(tz=True)]
    files: Files = {}


class _Scored(_Entry, kw_only=True):
    """Fields with defaults are missing from version 1 of the JSON export."""

    same_key: bool
    min_gain: Annotated[float, Meta(ge=0, le=1e300)]
    verified: Verified
    same_bits: bool = False
    max_cores: Count | None = None
    pins: tuple[tuple[Text, int], ...] = ()
    avoided: Text = ""
    evidence: Evidence
    revision: Text
    simulator: Text
    calibration: Text
    context: Context = "isolated"
    baseline: Text = ""


class _Record(_Scored, kw_only=True):
    time_us: Microseconds
    rule_time_us: Microseconds
    tiling_key: Count
    block_dim: Count
    data: Annotated[str, Meta(pattern=r"^([0-9a-fA-F]{2})*\Z")]
    template: Text
    knobs: dict[str, int]
    details: Details
    admission: Admission = "inherited"

    def __post_init__(self) -> None:
        if len(self.details["speedup_range"]) != 2:
            raise ValueError("`$.details.speedup_range` must hold two numbers")
        if self.evidence == "simulated" and self.time_us < self.details["bound_us"] / 2:
            raise ValueError("`$.time_us` is far below `$.details.bound_us`, the least that any tiling takes")


class _StoredRule(_Scored, kw_only=True):
    family: dict[str, Any]
    body: dict[str, Any]


class _DeviceRun(_Entry, kw_only=True):
    tiling: Text
    failure: Text


_SCHEMAS: dict[type, type[_Entry]] = {Record: _Record, StoredRule: _StoredRule, DeviceRun: _DeviceRun}


def to_json(entry: Entry) -> dict[str, Any]:
    """The entry's fields by name, those of its key, policy and stamp among them. `data` is in hexadecimal."""
    flat: dict[str, Any] = {}
    for name, value in vars(entry).items():
        flat |= value._asdict() if name in _GROUPS else {name: value}
    try:
        plain: dict[str, Any] = json.loads(json.dumps(flat, default=_plain))
    except (TypeError, ValueError) as error:
        raise WrongField(f"only plain JSON can be stored: {error}") from None
    return plain


def from_json(kind: type[E], values: object) -> E:
    """The inverse of `to_json`. Unknown keys are ignored; a missing or wrong one is refused by name."""
    try:
        fields = msgspec.structs.asdict(msgspec.convert(values, _SCHEMAS[kind]))
        fields["created"] = fields["created"].astimezone(UTC).isoformat()
    except (msgspec.ValidationError, OverflowError, UnicodeError) as error:
        raise WrongField(str(error)) from None
    if "min_gain" in fields:
        fields["min_gain"] += 0.0  # -0.0 and 0.0 are one value
    if kind is Record:
        assert isinstance(values, dict)
        details = values["details"] | {"timed_out": fields["details"].get("timed_out", False)}  # further keys stay
        fields |= {"data": bytes.fromhex(fields["data"]), "details": details}
    for name, group in _GROUPS.items():
        if name in kind.__annotations__:
            fields[name] = group(*map(fields.pop, group._fields))  # type: ignore[attr-defined]
    return kind(**fields)


def checked(entry: E) -> E:
    """The entry as it will read back from a store."""
    return from_json(type(entry), to_json(entry))


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return value.hex()
    if hasattr(value, "tolist"):  # NumPy's numbers
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not JSON serializable")
