"""The flags that several commands share, above all those that give them their problems."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import typer

from ...tiling import registry
from ...tiling.case import Case
from ...tiling.errors import InputError
from ..options import SAME_BITS_HELP
from ..results import Failure
from ..workload import Entry, Summary, from_flags, read
from ..workload.bank.installed import InstalledBank
from ..workload.cells import attrs_by_type
from ..workload.items import attempt
from .output import say, wrapped

T = TypeVar("T")
Command = Callable[..., None]


def _flag(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Problems", show_default=False, **more)


def _declare(files: list[str] | None) -> list[str] | None:
    for file in files or ():
        registry.declare_any(file)
    return files


Db = Annotated[
    str | None, typer.Option(help="The store: a path or a database URL. Default: TILETUNE_DB, else a per-user file.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, and nothing else.")]
SameKey = Annotated[bool, typer.Option("--same-key", help="Only tilings with the key that the vendor would choose.")]
SameBits = Annotated[bool, typer.Option("--same-bits/--no-same-bits", help=SAME_BITS_HELP)]
MaxCores = Annotated[int | None, typer.Option(help="Only tilings that launch at most this many blocks.")]
_KERNELS_HELP = "A folder of operators' source, or a TOML file that declares a kernel. Repeatable."
Kernels = Annotated[list[str] | None, _flag(_KERNELS_HELP, callback=_declare)]  # declared before the command runs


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
    files: Annotated[
        list[str] | None, typer.Argument(help="Workloads, profiles, test lists or folders; - is standard input.")
    ] = None,
    op: Annotated[str | None, _flag("An operator's name, the folder of its source, or a kernel's TOML file.")] = None,
    shape: Annotated[
        list[str] | None, _flag("One for each input: 4096,768; '' for a scalar; null if absent; n=1..4096*2 sweeps.")
    ] = None,
    dtype: Annotated[str | None, _flag("Such as float16.")] = None,
    attr: Annotated[
        list[str] | None, _flag("NAME=VALUE, such as perm=1,0; with a profile, TYPE.NAME=VALUE. Repeatable.")
    ] = None,
    platform: Annotated[
        list[str] | None, _flag("A chip, or its .ini or .toml file, for problems that name none. Repeatable.")
    ] = None,
    run_context: Annotated[
        str | None,
        _flag("isolated, 'in model' or 'back to back'. Default: in model for profiles, else isolated.", "--context"),
    ] = None,
    kernel: Kernels = None,
    bank: Annotated[
        list[str] | None,
        _flag("A knowledge bank's file or folder, whose records override this machine's as the baseline. Repeatable."),
    ] = None,
) -> Given:
    if files and (op or shape or dtype):
        raise InputError("give problems in files, or by --op, --shape and --dtype, but not both")
    if files:
        workload = read(files, platform, run_context, expand, attrs_by_type(attr or ()))
        for summary in workload.summaries:
            for line in summary.lines():
                indent = " " * (len(line) - len(line.lstrip()))
                say(wrapped(line.lstrip(), indent, "    ") if sys.stderr.isatty() else line)
        return Given(workload.entries, workload.summaries, bank or ())
    if not (op or shape or dtype or attr):
        return Given(None, bank=bank or ())
    entries = from_flags(op, shape or [], dtype, attr or [], platform, run_context, expand)
    if entries[0].error:
        raise InputError(entries[0].error)
    return Given(entries, bank=bank or ())


def with_flags(name: str, gather: Callable[..., object], command: Command) -> Command:
    """Give a command the parameters of `gather` as flags. It receives what `gather` returns as its parameter `name`."""
    shared, own = inspect.signature(gather).parameters, inspect.signature(command).parameters

    @functools.wraps(command)
    def gathering(**flags: Any) -> None:
        command(**{name: gather(**{flag: flags.pop(flag) for flag in shared})}, **flags)

    parameters = [*shared.values(), *(parameter for parameter in own.values() if parameter.name != name)]
    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    gathering.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


takes_problems = functools.partial(with_flags, "given", functools.partial(_gather, True))
takes_families = functools.partial(with_flags, "given", functools.partial(_gather, False))  # rows keep their sweeps
