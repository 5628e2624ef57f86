"""Calls of a host program and its replies, in the forms that api/request.h and api/reply.h describe."""

import json
import signal
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..errors import ProblemError
from ..platform import Platform, architecture
from .child import ending
from .definition import DTYPE_NUMBERS, Attribute, Definition, Parameter
from .values import HostError, Invocation, Operand, Setting

_CODES = {"bool": "?", "float": "f", "int": "q"}
_ELEMENT_CODES = {
    **{"bool": "?", "float16": "e", "float32": "f", "float64": "d"},
    **{"int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
}
_SHOWN_ERRORS = 3


def _integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def _blob(data: bytes | str) -> bytes:
    data = data.encode() if isinstance(data, str) else data
    return _integers(len(data)) + data + bytes(8 - len(data) % 8)


def _counted(parts: Iterable[bytes]) -> bytes:
    parts = list(parts)
    return _integers(len(parts)) + b"".join(parts)


def request(call: bytes, settings: Sequence[bytes], cpu_seconds: float) -> bytes:
    return _integers(round(cpu_seconds * 1000)) + _blob(call) + _counted(map(_blob, settings))


def describing(op_type: str) -> bytes:
    return _blob("describe") + _blob(op_type)


def calling(task: str, definition: Definition, invocation: Invocation) -> bytes:
    """`task` is "shapes", "types" or "tiling"."""
    inputs = (_operands(each, given) for each, given in zip(definition.inputs, invocation.inputs))
    outputs = (_operands(each, given) for each, given in zip(definition.outputs, invocation.outputs))
    attrs = (_attribute(each, invocation.attrs[each.name]) for each in definition.attrs)
    return _blob(task) + _blob(definition.type) + _counted(inputs) + _counted(outputs) + _counted(attrs)


def _operands(parameter: Parameter, operands: Sequence[Operand]) -> bytes:
    return _counted(
        _blob(each.name)
        + _integers(DTYPE_NUMBERS[each.dtype], each.format, len(each.shape), *each.shape, parameter.host_reads_values)
        + (_integers(0) if each.values is None else _integers(1) + _blob(packed_values(each, each.values)))
        for each in operands
    )


def packed_values(operand: Operand, values: Sequence[float]) -> bytes:
    try:
        return struct.pack(f"<{len(values)}{_ELEMENT_CODES[operand.dtype]}", *values)
    except (KeyError, struct.error, OverflowError):
        raise ProblemError(f"the values of {operand.name} cannot be given to its host as {operand.dtype}") from None


def _attribute(attribute: Attribute, value: Any) -> bytes:
    if attribute.type == "str":
        return _integers(0) + _blob(value)
    depth, code = attribute.type.count("list of"), _CODES[attribute.type.split()[-1]]

    def packed(numbers: list[Any]) -> bytes:
        return _integers(len(numbers)) + _blob(struct.pack(f"<{len(numbers)}{code}", *numbers))

    if depth == 0:
        return _integers(0) + _blob(struct.pack(f"<{code}", value))
    return _integers(depth) + (packed(value) if depth == 1 else _counted(map(packed, value)))


def family_of(platform: Platform) -> str:
    return "Ascend910_93" if "910_93" in (platform.soc or "") else "Ascend910B"


def setting_of(platform: Platform, setting: Setting, constants: Iterable[tuple[int, int]] = ()) -> bytes:
    """`constants` are numbers and values. A pretended chip keeps one cube core for two vector cores."""
    arch = architecture(platform.arch)
    cores = platform.vector_cores if setting.cores is None else setting.cores
    ub_bytes = platform.ub_bytes if setting.ub_bytes is None else setting.ub_bytes
    memories = *(arch.memories[name] for name in ("L0A", "L0B", "L0C", "L1")), int(platform.l2_bytes), ub_bytes
    sizes = _integers(cores, max(1, cores // 2), arch.ub_reserved_bytes, *memories)
    return (
        _blob(platform.soc or platform.name)
        + _blob(family_of(platform))
        + sizes
        + _counted(_integers(*pair) for pair in constants)
    )


class Reply(defaultdict[str, list[list[Any]]]):
    """The lines of one call's reply, by their first word."""

    def failure(self, op_type: str, step: str, base: Path) -> HostError | None:
        """`step` is the host's function that was called, and `base` the operator's folder."""
        ((status, printed),) = self["end"]
        if self["stop"]:
            what = f"cannot go on: {self['stop'][0][0]}"
        elif self["refused"]:
            what = "refuses this problem"
        elif status in (-signal.SIGPROF, -signal.SIGALRM, -signal.SIGXFSZ):
            what = "does not finish"
        elif not self["done"]:
            what = f"crashes: {ending(status)}"
        else:
            return None
        return HostError(f"the {step} of {op_type} {what}{self.said(base) or _after_colon(printed)}")

    def said(self, base: Path) -> str:
        """The first errors that the host logged, each with its place."""
        errors = (
            f"{text.strip().rstrip('.')} ({(base / file).resolve()}:{line})" if file else text
            for file, line, text in self["error"][:_SHOWN_ERRORS]
        )
        return _after_colon("; ".join(errors))


def _after_colon(text: str) -> str:
    return f": {' '.join(text.split())}" if text.strip() else ""


def replies(data: bytes) -> list[Reply]:
    found = [Reply(list)]
    for line in data.decode(errors="replace").split("\n")[:-1]:
        try:
            word, *values = json.loads(line)
        except ValueError:  # a host that writes where it should not can damage its reply
            continue
        found[-1][word].append(values)
        if word == "end":
            found.append(Reply(list))
    return found[:-1]
