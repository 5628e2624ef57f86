"""What an operator's `tiletune.toml` says. Every key is optional, and so is the file."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from ..digest import digest
from ..errors import InputError, ProblemError
from ..files import read_text, read_toml
from . import formulas

FILE = "tiletune.toml"
_MOST_VALUES = 10_000
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_PAIRED = ("uniform", "normal", "integers")
_Tolerance = Annotated[float, msgspec.Meta(ge=0, le=1e30)]


class Domain(NamedTuple):
    """The values of an input: uniform(low, high), normal(mean, deviation), integers(low, above) or constant(value).

    Indices may be distinct(above). A list of groups holds their sizes(total), their ends(total), or offsets(total):
    the ends after a 0.
    """

    kind: Literal["uniform", "normal", "integers", "constant", "distinct", "sizes", "ends", "offsets"]
    first: float
    second: float = 0

    def __str__(self) -> str:
        return f"{self.kind}({self.first:.10g}" + (f", {self.second:.10g})" if self.kind in _PAIRED else ")")


class Output(msgspec.Struct, forbid_unknown_fields=True):
    shape: str
    dtype: str | None = None  # the problem's, if it is not given


class Settings(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    reference: str | None = None  # "file.py:function"
    tolerance: tuple[_Tolerance, _Tolerance] | None = None  # relative and absolute
    entry: str | dict[str, str] | None = None  # the kernel's function, or one for each dtype: "add_kernel<float>"
    struct: str | None = None  # the tiling struct's fields in C++, for a kernel whose files do not declare it
    inputs: dict[str, str | list[float]] = {}
    outputs: dict[str, str | Output] = {}  # in place of a host; `x = "x"` changes the input x in place
    knobs: dict[str, str | int | list[int]] = {}
    baseline: dict[str, int] = {}  # where the search starts; without a host, also the tiling to beat
    tiling: dict[str, str | int | float] = {}

    def entry_for(self, dtype: str) -> str | None:
        if not isinstance(self.entry, dict):
            return self.entry
        if dtype not in self.entry:
            raise ProblemError(f"{FILE} names an entry for {', '.join(self.entry)}, and none for {dtype}")
        return self.entry[dtype]

    @property
    def entries(self) -> list[str]:
        return list(self.entry.values()) if isinstance(self.entry, dict) else [self.entry] if self.entry else []

    def domain(self, name: str) -> Domain | list[float] | None:
        """A list gives an input's very values."""
        given = self.inputs.get(name)
        if not isinstance(given, str):
            return given
        if found := re.fullmatch(rf"\s*constant\s*\({_NUMBER}\)\s*", given):
            return Domain("constant", float(found[1]))
        if found := re.fullmatch(r"\s*(distinct|sizes|ends|offsets)\s*\(\s*([1-9]\d{0,14})\s*\)\s*", given):
            return Domain(found[1], int(found[2]))  # type: ignore[arg-type]
        found = re.fullmatch(rf"\s*(uniform|normal|integers)\s*\({_NUMBER},{_NUMBER}\)\s*", given)
        if not found or float(found[3]) <= (0 if found[1] == "normal" else float(found[2])):
            forms = "uniform(LOW, HIGH), integers(LOW, ABOVE), normal(MEAN, DEVIATION), constant(VALUE), "
            forms += "distinct(ABOVE), sizes(TOTAL), ends(TOTAL), offsets(TOTAL) or a list"
            raise ProblemError(f"inputs.{name} must be {forms}, not {given[:60]!r}")
        return Domain(found[1], float(found[2]), float(found[3]))  # type: ignore[arg-type]

    def values(self, knob: str) -> list[int]:
        """Ascending. They are written as a shape's sweep is: `1..8`, `64..4096+64`, `64..4096*2`, or as a list."""
        given = self.knobs[knob]
        values = [given] if isinstance(given, int) else given if isinstance(given, list) else _swept(given)
        if not 0 < len(values) <= _MOST_VALUES or not all(0 <= value < 2**62 for value in values):
            forms = "such as 1..8, 64..4096+64, 64..4096*2 or [8, 24]"
            raise ProblemError(f"knobs.{knob} must be 1 to {_MOST_VALUES:,} whole numbers, {forms}, not {given!r:.60}")
        return sorted(set(values))


def _swept(text: str) -> list[int]:
    found = re.fullmatch(r"(\d{1,18})\.\.(\d{1,18})(?:([+*])([1-9]\d{0,17}))?", text.replace(" ", ""))
    if not found:
        return []
    low, high, step = int(found[1]), int(found[2]), int(found[4] or 1)
    if found[3] == "*":
        return [value for power in range(63) if (value := low * step**power) <= high]
    return list(range(low, high + 1, step)[: _MOST_VALUES + 1])


def read_settings(folder: Path) -> tuple[Settings, str]:
    """With a digest of all that they say, the reference's text included."""
    if not (path := folder / FILE).exists():
        return Settings(), ""
    try:
        settings = msgspec.convert(table := read_toml(path), Settings)
        _check(settings)
        reference = read_text(reference_of(folder, settings)[0]) if settings.reference else ""
    except (msgspec.ValidationError, ProblemError) as error:
        raise ProblemError(f"{path}: {error}") from None
    except InputError as error:  # it costs this operator's problems, not the whole job
        raise ProblemError(str(error)) from None
    return settings, digest([table, reference])


def reference_of(folder: Path, settings: Settings) -> tuple[Path, str]:
    file, _, function = (settings.reference or "").rpartition(":")
    if not file or not function.isidentifier():
        raise ProblemError(f"reference must be FILE:FUNCTION, as in reference.py:outputs, not {settings.reference!r}")
    return folder / file, function


def _check(settings: Settings) -> None:
    for entry in settings.entries:
        if not re.fullmatch(r"\w+(?:<[\w ,:-]+>)?", entry, re.ASCII):
            raise ProblemError(f"entry must be a function's name, as in add_half or add<float, 8>, not {entry[:60]!r}")
    for name in settings.inputs:
        settings.domain(name)
    for name in settings.knobs:
        settings.values(name)
    for formula in settings.tiling.values():
        formulas.parse(str(formula))
    for name, value in settings.baseline.items():
        if name not in settings.knobs or value not in settings.values(name):
            raise ProblemError(f"baseline.{name} must be one of the values of knobs.{name}")
