"""What the kernels demand of their tiling data, beyond the buffers and addresses that running them shows."""

import numpy as np

from ....tiling.ops.matmul.form import ALIGNED, FRACTAL, Product
from ....tiling.ops.matmul.launch import BANK_CONVERTERS, PLAIN, SHIFT, conversion_tile, problem_fields, split_of
from ....tiling.ops.matmul.record import RECIPES, SCHEDULED_CHUNK
from ....tiling.splits import Ints
from ...lang.device import TilingData
from ...lang.isa import Fault
from ...lang.kernel import Kernel

_MOST_TERMS = 2**50  # addresses of terms must stay exact as floats
_LEFT_UNWRITTEN = "part of y is never written"


def require_sound_fields(k: Kernel, t: TilingData, form: Product, cores: int) -> None:
    if form.terms > _MOST_TERMS:
        raise Fault(f"the product has {form.terms:.1e} terms, and tiletune simulates up to {_MOST_TERMS:.1e}")
    for name, value in (problem_fields(form, cores) | {"shareMode": 0, "isHf32": 0, "l2CacheFlag": 0}).items():
        if getattr(t, name) != value:
            raise Fault(f"wrong output: {name} is {getattr(t, name)}, and this problem needs {value}")
    if bool(k.key & PLAIN) == any(form.conversions(cores)):
        raise Fault(f"wrong output: key {k.key} and nd2nzA, nd2nzB disagree on whether an operand is converted")
    if np.any((t.usedCoreNum < 1) | (t.usedCoreNum > cores)):
        raise Fault(f"usedCoreNum must be from 1 to {cores}, the cube cores of {k.platform.name}")
    k.require(k.block_dim >= t.usedCoreNum, f"block_dim is below usedCoreNum: {_LEFT_UNWRITTEN}")
    k.require(k.block_dim <= t.usedCoreNum, "block_dim is above usedCoreNum, which the kernel does not expect")
    for name in ("singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK", "stepKa", "stepKb"):
        if np.any(getattr(t, name) < 1):
            raise Fault(f"{name} must be at least 1")
    for side, stored in (("A", form.x1), ("B", form.x2)):
        if getattr(t, f"nd2nz{side}"):
            tile = getattr(t, f"base{side}N"), getattr(t, f"base{side}D")
            converters = BANK_CONVERTERS, 2 * int(np.max(t.usedCoreNum)), 2 * cores
            known = any(tile == conversion_tile(stored, cores, count) for count in converters)
            k.require(known, f"base{side}N and base{side}D are not a conversion tile that the vendor's host gives")
    (_require_chunks if split_of(k.key) else _require_blocks)(k, t, form)


def _cuts_at(size: Ints, grain: int, length: int) -> Ints:
    return (size % grain == 0) | (size >= length)


def _require_blocks(k: Kernel, t: TilingData, form: Product) -> None:
    k.require((t.baseM | t.baseN | t.baseK) % FRACTAL == 0, f"baseM, baseN and baseK must be multiples of {FRACTAL}")
    k.require(
        (t.singleCoreM <= t.baseM) & (t.singleCoreN <= t.baseN),
        f"singleCoreM or singleCoreN is above the base block, of which the kernel computes one: {_LEFT_UNWRITTEN}",
    )
    k.require(
        _cuts_at(t.singleCoreM, FRACTAL, t.M) & _cuts_at(t.singleCoreN, FRACTAL, t.N),
        f"singleCoreM and singleCoreN must be multiples of {FRACTAL}, or the whole of M and N",
    )
    k.require(t.singleCoreK >= t.Ka, "singleCoreK is below K: every sum stops short")
    k.require(t.singleCoreK <= t.Ka, "singleCoreK is above K: the sums read past x1 and x2")
    k.require((t.stepM == 1) & (t.stepN == 1), "stepM or stepN is not 1, which has given a wrong y on a device")
    k.require(
        (t.stepKa % t.stepKb == 0) | (t.stepKb % t.stepKa == 0),
        "neither of stepKa and stepKb divides the other: the K loop runs off a slab in L1",
    )
    k.require(not k.key & SHIFT or t.stepKa == t.stepKb, "a shifted K loop needs stepKa equal to stepKb")
    for depth, step in ((t.depthA1, t.stepKa), (t.depthB1, t.stepKb)):
        k.require((depth == step) | (depth == 2 * step), "an L1 depth must be its step, or twice that")
    k.require({t.dbL0A, t.dbL0B, t.dbL0C} <= {1, 2}, "dbL0A, dbL0B and dbL0C must be 1 or 2")
    k.require(t.iterateOrder in (0, 1), "iterateOrder must be 0 or 1")
    k.require(t.calOrder <= 2, f"calOrder above 2 repeats one block: {_LEFT_UNWRITTEN}")
    if np.any((t.mTileCntL2 < 1) | (t.nTileCntL2 < 1)):
        raise Fault("an L2 tile count is 0: y is never written")


def require_filled_tiles(k: Kernel, count: Ints, blocks: Ints, grid: Ints) -> None:
    k.require((count - 1) * blocks < grid, "the last L2 tile is empty or worse: blocks fall outside y")


def _require_chunks(k: Kernel, t: TilingData, form: Product) -> None:
    if not any(recipe.fields().items() <= vars(t).items() for recipe in RECIPES):
        raise Fault("the chunk kernel's blocks, steps and buffers are none of the vendor's three recipes")
    k.require(t.calOrder == 0, "calOrder is not 0, which changes the chunk kernel's loops")
    k.require(t.Ka >= t.singleCoreK, "K is shorter than one chunk")
    k.require(not form.weight_nz, "the chunk kernel is not known to take a FRACTAL_NZ weight")
    k.require(
        _cuts_at(t.singleCoreM, FRACTAL, t.M) & _cuts_at(t.singleCoreN, ALIGNED, t.N),
        f"a cell must be a multiple of {FRACTAL} by a multiple of {ALIGNED}, or the whole of M or N",
    )
    if split_of(k.key) == SCHEDULED_CHUNK:
        convertible = k.key & PLAIN or max(form.x1.outer, form.x2.outer) <= 65535
        k.require(
            bool(not form.bias and t.N % ALIGNED == 0 and convertible),
            "the hand-scheduled chunk kernel takes no bias, no ragged N and no very tall converted operand",
        )
