"""MatrixDiag on the 950: each row of `x` becomes the diagonal of a square matrix.

Follows hicann/ops-math@c4193324, conversion/matrix_diag.
"""

import math
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ..broadcast import random_shape
from ..dtypes import ELEMENT_BYTES
from ..errors import ProblemError
from ..host import HostFunction, HostSource
from ..operator import Form, Launch, Operator, Template, Tensor, Tiling
from ..platform import BLOCK_BYTES, REGISTER_BYTES, Platform
from ..problem import Problem
from ..space import Knob, Knobs, Layout, cores, factor
from ..splits import Ints, cdiv, cut, minimum, up, where
from ..struct import Struct

LOW, HIGH, SIMT, COPY, LARGE = 100, 101, 102, 103, 104
INDEX_RANGE = 65536  # one- and two-byte elements are scattered with 16-bit indices
SIMT_ROWS = 1024  # the vendor takes SIMT up to this many rows of the output for each core
SIMT_UB_BYTES = 221184  # leaves 32 KiB to the SIMT cache, as the vendor's guidance asks

_SHARES = "blockFactor blockTailFactor blockMainCount"
_STREAM_SHARES = "ubSize realCoreNum mainBlockCount mainBlockFactor tailBlockFactor"
SCATTER = Struct(f"int64 realCoreNum batchSize nSize batchUbFactor batchUbTailFactor batchUbCount {_SHARES}")
SQUARES = Struct(f"int64 realCoreNum batchSize nSize nUbFactor nUbTailFactor nUbCount {_SHARES}")
_SOURCE = HostSource(
    "conversion/matrix_diag",
    "op_host/**/matrix_diag_tiling_arch35.cpp",
    "Tiling4MatrixDiag",
    {
        "MatrixDiagScatterTilingData": "scatter_low",
        "MatrixDiagScatterLargeTilingData": "squares",
        "MatrixDiagSimtTilingData": "simt",
        "MatrixDiagPureCopyTilingData": "copy",
    },
)


def scatter_lanes(element_bytes: int) -> int:
    return REGISTER_BYTES // max(2, element_bytes)


