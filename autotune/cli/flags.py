"""Groups of flags that several commands share, for which typer has nothing."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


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
