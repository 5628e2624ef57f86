"""Count what an instruction asks of the hardware. No timing constant is read here; `prices` applies them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...tiling.operator import Tensor
from ...tiling.platform import BLOCK_BYTES
from ...tiling.splits import Ints, cdiv, maximum, minimum, product, table_entry, up, where
from ..lang.isa import Array, Copy, Instruction, KernelError, Operand, View, Work

LINE_BYTES = 128  # strided rows move in transactions of this size
FAR_BYTES = 256  # the charge for a jump in NDDMA's source stops growing here
CHARGED_STRIDE_BYTES = 4096  # and the vendor's charge for the stride between rows stops here
WARP = 32
SUB_BANKS, SUB_BANK_BYTES = 64, 8
ROUTINES = ("sigmoid", "gelu", "mish", "floor", "cos", "power")  # of the library; each is many instructions


class Traffic(NamedTuple):
    """Bytes that cross to or from one tensor."""

    tensor: Ints
    payload: Any
    lines: Any  # the payload as L2 serves it, with strided rows rounded up
    rows: Any = 0  # strided rows, at most one a line
    misaligned: Any = 0  # payload in strided rows that are off the line grid


class Usage(NamedTuple):
    work: Work
    read: Traffic | None = None
    written: Traffic | None = None


def usage(instruction: Instruction) -> Usage:
    if instruction.engine is None:
        return Usage(instruction.work)
    (effect,) = instruction.effects
    copy = effect if isinstance(effect, Copy) else Copy(effect.dst, effect.sources[0], effect.shape)
    size = (copy.dst if isinstance(copy.dst.space, Operand) else copy.src).space.element_bytes
    if instruction.engine == "nddma":
        return _nddma(copy, size, instruction.issues)
    used = {"burst": _burst, "expand": _expand, "simt": _simt}[instruction.engine](copy, size)
    if used.read and "short_load" in instruction.work:  # rows that are whole 512 B lines stream as one long row does
        used = used._replace(read=used.read._replace(rows=minimum(used.read.rows, instruction.work["short_load"])))
    return used._replace(work=instruction.work) if instruction.work else used


def _number(view: View) -> int:
    assert isinstance(view.space, Operand)
    return view.space.number


def _burst(copy: Copy, size: int) -> Usage:
    storing = isinstance(copy.dst.space, Operand)
    far = copy.dst if storing else copy.src
    if len(copy.shape) == 1 or far.strides is None:
        length = product(copy.shape) * size
        work = {"store_kib" if storing else "load_kib": length / 1024}
        return _one_way(storing, work, Traffic(_number(far), length, length))
    strides = 0
    for extent, stride in zip(copy.shape[:-1], far.strides):
        strides = strides | (extent > 1) * (stride * size)
    return burst(storing, _number(far), product(copy.shape[:-1]), copy.shape[-1] * size, strides)


def burst(storing: bool, tensor: Ints, rows: Ints, row_bytes: Ints, stride_bytes: Ints) -> Usage:
    """A transfer between UB and a tensor. Only the low bits of the stride matter, so several may be ORed together."""
    side, strided, payload = "store" if storing else "load", rows > 1, rows * row_bytes
    lines, short = where(strided, rows * up(row_bytes, LINE_BYTES), payload), strided & (row_bytes < LINE_BYTES)
    work = {f"{side}_kib": lines / 1024, f"{side}_row": rows - 1, "short_row": short * rows}
    work["ragged_row"] = (strided & (row_bytes % BLOCK_BYTES != 0)) * rows
    if storing:
        work["short_row_store"] = short * 1
    gaps = strided * minimum(rows, payload / LINE_BYTES)
    misaligned = strided & ((row_bytes | stride_bytes) & (LINE_BYTES - 1) != 0)
    return _one_way(storing, work, Traffic(tensor, payload, lines, gaps, misaligned * payload))


def _one_way(storing: bool, work: Work, traffic: Traffic) -> Usage:
    return Usage(work, written=traffic) if storing else Usage(work, read=traffic)


def repeats(kind: str, count: Ints, calls: Ints = 1) -> Work:
    """The work of `count` vector repeats in all, issued as `calls` instructions."""
    return {"vector_call": calls, kind: count} | ({"routine_call": calls} if kind in ROUTINES else {})


def _nddma(copy: Copy, size: int, issues: Ints) -> Usage:
    """The engine walks the box from its last axis and pays for each jump in GM.

    If that axis is strided in UB, it also pays for each run that it writes there, along the axis that is not.
    """
    if copy.src.strides is None or copy.dst.strides is None:
        raise KernelError("the nddma engine needs strides in both views")
    run, jump, broken, scattered, elements, distinct = 1, 0, False, False, 1, 1
    ub_run = 1
    for extent, source, target in zip(copy.shape[::-1], copy.src.strides[::-1], copy.dst.strides[::-1]):
        if isinstance(extent, int) and extent == 1:
            continue
        innermost, real = elements == 1, extent > 1
        scattered = scattered | (real & innermost & (target != 1))
        ub_run = where(real & (target == 1), extent, ub_run)
        breaks = real & (source != distinct) & ((source != 0) | (distinct > 1))  # repeating one element is no jump
        jump = where(broken, jump, breaks * source)
        broken = broken | breaks
        run = where(broken, run, run * extent)
        elements, distinct = elements * extent, distinct * where(source != 0, extent, 1)
    runs, payload, run_bytes = elements / maximum(run, 1), distinct * size, maximum(run, 1) * size
    work = {
        "nddma_start": issues,
        "nddma_kib": elements * (size / 1024),
        "nddma_run": (runs - 1) * minimum(1.0, maximum(jump * size, 32) / FAR_BYTES),
        "nddma_stride_kib": (runs - 1) * minimum(jump * size, CHARGED_STRIDE_BYTES) / 1024,
        "nddma_scatter": scattered * elements / ub_run,
    }
    lines = payload * maximum(1.0, minimum(up(run_bytes, LINE_BYTES), jump * size) / run_bytes)
    return Usage(work, read=Traffic(_number(copy.src), payload, lines, broken * minimum(runs, payload / LINE_BYTES)))


def _expand(copy: Copy, size: int) -> Usage:
    """A broadcast operand: only its distinct elements are loaded. The kernel charges for spreading them."""
    if not copy.span or copy.src.strides is None:
        raise KernelError("the expand engine needs a span, and strides in its source")
    wanted, distinct = copy.span[1], 1
    for extent, stride in zip(copy.shape[::-1], copy.src.strides[::-1]):
        distinct, wanted = distinct * where(stride != 0, minimum(wanted, extent), 1), cdiv(wanted, extent)
    return Usage({"load_kib": distinct * (size / 1024)}, read=Traffic(_number(copy.src), *[distinct * size] * 2))


def _simt(copy: Copy, size: int) -> Usage:
    """Threads load and store single elements, so a warp pays for every line that it touches."""
    count = copy.span[1] if copy.span else product(copy.shape)
    lines = _warp_lines(copy, copy.src, size) + _warp_lines(copy, copy.dst, size)
    work = {"simt_call": 1, "simt_element": count, "simt_line": count * (lines / WARP)}
    read, written = (Traffic(_number(view), count * size, count * size) for view in (copy.src, copy.dst))
    return Usage(work, read, written)


def _warp_lines(copy: Copy, view: View, size: int) -> Any:
    if view.strides is None:
        return max(1.0, WARP * size / LINE_BYTES)
    threads, far, near_bytes = float(WARP), 1.0, size
    for extent, stride in zip(copy.shape[::-1], view.strides[::-1]):
        covered = minimum(threads, maximum(extent, 1))
        apart = stride * size >= LINE_BYTES
        far, near_bytes = far * where(apart, covered, 1), near_bytes + where(apart, 0, (covered - 1) * stride * size)
        threads = threads / covered
    return far * maximum(1.0, near_bytes / LINE_BYTES)


@cache
def _worst_sub_bank() -> Array:
    """By stride in bytes (modulo one round of the sub-banks) and by lanes: the most lanes on one sub-bank."""
    strides = np.arange(SUB_BANKS * SUB_BANK_BYTES)
    hits, worst = np.zeros((len(strides), SUB_BANKS), np.int16), np.zeros((len(strides), 129), np.int16)
    for lane in range(128):
        hits[strides, strides * lane // SUB_BANK_BYTES % SUB_BANKS] += 1
        worst[:, lane + 1] = hits.max(axis=1)
    return worst


def indexed_access(count: Ints, stride_bytes: Ints, lanes: Ints, register_lanes: int) -> dict[str, Any]:
    """`count` gathers or scatters, in which `lanes` neighbouring lanes lie `stride_bytes` apart."""
    lanes = maximum(0, minimum(lanes, register_lanes))
    extra = table_entry(_worst_sub_bank(), stride_bytes % (SUB_BANKS * SUB_BANK_BYTES), lanes) - cdiv(lanes, SUB_BANKS)
    # Lanes within one word do not conflict.
    return {"gather": count, "gather_conflict": count * (extra * (stride_bytes >= SUB_BANK_BYTES) / register_lanes)}


def hbm_share(loaded_bytes: Any, tensor: Tensor, l2_bytes: float) -> Any:
    """The share of a tensor's loads that HBM serves: an input's first reading, and whatever L2 cannot hold."""
    tensor_bytes = max(1, tensor.size_bytes)
    missed = max(0.0, 1 - l2_bytes / tensor_bytes)
    if tensor.role != "input":
        return missed
    return missed + (1 - missed) * tensor_bytes / maximum(loaded_bytes, tensor_bytes)
