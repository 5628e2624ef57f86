"""A problem resolved to its operator, chip and canonical form, and the tilings that can be built for it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from reprlib import repr as brief
from typing import Any

from .chips import chip_names, find_platform
from .errors import ProblemError
from .operator import Form, Launch, Operator, Template, Tiling
from .platform import Platform
from .problem import Context, Problem, whole
from .registry import find_operator, is_folder
from .space import Knobs, Layout
from .struct import Struct

_BASELINE_NAMES = {
    "vendor": "the vendor's tiling",
    "typical": "the usual rule's tiling",
    "user": "your baseline",
    "source": "the author's tiling",
}


@dataclass(frozen=True)
class Case:
    """Self-contained: a pickled case carries a user's kernel declaration and platform file to a worker."""

    problem: Problem
    operator: Operator[Any]
    platform: Platform
    form: Form

    def in_context(self, context: Context) -> "Case":
        if context == self.problem.context:
            return self
        return replace(self, problem=replace(self.problem, context=context))

    def for_problem(self, problem: Problem) -> "Case":
        """Other shapes or attributes, for the same operator and chip. Raises `ProblemError` if it refuses them."""
        return Case(problem, self.operator, self.platform, self.operator.canonical(problem))

    def template(self, name: str) -> Template[Any]:
        for template in self.operator.templates:
            if template.name == name:
                return template
        names = ", ".join(template.name for template in self.operator.templates)
        raise ProblemError(f"{self.operator.name} has no template {name!r}; it has {names}")

    @cached_property
    def layouts(self) -> list[Layout]:
        """The whole space of free choices."""
        every = (
            layout for template in self.operator.templates for layout in template.layouts(self.form, self.platform)
        )
        return [layout for layout in every if layout]

    @cached_property
    def rule(self) -> Tiling:
        """The vendor's tiling, bugs included."""
        return self.tiling(*self.operator.rule(self.form, self.platform))

    @cached_property
    def left_alone(self) -> str | None:
        """Why no other tiling may take the baseline's place."""
        return self.operator.deployment.left_alone(self)

    @cached_property
    def core_limits(self) -> dict[Tiling, int]:
        """What the unmodified host gives under a limit on the vector cores, each with the highest such limit."""
        found = {self.rule: self.platform.vector_cores}
        for limit in range(self.platform.vector_cores - 1, 0, -1) if self.operator.deployment.route == "header" else ():
            with suppress(ProblemError):
                if (tiling := self.rule_for(limit)).block_dim <= limit:
                    found.setdefault(tiling, limit)
        return found

    def rule_for(self, cores: int) -> Tiling:
        return replace(self, platform=replace(self.platform, vector_cores=cores)).rule

    @property
    def default_knobs(self) -> Mapping[str, int]:
        """The value of every knob under which the baseline comes out."""
        return self.rule.knobs

    def telling_knobs(self, knobs: Mapping[str, int]) -> dict[str, int]:
        """Without the constants of a compiled host that keep their values."""
        return {name: at for name, at in knobs.items() if name in self.rule.knobs or self.default_knobs.get(name) != at}

    @property
    def baseline_name(self) -> str:
        """What messages call `rule`."""
        return "the bank's record" if self.form.baseline else _BASELINE_NAMES[self.operator.author]

    @property
    def calibration(self) -> str:
        """Identifies the timing constants that this problem's simulated times depend on."""
        return self.platform.calibration_with((*self.operator.timing_groups, self.problem.context))

    def queue_count(self, key: int | None) -> int:
        """Of the kernel of this key. See `Operator.queue_count`."""
        own = next((each.queue_count for each in self.operator.templates if key in each.keys), None)
        return self.operator.queue_count(self.form) if own is None else own

    def launch(self, template: str, knobs: Knobs) -> Launch:
        """Derive every field. Numeric knobs may be arrays."""
        family = self.template(template)
        key, block_dim, fields = family.tile(self.form, self.platform, knobs)
        return Launch(key, block_dim, family.struct.complete(fields | self.operator.call_fields(self.problem)))

    def tiling(self, template: str, knobs: Knobs) -> Tiling:
        key, block_dim, fields = self.launch(template, knobs)
        struct = self.template(template).struct
        return Tiling(key, int(block_dim), struct.pack(fields), template, knobs, struct)

    def bit_change(self, tiling: Tiling) -> str | None:
        """Why the tiling's output can differ from the baseline's, as far as is known without running it."""
        if not self.operator.can_change_bits or tiling == self.rule:
            return None
        return self.operator.bit_change(self.form, tiling, self.rule)

    def template_of(self, key: int) -> Template[Any]:
        for template in self.operator.templates:
            if key in template.keys:
                return template
        raise UnknownKey(f"{self.operator.name} has no kernel for key {key}: the output is never written")

    def struct_of(self, template: str, key: int, size: int | None) -> Struct:
        """`size` is that of the data, where it is known."""
        return self.template(template).struct

    def restore(self, template: str, key: int, block_dim: int, data: bytes, knobs: Mapping[str, int]) -> Tiling:
        """A stored tiling, with this call's values in its per-call fields."""
        struct = self.struct_of(template, key, len(data))
        if len(data) != struct.size:
            raise ProblemError(f"the tiling data has {len(data)} bytes where its struct has {struct.size}")
        per_call = self.operator.call_fields(self.problem)
        return Tiling(key, block_dim, struct.patch(data, per_call) if per_call else data, template, knobs, struct)

    def storable(self, tiling: Tiling) -> bytes:
        """The tiling data with its per-call fields zeroed."""
        return tiling.struct.patch(tiling.data, dict.fromkeys(self.operator.call_fields(self.problem), 0))

    def tiling_in(self, row: Mapping[str, Any]) -> Tiling:
        """The tiling that a row spells out, or else the one of its knobs, or else the rule's."""
        if any(row.get(name) is not None for name in ("tiling_key", "tiling_data", "bytes")):
            return self.parse_tiling(row)
        if row.get("knobs") or row.get("template"):
            return self.parse_knobs(row.get("knobs") or {}, row.get("template"))
        return self.rule

    def parse_tiling(self, row: Mapping[str, Any]) -> Tiling:
        """Read `tiling_key`, `block_dim`, and `tiling_data` or else `bytes`."""
        if missing := [name for name in ("tiling_key", "block_dim") if row.get(name) is None]:
            raise ProblemError(f"no {missing[0]} is given; a tiling is tiling_key, block_dim and tiling_data")
        key, block_dim = whole(row["tiling_key"], "tiling_key"), whole(row["block_dim"], "block_dim")
        template = self.template_of(key).name
        data, fields = None, row.get("tiling_data")
        if row.get("bytes") is not None:
            try:
                data = bytes.fromhex(row["bytes"])
            except (TypeError, ValueError):
                raise ProblemError(f"bytes must be hexadecimal text, not {brief(row['bytes'])}") from None
        struct = self.struct_of(template, key, None if data is None else len(data))
        if data is None or (fields is not None and (len(data) != struct.size or fields != struct.unpack(data))):
            data = struct.parse(fields)  # the fields count, but where both agree the bytes also hold the padding
        struct.unpack(data)
        return Tiling(key, block_dim, data, template, {}, struct)

    def parse_knobs(self, given: object, template: str | None = None) -> Tiling:
        """Build a tiling from some knobs, taking the others from the rule."""
        if not isinstance(given, Mapping):
            raise ProblemError(f"knobs must be an object of names and numbers, not {brief(given)}")
        knobs = {str(key): whole(value, f"knob {key}", least=0) for key, value in given.items() if value is not None}
        if spelled_out := self.operator.deployment.record_knobs(self.form, self.platform, knobs):
            return self.tiling(*spelled_out)
        name = self.template(template or self.rule.template).name
        layouts = [layout for layout in self.layouts if layout.template == name]
        if not layouts:
            raise ProblemError(f"the template {name} cannot run this problem")
        free = {key for layout in layouts for key in (*layout.fixed, *(knob.name for knob in layout.knobs))}
        rule = dict(self.rule.knobs) if name == self.rule.template else {}
        if strange := sorted(set(knobs) - free - set(rule)):
            raise ProblemError(f"the template {name} has no knob {strange[0]!r}; it has {', '.join(sorted(free))}")
        if rule and knobs.items() <= rule.items():
            return self.rule
        usual = {"cores": self.platform.vector_cores} if "cores" in free else {}
        usual |= {key: value for key, value in rule.items() if key in free}
        try:
            return self.tiling(name, self.template(name).complete(self.form, self.platform, knobs, usual))
        except KeyError as error:
            raise ProblemError(f"the template {name} needs the knob {error}") from None
        except (ArithmeticError, IndexError):
            raise ProblemError(f"the knobs {knobs} are out of range for the template {name}") from None


