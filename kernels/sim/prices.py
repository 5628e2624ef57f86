"""Turn what instructions ask of the hardware into nanoseconds, by a platform's timing constants.

Programs of the kernel language, recorded kernels and the cost model's features are all priced here.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...tiling.operator import Tensor
from ...tiling.platform import Platform
from ...tiling.splits import Ints
from ..lang.isa import Array, Fault, Reuse
from . import engine
from .caches import Caches
from .cube import l2
from .mechanisms import Usage, hbm_share

_READ, _WRITTEN = range(2)
_PAYLOAD, _LINES = range(2)  # the first two of the four counts of a `Traffic`


def busy_ns(platform: Platform, work_cycles: Any, issues: Any) -> Any:
    """For how long an instruction holds its pipe. `issues` counts the DMA instructions of a transfer."""
    return np.maximum(work_cycles, issues * platform.timing["issue_cycles"]) * (1000 / platform.mhz)


def miss_ns(platform: Platform, missed_bytes: Any) -> Any:
    """What a cube core's load takes on top, for the bytes that L2 lacks."""
    return missed_bytes * (platform.timing["miss_kib"] / 1024 * 1000 / platform.mhz)


def l2_ns(platform: Platform, line_bytes: Any) -> Any:
    return line_bytes / platform.timing["l2_gbps"]


def hbm_ns(platform: Platform, writing: bool, payload: Any, rows: Any, misaligned: Any, transfers: Any) -> Any:
    """For how long these occupy HBM. See `Traffic`."""
    c = platform.timing
    gaps = rows * c["hbm_row_gap_bytes"] + transfers * c["hbm_transfer_gap_bytes"]
    gbps = platform.hbm_gbps * c["hbm_write_share" if writing else "hbm_read_share"]
    return (payload + misaligned * c["hbm_misaligned_extra"] + gaps) / gbps


class Demands:
    """What the distinct instructions of one phase ask of the hardware. Its arrays have a *row* for each.

    Describe the rows with `add`, and then call `finish`.
    """

    def __init__(self, runs: Array, work_names: Iterable[str]) -> None:
        self.runs, rows = runs, len(runs)  # how often each runs, on all cores together
        self.names = sorted(set(work_names))
        self.work, self.issues = np.zeros((rows, len(self.names))), np.zeros(rows)
        self.traffic, self._tensor_read = np.zeros((2, 4, rows)), np.full(rows, -1)
        self.reuses: list[tuple[slice | Array, Reuse]] = []
        self.latencies: list[tuple[slice | Array, str]] = []  # the constant that delays these rows' results

    def add(self, rows: slice | Array, used: Usage, issues: Ints = 1) -> None:
        for name, units in used.work.items():
            self.work[rows, self.names.index(name)] += units
        for side, traffic in enumerate((used.read, used.written)):
            for column, value in enumerate(traffic[1:] if traffic else ()):
                self.traffic[side, column, rows] = value
        if bool(used.read) != bool(used.written):
            self.issues[rows] = issues
        if used.read:
            self._tensor_read[rows] = used.read.tensor

    def finish(self, active: Array, tensors: Sequence[Tensor], l2_bytes: float) -> None:
        """Rows that are not `active` never run, and may hold anything."""
        self.work *= active[:, None]
        self.traffic *= active
        if not all(0 <= counts.min(initial=0) <= counts.max(initial=0) < 1e15 for counts in (self.work, self.traffic)):
            raise Fault("an instruction has a negative or absurd length")
        # Each tensor's HBM traffic is spread evenly over its loads.
        loaded = np.bincount(self._tensor_read + 1, self.runs * self.traffic[_READ, _PAYLOAD], len(tensors) + 1)
        shares = [hbm_share(total, tensor, l2_bytes) for total, tensor in zip(loaded[1:].tolist(), tensors)]
        self._hbm_share = np.array([*shares, 0.0])[self._tensor_read]

    @property
    def written_bytes(self) -> Array:
        return self.traffic[_WRITTEN, _PAYLOAD, :]

    def prices(self, platform: Platform, caches: Caches) -> Array:
        """The engine's price table."""
        c, (read, written) = platform.timing, self.traffic
        prices = np.empty((len(self.issues), 7))
        busy = busy_ns(platform, self.work @ [c[name] for name in self.names], self.issues)
        served = np.stack([self._hbm_share, np.ones(len(busy))])  # by HBM, were L2 empty at the launch
        from_hbm = served * (1 - caches.kept(platform))
        for rows, reuse in self.reuses:
            missed = l2.missed(reuse, platform, caches)
            served[:, rows] = from_hbm[:, rows] = missed / reuse.sharers
            busy[rows] += miss_ns(platform, missed * read[_PAYLOAD, rows])
        prices[:, engine.BUSY] = busy
        moving = self.traffic[:, _PAYLOAD] > 0
        prices[:, engine.LATENCY] = (
            moving[_READ] * caches.load_latency_ns(platform) + moving[_WRITTEN] * c["store_latency_ns"]
        )
        for rows, name in self.latencies:
            prices[rows, engine.LATENCY] = c[name] * (1000 / platform.mhz)
        for side, column in ((_READ, engine.HBM_READ), (_WRITTEN, engine.HBM_WRITE)):
            payload, _, strided, misaligned = self.traffic[side]
            prices[:, column] = from_hbm[side] * hbm_ns(
                platform, side == _WRITTEN, payload, strided, misaligned, moving[side]
            )
        prices[:, engine.L2] = l2_ns(platform, read[_LINES] + written[_LINES])
        prices[:, engine.NEW_READ_BYTES] = read[_PAYLOAD] * served[_READ]
        prices[:, engine.WRITE_BYTES] = written[_PAYLOAD] * served[_WRITTEN]
        return prices
