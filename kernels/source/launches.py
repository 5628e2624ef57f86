"""Ask a compiled kernel for one launch. model/runtime/server.cpp is the other end."""

import json
import os
import struct
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from ...tiling.source.child import Child, ChildFailed
from ...tiling.source.values import HostTiling, Invocation
from .findings import Finding, Severity
from .tensors import Region, Role, Tensors
from .trace import Trace

_MOST_BLOCKS = 65535
_PATIENCE = 20  # times the limit on CPU time, for a busy machine
_SPARE_BYTES = 4 * 2**30  # of memory, beyond the tensors
_MOST_WORKSPACE_BYTES = 64 * 2**30  # as much as a chip has


class Mode(IntEnum):
    TRACE = 0
    BLIND = 1
    DATA = 2
    HASH = 3


class Options(NamedTuple):
    """`Request` in model/runtime/launch.h says what each means."""

    mode: Mode
    most_calls: int
    seed: int = 0
    only_from: int = 0
    is_reversed: bool = False
    garbage: int = 0
    stops_at_error: bool = False


class Launcher:
    """Keeps a process for each program, which forks for each launch."""

    def __init__(self, tensors: Tensors, invocation: Invocation) -> None:
        self._tensors, self._platform, self._pointers = tensors, invocation.platform, invocation.pointers
        self._seconds = 20 + tensors.size_bytes // 2_000_000  # of CPU time, after which the runtime ends a launch
        self._children: dict[tuple[Path, int], Child] = {}

    def launch(self, program: Path, tiling: HostTiling, options: Options) -> Trace:
        if not 0 < tiling.block_dim <= _MOST_BLOCKS:
            return _failed(program, "launch", f"block_dim is {tiling.block_dim}, and must be 1 to {_MOST_BLOCKS}")
        if not 0 <= tiling.workspace_bytes <= _MOST_WORKSPACE_BYTES:
            return _failed(program, "launch", f"a workspace of {tiling.workspace_bytes:,} B fits no chip")
        regions = [
            *self._tensors.table(with_data=options.mode >= Mode.DATA),
            Region("the workspace", Role.WORKSPACE, size=tiling.workspace_bytes),
            Region("the tiling data", Role.CONSTANT, size=len(tiling.data), content=tiling.data),
            Region("the kernel's tables", Role.CONSTANT),
        ]
        try:
            reply = self._child(program).ask(self._request(tiling, options, regions), _PATIENCE * self._seconds)
        except ChildFailed as error:
            return _failed(program, "crash", f"the kernel's process ended: {error}")
        return _read(reply, program, tiling.block_dim, regions)

    def close(self) -> None:
        for child in self._children.values():
            child.close()

    def _child(self, program: Path) -> Child:
        key = program, os.getpid()
        if key not in self._children or not self._children[key].is_alive:
            self._children[key] = Child(program, _SPARE_BYTES + 4 * self._tensors.size_bytes)
        return self._children[key]

    def _request(self, tiling: HostTiling, options: Options, regions: Sequence[Region]) -> bytes:
        workspace = len(self._tensors.regions)
        arguments = [*self._tensors.arguments, workspace, workspace + 1]
        if self._pointers is not None:
            arguments = [arguments[place] for place in self._pointers]
        parts = [
            _text(self._tensors.path.encode()),
            _numbers(options.mode, tiling.key, tiling.block_dim, self._platform.vector_cores, self._platform.ub_bytes),
            _numbers(self._seconds, *options[1:]),
            _text(tiling.data),
            _numbers(len(arguments), *(0 if number is None else number + 1 for number in arguments), len(regions)),
        ]
        for region in regions:
            parts += (
                _text(region.name.encode()),
                _numbers(region.role, region.offset, region.size, region.element_bytes),
            )
            parts += _text(region.content), _numbers(len(region.points_to), *region.points_to)
        return b"".join(parts)


def _numbers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def _text(data: bytes) -> bytes:
    return _numbers(len(data)) + data


def _failed(program: Path, kind: str, message: str) -> Trace:
    return Trace((Finding(Severity.ERROR, kind, message, program),))


def _read(reply: bytes, program: Path, blocks: int, regions: Sequence[Region]) -> Trace:
    head_bytes, instruction_bytes, _ = struct.unpack_from("<3Q", reply)
    body = memoryview(reply)[24 + head_bytes :]
    head = json.loads(reply[24 : 24 + head_bytes].decode(errors="replace"))
    return Trace(
        reported=tuple(
            Finding(Severity(severity), kind, text, program, tuple(stack), tuple(other), site)
            for severity, kind, text, stack, other, site in head["findings"]
        ),
        is_complete=head["complete"],
        calls=head["calls"],
        queue_count=head["queues"],
        scalar_reads=head["scalar_reads"],
        course=head["course"],
        blocks=blocks,
        regions=tuple(regions),
        work_names=tuple(head["work"]),
        instructions=body[:instruction_bytes],
        steps=body[instruction_bytes:],
    )