class UnknownKey(ProblemError):
    """A tiling names a key under which the device runs nothing."""


def resolve(problem: Problem, operator: Operator[Any] | None = None) -> Case:
    """Validate a problem against its chip, and against its operator or the one that is given in its place."""
    operator, platform = operator or find_operator(problem.op), find_platform(problem.platform)
    op = problem.op if "." in problem.op or is_folder(problem.op) else operator.name  # paths stay as they were given
    chip = problem.platform if "." in problem.platform else platform.name
    if (op, chip) != (problem.op, problem.platform):
        problem = replace(problem, op=op, platform=chip)
    if operator.author == "source":
        return _on(operator, platform, problem)
    if platform.arch not in operator.archs:
        chips = ", ".join(name for arch in operator.archs for name in chip_names(arch))
        raise ProblemError(f"{platform.name} lacks this {operator.name} kernel. Chips that have it: {chips}")
    if problem.dtype not in operator.dtypes:
        raise ProblemError(f"{operator.name} takes {', '.join(operator.dtypes)}, not {problem.dtype}")
    counts = range(operator.input_count, operator.input_count + operator.optional_inputs + 1)
    if problem.absent and problem.absent[0] < max(len(problem.shapes), operator.input_count):
        raise ProblemError(f"input {problem.absent[0]} of {operator.name} cannot be left out")
    if len(problem.shapes) not in counts:
        raise ProblemError(f"{operator.name} takes {' or '.join(map(str, counts))} shape(s), not {len(problem.shapes)}")
    if operator.attrs is not None and (strange := [name for name in problem.attrs if name not in operator.attrs]):
        known = ", ".join(operator.attrs) or "none"
        raise ProblemError(f"{operator.name} has no attribute {strange[0]!r}; it has {known}")
    form = operator.canonical(problem)
    if form.output_bytes >= 2**63:
        raise ProblemError("the tensor's size does not fit in 64 bits")
    if cautions := [note for note in operator.cautions(problem) if note not in problem.notes]:
        problem = replace(problem, notes=(*problem.notes, *cautions))
    return Case(problem, operator, platform, form)


def resolve_on(operator: Operator[Any], platform: Platform, row: Mapping[str, Any]) -> Case:
    """The case for valid shapes, dtype and attrs, on an operator and a chip that are already at hand."""
    problem = Problem.parse({**row, "op": operator.name, "platform": platform.name})
    return _on(operator, platform, problem)


def _on(operator: Operator[Any], platform: Platform, problem: Problem) -> Case:
    if operator.author != "source":
        return Case(problem, operator, platform, operator.canonical(problem))
    from .source.case import SourceCase  # it builds on this module

    return SourceCase.of(problem, operator, platform)
