"""Patch an operator that is given as source: wrap its tiling function where it is registered, and prove the result.

The function itself is not touched, so it may lie anywhere, and may hand the work to a registry of classes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ....tiling.chips import chip_names, find_platform
from ....tiling.errors import ProblemError
from ....tiling.source import text as cpp
from ....tiling.source.host import Host
from ....tiling.source.operator import SourceOperator
from ....tiling.source.patch_marks import WRAPPER, header_of, without_wrapper
from ....tiling.source.values import HostError, Setting
from ..patch.edit import require_unpatched, with_include
from ..patch.site import Made, Site
from ..patch.source import Source
from ..patch.table import Tables
from .drafts import drafted_host
from .entries import Chosen, choose
from .table import render

_MOST_REASONS = 5
_MISSES_TRIED = 16  # entries that are also asked on a chip with a core less


@dataclass
class Wrapped(Site):
    """A wrapper that is there already, or one that cannot be made."""

    file: Path | None
    refusal: str | None

    @property
    def header(self) -> str:
        return header_of(self.op)

    def host_file(self) -> Path:
        if self.file is None:
            raise ProblemError(self.refusal)
        return self.file

    def unpatched(self, source: Source) -> Source:
        text = without_wrapper(source.text, self.op)
        return require_unpatched(source, text, rf"\b{re.escape(self.header)}|\b{WRAPPER}\s*\(\s*{self.op}\b")

    def patched(self, source: Source) -> Made | None:
        if self.refusal:
            raise ProblemError(self.refusal)
        return None


@dataclass
class SourceSite(Wrapped):
    operator: SourceOperator
    tables: Tables
    even_if_empty: bool  # an empty table logs the calls to tune

    def patched(self, source: Source) -> Made | None:
        host = self.operator.host
        if not isinstance(host, Host):
            raise ProblemError("it is launched without its host function; `export --format bin` gives the bytes")
        with self.tables.open() as reader:
            chosen = choose(reader, self.operator, self.tables.wanted)
        for reason in chosen.left_out[:_MOST_REASONS]:
            self.tables.warn(f"left out: {self.op} {reason}")
        if len(chosen.left_out) > _MOST_REASONS:
            self.tables.warn(f"left out: {len(chosen.left_out) - _MOST_REASONS:,} more of {self.op}")
        if not (chosen.entries or self.even_if_empty):
            return None
        platform = chosen.entries[0].case.platform if chosen.entries else find_platform(chip_names("c220")[0])
        definition = host.definition(platform)
        asks = any("GetDeterministic" in cpp.code_of(text) for text in host.folder.host.texts.values())
        edit = partial(wrapped, op_type=self.op, registered_as=definition.type)
        header = render(self.op, definition, chosen.entries, asks)
        patched = drafted_host(host.folder, self.drafts(source, edit, header))
        patched.definition(platform)  # so that an empty table is compiled too
        _prove(host, patched, chosen)
        proof = "its patched host was run, and launches each tuned tiling" if chosen.entries else None
        return Made(edit(source), header, tuple(entry.item for entry in chosen.entries), proof)


def _prove(host: Host, patched: Host, chosen: Chosen) -> None:
    for entry in chosen.entries:
        got, tuned = patched.tiling(entry.case.form.invocation), entry.tuned
        if got != replace(tuned, schedule_mode=entry.own.schedule_mode, needs_atomic=entry.own.needs_atomic):
            raise ProblemError(f"its patched host does not launch the tuned tiling of {entry.case.problem.describe()}")
    tuned_cores = {entry.case.platform.vector_cores for entry in chosen.entries}
    misses = [(case, Setting()) for case in chosen.kept]
    for case, *_ in chosen.entries[:_MISSES_TRIED]:
        if (cores := case.platform.vector_cores - 1) and cores not in tuned_cores:
            misses.append((case, Setting(cores)))
    for case, setting in misses:
        (before,), (after,) = (each.tilings(case.form.invocation, [setting]) for each in (host, patched))
        if before != after and not (isinstance(before, HostError) and isinstance(after, HostError)):
            raise ProblemError(f"its patched host changes a call that it has no entry for: {case.problem.describe()}")


def wrapped(source: Source, op_type: str, registered_as: str) -> str:
    """`source` has no wrapper for this operator."""
    text, spans = source.text, list(_registered_functions(source.code, registered_as))
    if not spans:
        registration = f"IMPL_OP_OPTILING({registered_as}).Tiling(...) nor SetTiling(...)"
        raise ProblemError(f"{source.name} spells out neither {registration}; a macro may hide it")
    for start, end in reversed(spans):
        text = f"{text[:start]}{WRAPPER}({op_type}, {text[start:end]}){text[end:]}"
    return with_include(Source(source.name, text), header_of(op_type), spans[0][0])


def _registered_functions(code: str, op_type: str) -> Iterator[tuple[int, int]]:
    """The span of each argument that may be the operator's tiling function. The wrapper tests the node's type."""
    calls = list(re.finditer(rf"\bIMPL_OP(?:_OPTILING)?\s*\(\s*{op_type}\s*\)[^;]*?\.\s*Tiling\s*\(\s*", code))
    if not calls:
        calls = list(re.finditer(r"(?:\.|->)\s*SetTiling\s*\(\s*", code))
        if own := re.search(rf"\b(?:class|struct)\s+{op_type}\b[^;{{]*\{{", code):
            end = cpp.closing(code, own.end() - 1)
            calls = [call for call in calls if own.end() <= call.start() < end] or calls
    for call in calls:
        yield call.end(), call.end() + len(code[call.end() : _argument_end(code, call.end())].rstrip())


def _argument_end(code: str, start: int) -> int:
    """`Tiling` may be given the size of the data after the function."""
    at, angles = start, 0
    while at < len(code) and code[at] != ")" and (code[at] != "," or angles):
        angles += (code[at] == "<") - (code[at] == ">" and code[at - 1] != "-")
        at = (cpp.closing(code, at) if code[at] in "([{" else at) + 1
    return at
