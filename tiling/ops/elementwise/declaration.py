"""Read and validate the TOML that declares an elementwise kernel."""

import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from ...dtypes import dtype_name
from ...errors import InputError, ProblemError
from ...files import file_cache, read_toml
from ...platform import BLOCK_BYTES
from ...problem import whole
from .operator import KNOBS, MAX_BLOCKS, MAX_BUFFERS, MAX_INPUTS, Declaration, Elementwise


class Instruction(NamedTuple):
    work: str  # the timing constant that prices it
    wide: bool = False  # runs at the speed of 32-bit lanes, whatever the dtype


INSTRUCTIONS = {
    **dict.fromkeys(("copy", "duplicate", "abs", "neg", "not", "relu"), Instruction("copy")),
    **dict.fromkeys(("adds", "muls", "maxs", "mins", "shift"), Instruction("scalar")),
    **dict.fromkeys(("add", "sub", "max", "min", "and", "or"), Instruction("add")),
    "mul": Instruction("mul"),
    **dict.fromkeys(("compare", "select"), Instruction("compare")),
    "cast": Instruction("cast", wide=True),
    **dict.fromkeys(("exp", "ln", "sqrt", "rsqrt"), Instruction("exp", wide=True)),
    **dict.fromkeys(("div", "reciprocal"), Instruction("div", wide=True)),
    **{name: Instruction(name, wide=True) for name in ("power", "sigmoid", "gelu", "mish", "floor", "cos")},
}


@file_cache
def load(path: Path) -> Elementwise:
    try:
        return Elementwise(_parse({"name": path.stem} | read_toml(path)))
    except ProblemError as error:
        raise InputError(f"{path}: {error}") from None


def _words(table: dict[str, Any], key: str) -> tuple[str, ...]:
    words = table.get(key)
    if not isinstance(words, list) or not words or not all(isinstance(word, str) for word in words):
        raise ProblemError(f'{key} must be a list of names, as in {key} = ["a", "b"]')
    return tuple(word.strip().lower() for word in words)


def _among(words: Iterable[str], known: Iterable[str], what: str) -> None:
    if strange := [word for word in words if word not in known]:
        raise ProblemError(f"unknown {what} {strange[0]!r}; known: {', '.join(known)}")


def _number(value: object, what: str, least: int, most: int) -> int:
    number = whole(value, what, least)
    if number > most:
        raise ProblemError(f"{what} must be at most {most}, not {number}")
    return number


def _parse(table: dict[str, Any]) -> Declaration:
    _among(table, [entry.name for entry in fields(Declaration)], "key")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", str(table["name"])):
        raise ProblemError(f"name must be a letter followed by letters, digits, _ or -, not {table['name']!r}")
    instructions, knobs = _words(table, "instructions"), _words(table, "knobs") if "knobs" in table else KNOBS
    _among(instructions, INSTRUCTIONS, "instruction")
    _among(knobs, KNOBS, "knob")
    baseline = table.get("baseline", {})
    if not isinstance(baseline, dict):
        raise ProblemError("baseline must be a table of knobs")
    _among(baseline, KNOBS, "baseline knob")
    limits = {"cores": (1, MAX_BLOCKS), "tile_bytes": (BLOCK_BYTES, 2**20), "buffers": (1, MAX_BUFFERS)}
    return Declaration(
        name=table["name"],
        inputs=_number(table.get("inputs"), "inputs", 1, MAX_INPUTS),
        dtypes=tuple(map(dtype_name, _words(table, "dtypes"))),
        instructions=instructions,
        compute_dtype=dtype_name(str(table["compute_dtype"])) if "compute_dtype" in table else None,
        temporaries=_number(table.get("temporaries", 0), "temporaries", 0, 32),
        knobs=knobs,
        baseline={key: _number(value, f"baseline {key}", *limits[key]) for key, value in baseline.items()},
    )
