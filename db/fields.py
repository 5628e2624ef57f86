"""Check the values of a record on their way into a store, whether from a caller or from a JSON export.

SQLite stores whatever it is given (a NumPy integer becomes a blob, NaN becomes NULL), so nothing is left to it.
"""

import math
import numbers
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, get_args

from ..tiling.errors import StoreError
from .record import Evidence, Key, Policy, Record, Stamp, Verified

MAX_INTEGER = 2**63 - 1


def flatten(record: Record) -> dict[str, Any]:
    """A record's values by name, with those of its key, policy and stamp at the top level."""
    values = {**record.key._asdict(), **record.policy._asdict(), **record.stamp._asdict(), **vars(record)}
    return {name: values[name] for name in _FIELDS}


def assemble(values: Mapping[str, Any]) -> Record:
    """The inverse of `flatten`."""
    rest = dict(values)
    key, policy, stamp = ([rest.pop(name) for name in part._fields] for part in (Key, Policy, Stamp))
    return Record(Key(*key), Policy(*policy), Stamp(*stamp), **rest)


def checked(values: Mapping[str, Any]) -> dict[str, Any]:
    """A record's flat values as plain Python types. Unknown names are dropped; a missing or wrong one is refused."""
    plain = {}
    for name, (convert, wanted) in _FIELDS.items():
        if name not in values:
            raise StoreError(f"the field '{name}' is missing")
        try:
            plain[name] = convert(values[name])
        except (ValueError, OverflowError):
            raise StoreError(f"the field '{name}' must be {wanted}, not {reprlib.repr(values[name])}") from None
    return plain


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _text(value: Any) -> str:
    _require(isinstance(value, str) and b"\0" not in value.encode())
    return str(value)


def _integer(value: Any) -> int:
    _require(not isinstance(value, bool) and isinstance(value, int | numbers.Integral))
    return int(value)


def _count(value: Any) -> int:
    _require(0 <= _integer(value) <= MAX_INTEGER)
    return int(value)


def _amount(value: Any) -> float:
    _require(not isinstance(value, bool) and isinstance(value, float | numbers.Real) and 0 <= float(value) < math.inf)
    return abs(float(value))  # -0.0 and 0.0 are one value


def _sizes(value: Any) -> tuple[int, ...]:
    _require(isinstance(value, list | tuple))
    return tuple(map(_count, value))


def _knobs(value: Any) -> dict[str, int]:
    _require(isinstance(value, dict))
    return {_text(name): _integer(knob) for name, knob in value.items()}


def _instance(kind: type) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        _require(isinstance(value, kind))
        return value

    return convert


def _choice(literal: Any) -> tuple[Callable[[Any], Any], str]:
    choices = get_args(literal)
    return lambda value: choices[choices.index(value)], " or ".join(map(repr, choices))


_TEXT = (_text, "text")
_COUNT = (_count, "an integer from 0 to 2**63 - 1")
_AMOUNT = (_amount, "a finite number, 0 or more")
_OBJECT = (_instance(dict), "an object")
_FIELDS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "op": _TEXT,
    "kind": _TEXT,
    "sizes": (_sizes, "a list of integers from 0 to 2**63 - 1"),
    "platform": _TEXT,
    "same_key": (_instance(bool), "true or false"),
    "min_gain": _AMOUNT,
    "verified": _choice(Verified),
    "evidence": _choice(Evidence),
    "revision": _TEXT,
    "simulator": _TEXT,
    "calibration": _TEXT,
    "time_us": _AMOUNT,
    "rule_time_us": _AMOUNT,
    "tiling_key": _COUNT,
    "block_dim": _COUNT,
    "data": (_instance(bytes), "bytes (hexadecimal text in JSON)"),
    "template": _TEXT,
    "knobs": (_knobs, "an object of integers"),
    "problem": _OBJECT,
    "details": _OBJECT,
    "created": _TEXT,
}