def _balanced(key: int, units: Ints, knobs: Knobs, **fields: Ints) -> Launch:
    """Main cores take one unit more than the others."""
    used = minimum(knobs["cores"], units)
    even = units % used == 0
    other = where(even, 0, units // used) if key in (HIGH, LARGE) else units // used
    shares = cdiv(units, used), other, where(even, used, units % used)
    names = ("mainBlockFactor", "tailBlockFactor", "mainBlockCount") if key in (SIMT, COPY) else _SHARES.split()
    return Launch(key, knobs.get("blocks", used), {"realCoreNum": used, **fields, **dict(zip(names, shares))})


def _tile_scatter(key: int, form: Form, platform: Platform, knobs: Knobs) -> Launch:
    batch, n = form.sizes
    tiles = cut(batch, knobs["matrices"])
    return _balanced(
        key,
        tiles.pieces,
        knobs,
        batchSize=0 if key == HIGH else batch,
        nSize=n,
        batchUbFactor=tiles.size,
        batchUbTailFactor=tiles.last,
        batchUbCount=tiles.pieces,
    )


def _tile_stream(key: int, form: Form, platform: Platform, knobs: Knobs) -> Launch:
    batch, n = form.sizes
    return _balanced(key, batch * n, knobs, size=batch, batchSize=batch, nSize=n, ubSize=knobs["ub_bytes"])


def _tile_squares(form: Form, platform: Platform, knobs: Knobs) -> Launch:
    (batch, n), side = form.sizes, knobs["side"]
    count = cdiv(n, side)
    fields = {"batchSize": batch, "nSize": n, "nUbFactor": side, "nUbTailFactor": n % side, "nUbCount": count}
    return _balanced(LARGE, batch * count * count, knobs, **fields)


def _scatter_layouts(name: str, form: Form, platform: Platform) -> Iterator[Layout]:
    (batch, n), size = form.sizes, form.element_bytes
    if 2 <= n <= (scatter_lanes(size) if name == "scatter_low" else REGISTER_BYTES // size):
        most = min(platform.ub_bytes // (2 * n * (n + 1) * size), INDEX_RANGE // (n * n) if size <= 2 else batch)
        align = max(1, scatter_lanes(size) // n) if name == "scatter_low" else 1
        yield Layout(name, (factor("matrices", batch, most, align), cores(min(batch, platform.vector_cores))))


def _stream_layouts(name: str, form: Form, platform: Platform) -> Iterator[Layout]:
    if (name == "copy") == (form.sizes[1] == 1) and (name == "copy" or form.output_elements <= 2**32):
        most = platform.ub_bytes if name == "copy" else min(platform.ub_bytes, SIMT_UB_BYTES)
        pair = Knob("ub_bytes", range(64, min(most, up(2 * form.output_bytes, 64)) + 1, 64), align=512)
        yield Layout(name, (pair, cores(min(form.input_elements[0], platform.vector_cores))))


def _copy_suits(form: Form, platform: Platform, knobs: Knobs) -> Ints:
    return form.sizes[1] == 1


def _squares_suit(form: Form, platform: Platform, knobs: Knobs) -> Ints:
    """The last square reads a whole side, past the end of x. It may go no further than the vendor's tiling does."""
    (batch, n), widest = form.sizes, REGISTER_BYTES // form.element_bytes
    vendor_cuts_squares = (n > widest) & (batch * n > SIMT_ROWS * platform.vector_cores)
    return (n > 1) & (-n % knobs["side"] <= where(vendor_cuts_squares, -n % widest, 0))


def _square_layouts(form: Form, platform: Platform) -> Iterator[Layout]:
    step, widest = BLOCK_BYTES // form.element_bytes, REGISTER_BYTES // form.element_bytes
    sides = [side for side in range(step, widest + 1, step) if _squares_suit(form, platform, {"side": side})]
    yield Layout("squares", (Knob("side", sides), cores(platform.vector_cores)))


def _template(name: str, key: int, struct: Struct, tile: Any, layouts: Any, suits: Any = None) -> Template[Form]:
    return Template(name, (key,), struct, partial(tile, key), partial(layouts, name), suits=suits)


class MatrixDiag(Operator[Form]):
    name = "MatrixDiag"
    archs = ("c310",)
    dtypes = tuple(dtype for dtype in ELEMENT_BYTES if dtype != "float64")
    input_count = 1
    near_misses = dict.fromkeys(("MatrixDiagV2", "MatrixDiagV3", "MatrixDiagPart"), "")
    host_function = HostFunction(
        Path(__file__).with_suffix(".h"),
        "tiletune::Apply(context, tiletune::LookupMatrixDiag(chip, shape(0), ge::GetSizeByDataType(dtype)));",
        source=_SOURCE,
    )
    kernel = "tiletune.kernels.ops.matrix_diag:MatrixDiag"
    templates = (
        _template("scatter_low", LOW, SCATTER, _tile_scatter, _scatter_layouts),
        _template("scatter_high", HIGH, SCATTER, _tile_scatter, _scatter_layouts),
        _template("simt", SIMT, Struct(f"int64 batchSize nSize {_STREAM_SHARES}"), _tile_stream, _stream_layouts),
        _template("copy", COPY, Struct(f"int64 size {_STREAM_SHARES}"), _tile_stream, _stream_layouts, _copy_suits),
        Template("squares", (LARGE,), SQUARES, _tile_squares, _square_layouts, suits=_squares_suit),
    )

    def canonical(self, problem: Problem) -> Form:
        (shape,), size = problem.shapes, ELEMENT_BYTES[problem.dtype]
        if not shape or 0 in shape:
            raise ProblemError(f"x needs at least one axis and no empty one, not {list(shape)}")
        batch, n = math.prod(shape[:-1]), shape[-1]
        tensors = Tensor("x", batch * n, problem.dtype), Tensor("y", batch * n * n, problem.dtype, "output")
        return Form.of(f"{size} B", (batch, n), tensors)

    def rule(self, form: Form, platform: Platform) -> tuple[str, Knobs]:
        (batch, n), size, chip = form.sizes, form.element_bytes, platform.vector_cores
        every = {"cores": chip, "blocks": chip}
        half = (platform.ub_bytes - REGISTER_BYTES) // 2 // size
        if n == 1:
            return "copy", every | {"ub_bytes": platform.ub_bytes, "cores": min(chip, cdiv(batch * size, 512))}
        if batch * n <= SIMT_ROWS * chip:
            return "simt", every | {"ub_bytes": platform.ub_bytes, "cores": min(chip, cdiv(batch * n, 128 // size))}
        if n * size <= 128:
            matrices = (INDEX_RANGE if size == 1 else half) // (n * (n + 1))
            return "scatter_low", every | {"matrices": cdiv(batch, chip) if cdiv(batch, matrices) < chip else matrices}
        if n * size <= REGISTER_BYTES:
            rows = (
                256 if size == 1 else (math.isqrt(4 * half + 1) - 1) // 2
            )  # the largest with rows * (rows + 1) <= half
            return "scatter_high", every | {"matrices": rows // n}
        return "squares", every | {"side": REGISTER_BYTES // size}

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        n = rng.choice([1, 2, 3, 5, 8, 17, 32, 50, 64, 96, 131, 256, 300, 1000])
        n = min(n, max(1, math.isqrt(elements)))
        batch = max(1, elements // (n * n))
        leading = random_shape(rng, batch, 2) if batch > 16 and rng.random() < 0.5 else [batch]
        return {"shapes": [[*leading, n]], "dtype": rng.choice(["int8", "float16", "float32", "int64"])}

    def unconfirmed(self, form: Form, tiling: Tiling, rule: Tiling) -> Iterator[str]:
        if tiling.key != rule.key:
            yield f"the vendor never runs this input with key {tiling.key}"
        if tiling.key == HIGH and form.element_bytes == 1 and tiling.fields["batchUbFactor"] > 1:
            yield "the vendor never puts several one-byte matrices in a tile of key 101"
        if tiling.key == LARGE and tiling.fields["nUbFactor"] * form.element_bytes < REGISTER_BYTES:
            yield "the vendor never uses squares narrower than 256 B"
