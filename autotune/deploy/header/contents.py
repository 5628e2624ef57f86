"""What a header holds, as a comment at its end. `patch` lists that, and holds it to the user's limits and store."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ....db.reader import Reader
from ....db.record import DeviceRun
from ....db.rows import RUNS
from ....tiling.case import Case
from ...families.rule import Rule
from ...options import Options
from ...records import stored_problem
from ...records.origin import files_of
from ..selection import Pick
from .ruled import Ruled

OPENING = "// Tuned tilings, written by `tiletune export`. Export again instead of editing.\n"
_MARK = "// contents: "


class Item(NamedTuple):
    """An entry or a rule."""

    op: str
    problem: str
    platform: str
    speedup: float  # of a rule, the geometric mean
    evidence: str
    changes_bits: bool
    tiling: str | None  # its digest; None for a rule
    origin: dict[str, Any] | None  # for `patch` to run it: its problem, a user's platform, and the rule

    @classmethod
    def of(cls, pick: Pick) -> "Item":
        case, record, outcome, *_ = pick
        changes_bits = bool(outcome.bit_change)
        return cls(*_names(case), round(outcome.speedup, 3), outcome.label, changes_bits, record.tiling, _origin(case))

    @classmethod
    def of_rule(cls, rule: Rule) -> "Item":
        case, speedup = rule.family.case, round(float(rule.evidence["speedup"]), 3)
        changes_bits = bool(rule.evidence.get("bit_change"))
        return cls(*_names(case, rule.family.describe()), speedup, "simulated", changes_bits, None, _origin(case, rule))

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "origin"}


def _names(case: Case, shapes: str = "") -> tuple[str, str, str]:
    return case.operator.name, shapes or case.problem.describe(), case.platform.name


def _origin(case: Case, rule: Rule | None = None) -> dict[str, Any] | None:
    host = case.operator.host_function
    if not (host and host.source) or host.source.kernels:
        return None
    origin = {"problem": stored_problem(case), **files_of(case), **({"rule": rule.to_json()} if rule else {})}
    as_read: dict[str, Any] = json.loads(json.dumps(origin))
    return as_read


class Contents(NamedTuple):
    terms: dict[str, Any]  # the limits of the export, and the tilings that its store had withdrawn
    items: list[Item]

    @classmethod
    def of(cls, picks: Iterable[Pick], rules: Iterable[Ruled], wanted: Options, withdrawn: Iterable[str]) -> "Contents":
        items = [*map(Item.of, picks), *(Item.of_rule(each.rule) for each in rules if each.rule)]
        limits = {"same_key": wanted.same_key, "same_bits": wanted.same_bits, "max_cores": wanted.max_cores}
        return cls(limits | {"withdrawn": sorted(withdrawn)}, items)

    def comment(self) -> str:
        """JSON escapes all that could end a comment's line."""
        return "".join(f"{_MARK}{json.dumps(line)}\n" for line in (self.terms, *self.items))

    @classmethod
    def read(cls, text: str) -> "Contents | None":
        """None for the header of an earlier release, and for a damaged one."""
        try:
            terms, *items = (
                json.loads(line.removeprefix(_MARK)) for line in text.split("\n") if line.startswith(_MARK)
            )
            names = "same_key", "same_bits", "max_cores", "withdrawn"
            return cls({name: terms[name] for name in names}, [Item(*item) for item in items])
        except (ValueError, TypeError, LookupError, RecursionError):
            return None

    def objection(self, wanted: Options, reader: Reader) -> str | None:
        """Why this header may not answer a request."""
        if wanted.same_bits and not self.terms["same_bits"]:
            return "was exported with --no-same-bits, so `patch` needs that flag too"
        if wanted.same_key and not self.terms["same_key"]:
            return "was exported without --same-key"
        if (cores := self.terms["max_cores"]) != wanted.max_cores:
            return f"was exported with {f'--max-cores {cores}' if cores else 'no --max-cores'}; `patch` needs the same"
        served = {(item.op, item.tiling) for item in self.items}
        for run in reader.scan(RUNS):
            failed = isinstance(run, DeviceRun) and run.failure and run.tiling not in self.terms["withdrawn"]
            if failed and isinstance(run, DeviceRun) and served & {(run.key.op, run.tiling), (run.key.op, None)}:
                return f"may hold a tiling of {run.key.op} that has since failed on a device; export it again"
        return None

    def of_operators(self, names: Sequence[str]) -> tuple[Item, ...]:
        return tuple(item for item in self.items if item.op in names)


def is_header(text: str) -> bool:
    """Whether tiletune wrote it."""
    return text.lstrip("\ufeff").startswith("// Tuned tilings, written by `tiletune ")
