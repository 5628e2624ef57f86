"""What the exports must know about particular operators. Each `*.h` here goes into every exported header."""

from typing import Any

from ....tiling.operator import Operator
from ..host import Host
from .pow import PowHost
from .transpose import TransposeHost

HOSTS: dict[str, Host] = {"Pow": PowHost(), "Transpose": TransposeHost()}


def host_of(operator: Operator[Any]) -> Host:
    return HOSTS.get(operator.name, Host()) if operator.vendor else Host()
