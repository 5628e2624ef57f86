"""A problem as the user states it: operator, shapes, dtype, attributes and chip."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from os import PathLike, fspath
from reprlib import repr as brief
from typing import Any, Literal, get_args

from .dtypes import dtype_name
from .errors import ProblemError

Shape = tuple[int, ...]
MAX_RANK = 32
Context = Literal["isolated", "in model", "back to back"]
CONTEXTS: tuple[Context, ...] = get_args(Context)


@dataclass(frozen=True)
class Problem:
    """One operator call.

    `op` and `platform` are names, or paths: of source, of a declaration, or of a platform file. `calls` and
    `profile_us` (the mean measured time of a call) come from profiles. `notes` flag what a reader had to guess.
    `context` is what runs around the call: nothing, the other kernels of a model, or the same launch again.
    """

    op: str
    shapes: tuple[Shape, ...]
    dtype: str
    platform: str
    attrs: Mapping[str, Any] = field(default_factory=dict, hash=False)
    name: str | None = None
    calls: int | None = None
    profile_us: float | None = None
    notes: tuple[str, ...] = ()
    context: Context = "isolated"
    absent: tuple[int, ...] = ()  # the places of optional inputs that are left out, which a row gives as null

    @classmethod
    def parse(cls, row: Mapping[str, Any], platform: str | None = None, context: str | None = None) -> "Problem":
        """Check the types of a JSON-like row. `platform` and `context` fill in where the row names none."""
        attrs = row.get("attrs") or {}
        if not isinstance(attrs, Mapping):
            raise ProblemError(f"attrs must be an object of names and values, not {brief(attrs)}")
        if row.get("input_dtypes") is not None:
            attrs = {**attrs, "input_dtypes": row["input_dtypes"]}
        shapes = _shapes(row.get("shapes"))
        name, calls, time_us, notes = row.get("name"), row.get("calls"), row.get("profile_us"), row.get("notes")
        if time_us is not None and not (isinstance(time_us, Real) and 0 <= time_us < 1e300):  # type: ignore[operator]
            raise ProblemError(f"profile_us must be a time in microseconds, not {brief(time_us)}")
        context = row.get("context") or context
        return cls(
            op=_text(row.get("op"), "op"),
            shapes=tuple([shape for shape in shapes if shape is not None]),
            absent=tuple([at for at, shape in enumerate(shapes) if shape is None]),
            dtype=dtype_name(_text(row.get("dtype"), "dtype")),
            platform=_text(row.get("platform") or platform, "platform"),
            attrs={name: _plain(value) for name, value in attrs.items()},
            name=None if name is None else str(name),
            calls=None if calls is None else whole(calls, "calls", least=0),
            profile_us=None if time_us is None else float(time_us),
            notes=tuple(map(str, notes)) if isinstance(notes, list | tuple) else (),
            context=context_named(context) if context else "isolated",
        )

    @classmethod
    def of(cls, given: "Problem | Mapping[str, Any]") -> "Problem":
        """Check a problem that a program passed in, as a mapping or built by hand."""
        if not isinstance(given, Problem | Mapping):
            raise ProblemError(f"a problem is a Problem or a mapping, not {brief(given)}")
        return cls.parse(vars(given) | {"shapes": given.declared_shapes} if isinstance(given, Problem) else given)

    @property
    def declared_shapes(self) -> Sequence[Shape | None]:
        """With None in the place of each absent input."""
        if not self.absent:
            return self.shapes
        given = iter(self.shapes)
        return [None if at in self.absent else next(given) for at in range(len(self.shapes) + len(self.absent))]

    def to_json(self) -> dict[str, Any]:
        """The row that `parse` reads."""
        optional = {"name": self.name, "calls": self.calls, "profile_us": self.profile_us}
        return {
            "op": self.op,
            "shapes": [None if shape is None else list(shape) for shape in self.declared_shapes],
            "dtype": self.dtype,
            "attrs": dict(self.attrs),
            "platform": self.platform,
            "context": self.context,
            **{key: value for key, value in optional.items() if value is not None},
            **({"notes": list(self.notes)} if self.notes else {}),
        }

    def describe(self) -> str:
        """Shapes, dtype and attributes on one line."""
        shapes = " ".join(
            "null" if shape is None else f"[{','.join(map(str, shape))}]" for shape in self.declared_shapes
        )
        attrs = "".join(f" {key}={str(value).replace(' ', '')}" for key, value in self.attrs.items())
        return f"{shapes} {self.dtype}{attrs}"


def whole(value: object, what: str, least: int | None = None) -> int:
    """Return `value` as an int. 4.0 passes, because spreadsheets and JSON writers produce it."""
    if type(value) is not int:
        exact = isinstance(value, Integral) or (isinstance(value, float) and math.isfinite(value) and value % 1 == 0)
        if isinstance(value, bool) or not exact:
            raise ProblemError(f"{what} must be a whole number, not {brief(value)}")
    number: int = int(value)  # type: ignore[call-overload]
    if least is not None and number < least:
        raise ProblemError(f"{what} must be at least {least}, not {brief(number)}")
    return number


def context_named(given: object) -> Context:
    """Letter case, and `_` or `-` for a space, do not matter."""
    name = " ".join(str(given).lower().replace("_", " ").replace("-", " ").split())
    for context in CONTEXTS:
        if name == context:
            return context
    raise ProblemError(f"context must be {', '.join(CONTEXTS[:-1])} or {CONTEXTS[-1]}, not {brief(given)}")


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, and tuples as lists, so that attributes are JSON."""
    if isinstance(value, list | tuple):
        return [entry.tolist() if hasattr(entry, "tolist") else entry for entry in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, PathLike):
        return _text(fspath(value), what)
    if value is None:
        raise ProblemError(f"no {what} is given" + ("; pass --platform" if what == "platform" else ""))
    raise ProblemError(f"{what} must be a name, not {brief(value)}")


def _shapes(value: object) -> list[Shape | None]:
    value = _plain(_plain(value))  # twice, for an array of arrays of unequal lengths
    if not isinstance(value, list | tuple) or not all(isinstance(shape, list | tuple | None) for shape in value):
        raise ProblemError(
            f"shapes must be a list with one list per input, as in [[4096, 768], []], not {brief(value)}"
        )
    if any(len(shape or ()) > MAX_RANK for shape in value):
        raise ProblemError(f"a shape has more than {MAX_RANK} axes")
    return [
        None if shape is None else tuple([whole(size, "an axis size", least=0) for size in shape]) for shape in value
    ]
