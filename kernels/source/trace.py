"""What one launch did: its instructions, for the simulator, and its findings."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...tiling.case import Case
from ...tiling.operator import Tensor
from ..lang.isa import Fault
from ..sim.recorded import Events, Instructions, Recording, schedule_recording
from ..sim.timing import Schedule
from .findings import Finding, Severity, distinct
from .tensors import Region, Role

# As model/runtime/recording.cpp writes them.
_INSTRUCTION = np.dtype(
    [
        ("stride_bytes", "<i8"),
        ("row_bytes", "<u4"),
        ("units", "<u4"),
        ("tensor", "<i4"),
        ("pipe", "<u2"),
        ("work", "<u2"),
    ]
)
_STEP = np.dtype([("block", "<i4"), ("phase", "<i4"), ("instruction", "<i4"), ("awaits", "<i4", 4)])
_VECTOR, _SCALAR = 1, 3


@dataclass(frozen=True, eq=False)
class Trace:
    reported: tuple[Finding, ...]  # by the runtime: once for each call stack, and with the suspects
    is_complete: bool = False  # False if an error ended the launch
    calls: int = 0
    queue_count: int = 0  # the most that a block set up
    scalar_reads: int = 0
    course: int = 0  # a hash of the instructions and the addresses in global memory, but not of the waits
    blocks: int = 0
    regions: tuple[Region, ...] = field(default=(), repr=False)
    work_names: tuple[str, ...] = field(default=(), repr=False)
    instructions: bytes | memoryview = field(default=b"", repr=False)
    steps: bytes | memoryview = field(default=b"", repr=False)

    @cached_property
    def findings(self) -> list[Finding]:
        return distinct(finding for finding in self.reported if finding.severity != Severity.SUSPECT)

    @property
    def errors(self) -> list[Finding]:
        return distinct(finding for finding in self.reported if finding.is_error)

    @cached_property
    def digest(self) -> bytes:
        """Launches with equal digests take the same simulated time."""
        digest = hashlib.blake2b(f"{self.blocks} {self.queue_count} {len(self.instructions)}".encode(), digest_size=16)
        digest.update(self.instructions)
        digest.update(self.steps)
        return digest.digest()

    def schedule(self, case: Case) -> Schedule:
        if not self.is_complete:
            raise Fault(str(self.errors[-1]))
        return schedule_recording(case, self.recording())

    def recording(self) -> Recording:
        table, steps = np.frombuffer(self.instructions, _INSTRUCTION), np.frombuffer(self.steps, _STEP)
        units = table["units"].astype(np.int64)

        def work_of(pipe: int) -> dict[str, np.ndarray]:
            kinds = np.unique(table["work"][table["pipe"] == pipe])
            return {self.work_names[kind]: units * (table["work"] == kind) for kind in kinds}

        rows = units * (table["tensor"] >= 0)
        instructions = Instructions(
            table["pipe"],
            work_of(_VECTOR),
            work_of(_SCALAR),
            table["tensor"],
            rows,
            table["row_bytes"],
            table["stride_bytes"],
        )
        phases = np.split(steps, np.flatnonzero(np.diff(steps["phase"])) + 1)
        events = [Events(phase["block"], phase["instruction"], phase["awaits"]) for phase in phases]
        return Recording(self.blocks, instructions, events, list(map(_tensor, self.regions)), self.queue_count)


def _tensor(region: Region) -> Tensor:
    if region.role in (Role.OUTPUT, Role.WORKSPACE):
        return Tensor(region.name, region.size, "uint8", "output" if region.role == Role.OUTPUT else "workspace")
    return Tensor(region.name, region.size, "uint8")
