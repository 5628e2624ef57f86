"""SimThreadExponential's kernel: each core emulates some blocks of GPU threads, six at a time, and nothing overlaps."""

import numpy as np

from ...tiling.ops.sim_thread_exponential import HANDLE, LANES, THREADS, ExponentialForm
from ...tiling.splits import Ints, cdiv, maximum, where
from ..lang.device import Device, TilingData
from ..lang.isa import INDEX, Apply, Array, Work
from ..lang.kernel import Kernel
from ..lang.values import to_bits
from . import philox
from .work import total

UB_BYTES, OUTPUT_BYTES = 178176, 24576

# Instructions, and their length in units of one 32-bit value a thread.
_PHILOX = {"vector_call": 1380, "scalar": 500, "cast": 200, "compare": 160, "integer": 343, "copy": 100}
_SET_UP = {"vector_call": 83, "scalar": 25, "cast": 16, "compare": 14, "integer": 12, "copy": 16}
_TRANSFORM = {"vector_call": 50, "scalar": 32, "cast": 27, "compare": 30, "integer": 22, "copy": 39, "div": 4, "exp": 8}


def _work(blocks: Ints, *parts: Work) -> Work:
    repeats = blocks * (THREADS * 4 // 256)
    totals = sorted(total(*parts).items())
    return {name: count if name == "vector_call" else count * repeats for name, count in totals}


class SimThreadExponential(Device[ExponentialForm]):
    ulps = 1  # NumPy's logarithm may round differently at the end of an array

    def run(self, k: Kernel, t: TilingData) -> None:
        k.require(k.key == self.form.key, f"wrong output: key {k.key} writes another dtype than {self.problem.dtype}")
        k.require(t.handleNumTail <= HANDLE, f"wrong output: the buffers hold a handle of {HANDLE} blocks")
        k.require((t.start, t.end) == (0, 1), "wrong output: start and end must be 0 and 1")
        k.require(t.roundedSizeBlock * THREADS < 2**32, "wrong output: element offsets wrap at 32 bits")
        first = k.cores(k.block_dim) * t.batchNumPerCore
        handles = t.handleNumLoop + (t.handleNumTail > 0)
        passes = maximum(1, cdiv(t.roundedSizeBlock - first, t.stepBlock))  # of the first handle; others may skip one

        def draw(threads: Array, numbers: Array) -> Array:
            counter = np.uint64(t.offset_t_high << 32 | t.offset_t_low)
            drawn = philox.words(t.key0, t.key1, counter, threads, numbers + philox.skipped_words(t.state))
            return to_bits(philox.exponential(drawn, getattr(t, "lambda")), self.problem.dtype)

        out = k.queue("output", OUTPUT_BYTES)
        k.reserve(UB_BYTES - OUTPUT_BYTES)
        narrowing = {"vector_call": 1, "cast": LANES} if k.element_bytes == 2 else {}
        for handle in k.loop(handles):
            block = first + HANDLE * where(handle.last, handles - 1, handle.index)
            blocks = where(handle.last & (t.handleNumTail > 0), t.handleNumTail, HANDLE)
            k.vector(_work(blocks, _PHILOX, _SET_UP), barrier=True)
            for step in k.loop(passes):
                turn, width = where(step.last, passes - 1, step.index), blocks * THREADS
                running = block + turn * t.stepBlock < t.roundedSizeBlock
                sources = INDEX.at(block * THREADS, [0, 1]), INDEX.at(turn * LANES, [1, 0])
                values = Apply(draw, out.at(), sources, [LANES, width])
                k.vector(_work(blocks, _PHILOX, _TRANSFORM, narrowing), values, when=running, barrier=True)
                for lane in range(LANES):  # a store that starts inside the tensor, or at its very end, is never clipped
                    start = (block + turn * t.stepBlock + lane * t.batchNumTotal) * THREADS
                    stored = running & (start <= t.numel)
                    k.copy(k.output.at(start), out.at(lane * width), [width], when=stored, barrier=True, overruns=True)

    def reference(self, inputs: list[Array]) -> Array:
        attrs = self.problem.attrs
        seed, offset = int(attrs.get("seed", 0)), int(attrs.get("offset", 0))
        with np.errstate(over="ignore"):  # a tiny rate
            values = philox.stream(self.form.output_elements, attrs.get("lambd", 1.0), seed, offset)
            return to_bits(values, self.problem.dtype)

    def least_work(self) -> Work:
        grid, blocks = self.form.grid, cdiv(self.form.output_elements, THREADS)
        passes = blocks // (LANES * grid) * grid + min(grid, blocks % (LANES * grid))  # counted block by block
        work = {name: 0.0 for part in (_PHILOX, _TRANSFORM) for name in part}
        for count, parts in ((grid, (_PHILOX, _SET_UP)), (passes, (_PHILOX, _TRANSFORM))):
            for name, units in _work(HANDLE, *parts).items():
                work[name] += units * count / HANDLE
        return work
