"""Give a function the options of `tune` as keyword arguments that `help()` and `inspect.signature` show."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, TypeVar

from ..options import JobOptions

Function = TypeVar("Function", bound=Callable[..., Any])


def option_fields(*names: str) -> list[Field[Any]]:
    """The named options, or else all of them."""
    every = {option.name: option for option in fields(JobOptions) if option.metadata}
    return [every[name] for name in names or every]


def takes_options(*names: str) -> Callable[[Function], Function]:
    """Spell out a function's `**options`: the named ones, or else all. It reads them with `JobOptions.of`."""

    def spell_out(function: Function) -> Function:
        signature, options = inspect.signature(function), option_fields(*names)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                option.name, inspect.Parameter.KEYWORD_ONLY, default=option.metadata["default"], annotation=option.type
            )
            for option in options
        ]
        function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        lines = (f"    {option.name}: {option.metadata['help']}" for option in options)
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return function

    return spell_out
