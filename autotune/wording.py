"""How figures are written for people, the same in summaries, tables and pages. Every time is in microseconds."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def microseconds(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 1000 or value == 0 else 1 if abs(value) >= 100 else 2}f}"


def share(part: float, whole: float) -> str:
    ratio = part / whole if whole else 0.0
    return "<0.1%" if 0 < ratio < 0.001 else f"{ratio:.1%}"


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
