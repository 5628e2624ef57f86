"""What a reader must be told about a result, besides its times."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...results import Result
from ...wording import microseconds
from .overview import author

_UNCOMPARED = "the timing command did not compare the kernel's output with a reference"


class Flag(NamedTuple):
    tone: Literal["bad", "warn"]
    label: str
    texts: Sequence[str]


def flags_of(result: Result) -> list[Flag]:
    whose = author(result)
    unsafe = "unsafe vendor tiling" if whose == "vendor" else "unsafe baseline"
    flags = (
        Flag("bad", unsafe, [result.rule_harm] if result.rule_harm else []),
        Flag("warn", "bits can differ", [result.bit_change] if result.bit_change else []),
        Flag("warn", "off the profile", [_disagreement(result)] if result.disagrees else []),
        Flag("warn", "unconfirmed", result.unconfirmed),
        Flag("warn", "assumed" if whose == "source" else "note", result.problem.notes),
        Flag("warn", "typical kernel", ["not the one that a model runs"] if whose == "typical" else []),
        Flag("warn", "timed out", ["the search was cut short"] if result.timed_out else []),
        Flag("warn", "output not compared", [_UNCOMPARED] if result.output_compared is False else []),
    )
    return [flag for flag in flags if flag.texts]


def _disagreement(result: Result) -> str:
    error = result.profile_error or 0
    return (
        f"{result.baseline} takes {microseconds(result.rule_time_us)} µs {result.evidence}, "
        f"{abs(error):.0%} {'more' if error > 0 else 'less'} than the profile's "
        f"{microseconds(result.problem.profile_us or 0)} µs"
    )
