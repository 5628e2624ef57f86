"""The flags that give a command its problems."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import rich_click as click

from ...tiling.case import Case
from ...tiling.errors import InputError
from ..results import Failure
from ..workload import Entry, Summary, from_flags, read
from ..workload.bank.installed import InstalledBank
from ..workload.cells import attrs_by_type
from ..workload.items import attempt
from .flags import gathered, kernel_flag, together
from .output import say, wrapped

T = TypeVar("T")


@dataclass(frozen=True)
class Given:
    """The problems of one call. `entries` is None if it named none."""

    entries: list[Entry] | None
    summaries: Sequence[Summary] = ()
    bank: Sequence[str] = ()

    def required(self) -> list[Entry]:
        if self.entries is None:
            raise InputError("no problem is given: name a file, or pass --op, --shape, --dtype and --platform")
        return self.entries

    def items(self) -> list[Case | Failure]:
        return list(self.each(lambda case, _: case))

    def each(self, serve: Callable[[Case, Entry], T]) -> Iterator[T | Failure]:
        """One outcome for each problem, in order. One that cannot be served does not stop the rest."""
        bank = InstalledBank(self.bank)
        for entry in self.required():
            yield attempt(entry, lambda case, entry: serve(bank.applied_to(case), entry))


def _gather(
    expand: bool,
    files: Sequence[str],
    op: str | None,
    shape: Sequence[str],
    dtype: str | None,
    attr: Sequence[str],
    platform: Sequence[str],
    context: str | None,
    bank: Sequence[str],
) -> Given:
    if files and (op or shape or dtype):
        raise InputError("give problems in files, or by --op, --shape and --dtype, but not both")
    if files:
        workload = read(files, platform, context, expand, attrs_by_type(attr))
        for summary in workload.summaries:
            for line in summary.lines():
                indent = " " * (len(line) - len(line.lstrip()))
                say(wrapped(line.lstrip(), indent, "    ") if sys.stderr.isatty() else line)
        return Given(workload.entries, workload.summaries, bank)
    if not (op or shape or dtype or attr):
        return Given(None, bank=bank)
    entries = from_flags(op, shape, dtype, attr, platform, context, expand)
    if entries[0].error:
        raise InputError(entries[0].error)
    return Given(entries, bank=bank)


_one, _many = partial(click.option, panel="Problems"), partial(click.option, panel="Problems", multiple=True)
_FLAGS = {
    "files": click.argument(
        "files", nargs=-1, panel="Problems", help="Workloads, profiles, test lists or folders; - is standard input."
    ),
    "op": _one("--op", help="An operator's name, the folder of its source, or a kernel's TOML file."),
    "shape": _many(
        "--shape", help="One for each input: 4096,768; '' for a scalar; null if absent; n=1..4096*2 sweeps."
    ),
    "dtype": _one("--dtype", help="Such as float16."),
    "attr": _many("--attr", help="NAME=VALUE, such as perm=1,0; with a profile, TYPE.NAME=VALUE. Repeatable."),
    "platform": _many("--platform", help="A chip, or its .ini or .toml file, for problems that name none. Repeatable."),
    "context": _one(
        "--context", help="isolated, 'in model' or 'back to back'. Default: in model for profiles, else isolated."
    ),
    "bank": _many(
        "--bank",
        help="A knowledge bank's file or folder, whose records override this machine's as the baseline. Repeatable.",
    ),
}
takes_problems = together(gathered("given", partial(_gather, True), **_FLAGS), kernel_flag)
takes_families = together(gathered("given", partial(_gather, False), **_FLAGS), kernel_flag)  # rows keep their sweeps
