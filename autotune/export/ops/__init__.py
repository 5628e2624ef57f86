"""What the exports must know about particular operators. Each `*.h` here goes into every exported header."""

from pathlib import Path
from typing import Any

from ....tiling.operator import Operator
from ..host import Host
from .pow import PowHost
from .transpose import TransposeHost

HOSTS: dict[str, Host] = {"Pow": PowHost(), "Transpose": TransposeHost()}


def host_of(operator: Operator[Any]) -> Host:
    return HOSTS.get(operator.name, Host()) if operator.vendor else Host()


def lookup_functions() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.h")))
