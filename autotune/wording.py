"""How figures are written for people, the same in summaries, tables and pages. Every time is in microseconds."""

from collections.abc import Iterable, Mapping, Sequence

from ..tiling.operator import Tiling


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def microseconds(value: float) -> str:
    return f"{value:z,.{0 if abs(value) >= 1000 or value == 0 else 1 if abs(value) >= 100 else 2}f}"


def share(part: float, whole: float) -> str:
    ratio = part / whole if whole else 0.0
    return "<0.1%" if 0 < ratio < 0.001 else f"{ratio:.1%}"


def spanned(ends: Iterable[str]) -> str:
    """A range, or one figure if its ends read the same."""
    return " to ".join(dict.fromkeys(ends))


def listed(names: Sequence[str], most: int) -> str:
    first = ", ".join(names[:most])
    return f"{first} and {len(names) - most:,} more" if len(names) > most else first


def launch_text(tiling: Tiling) -> str:
    return f"{tiling.template}, key {tiling.key}, {counted(tiling.block_dim, 'block')}"


def knobs_text(knobs: Mapping[str, int], block_dim: int | None = None) -> str:
    """The knob `cores` is only a limit, which needs saying beside a launch of fewer blocks."""
    text = " ".join(f"{name}={value}" for name, value in knobs.items())
    if block_dim is not None and block_dim < knobs.get("cores", 0):
        return f"{text} (cores is an upper limit)"
    return text
