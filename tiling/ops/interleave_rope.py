"""InterleaveRope on the 910B and 910_93: rotary embedding of rows of 64 elements.

Follows hicann/ops-transformer, posembedding/interleave_rope (rule at ef151814, kernels at f3ff5fed).
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..broadcast import random_shape
from ..deployment import Deployment
from ..errors import ProblemError
from ..host import HostFunction, HostSource
from ..operator import Form, Launch, Operator, Template, Tensor, Tiling
from ..platform import Platform
from ..problem import Problem
from ..space import Knob, Knobs, Layout, cores, factor
from ..splits import Ints, cut, divisors, minimum, share
from ..struct import Fields, Struct

ROW = 64  # elements
FIXED_ROWS = 32  # compiled in: the rows of a batch in key 1000, and of a tile in key 4000
MOST_ROWS = 127  # what an 8-bit repeat count allows; UB binds first, and the kernel says where
BY_BATCH, BY_ROW = 0, 1

STRUCT = Struct("""int64 numBlocks splitAxis batchSize numHead seqLength hiddenDim batchsPerBlock batchsLastBlock
    batchLoops batchPerLoop batchLastLoop hiddenDimCountPerBlock hiddenDimCountLastBlock
    hiddenDimLoopsPerBlock hiddenDimCountPerLoopPerBlock hiddenDimCountLastLoopPerBlock
    hiddenDimLoopsLastBlock hiddenDimCountPerLoopLastBlock hiddenDimCountLastLoopLastBlock""")
_SOURCE = HostSource(
    "posembedding/interleave_rope",
    "op_host/interleave_rope_tiling.cpp",
    "Tiling4InterleaveRope",
    {"InterleaveRopeTilingData": "per_batch"},
    old_names={"numBlocks": "blockDim"},
)


@dataclass(frozen=True)
class RopeForm(Form):
    per_position: bool  # cos and sin have a row for each position, not one for each batch

    def batch_view(self) -> tuple[int, ...] | None:
        """The same memory as batches that have one cos row each (keys 1000 and 2000), if it can be seen so."""
        batch, heads, length = self.sizes
        if not self.per_position:
            return self.sizes
        return (batch * length, 1, 1) if heads == 1 else None

    def position_view(self, fold: Ints) -> tuple[Ints, ...]:
        """The same memory with one cos row a position (keys 3000 and 4000). One head folds into `fold` positions."""
        batch, heads, length = self.sizes
        if self.foldable:
            return batch * length // fold, 1, fold
        return self.sizes if self.per_position else (batch, heads * length, 1)

    @property
    def foldable(self) -> bool:
        return self.sizes[1] == 1 and (self.per_position or self.sizes[2] == 1)

    def folds(self) -> tuple[Knob, ...]:
        return (Knob("positions", divisors(self.sizes[0] * self.sizes[2])),) if self.foldable else ()


def _launch(key: int, view: Sequence[Ints], blocks: Ints, **fields: Ints) -> Launch:
    common = {"numBlocks": blocks, "batchSize": view[0], "numHead": view[1], "seqLength": view[2], "hiddenDim": ROW}
    return Launch(key, blocks, common | fields)


def _loops(batches: Sequence[Ints], rows: Sequence[Ints], knobs: Knobs) -> Fields:
    fields: Fields = {}
    for core, taken, count in zip(("PerBlock", "LastBlock"), batches, rows):
        tiles = cut(count, minimum(count, knobs["tile_rows"]))
        fields |= {
            f"batchs{core}": taken,
            f"hiddenDimCount{core}": count,
            f"hiddenDimLoops{core}": tiles.pieces,
            f"hiddenDimCountPerLoop{core}": tiles.size,
            f"hiddenDimCountLastLoop{core}": tiles.last,
        }
    return fields


def _tile_fixed(form: RopeForm, platform: Platform, knobs: Knobs) -> Launch:
    each = knobs["batches"]
    return _launch(1000, form.sizes, form.sizes[0] // each, batchsPerBlock=each, batchsLastBlock=each)


def _tile_batch(form: RopeForm, platform: Platform, knobs: Knobs) -> Launch:
    view = form.batch_view() or form.sizes
    batch, rows = view[0], view[1] * view[2]
    if knobs["split_axis"] == BY_BATCH:
        split = share(batch, knobs["cores"])
        return _launch(2000, view, split.pieces, **_loops(split[1:], (rows, rows), knobs))
    split = share(rows, knobs["cores"])
    return _launch(2000, view, split.pieces, splitAxis=BY_ROW, **_loops((batch, batch), split[1:], knobs))


def _tile_position(key: int, form: RopeForm, platform: Platform, knobs: Knobs) -> Launch:
    view = form.position_view(knobs["positions"] if form.foldable else 1)
    if key == 4000:
        return _launch(key, view, share(view[2], knobs["cores"]).pieces)
    split = share(view[0], knobs["cores"])
    return _launch(key, view, split.pieces, **_loops(split[1:], (view[2], view[2]), knobs))


def _fixed_suits(form: RopeForm, platform: Platform, knobs: Knobs) -> Ints:
    (batch, heads, length), each = form.sizes, knobs["batches"]
    return not form.per_position and (heads * length == FIXED_ROWS) & (batch % each == 0)


def _batch_suits(form: RopeForm, platform: Platform, knobs: Knobs) -> Ints:
    return form.batch_view() is not None


def _position_suits(form: RopeForm, platform: Platform, knobs: Knobs) -> Ints:
    return not form.foldable or form.sizes[0] * form.sizes[2] % knobs["positions"] == 0


def _fixed_layouts(form: RopeForm, platform: Platform) -> Iterator[Layout]:
    suitable = (each for each in range(1, 5) if _fixed_suits(form, platform, {"batches": each}))
    if legal := [each for each in suitable if form.sizes[0] // each <= platform.vector_cores]:
        yield Layout("fixed", (Knob("batches", legal),))


def _batch_layouts(form: RopeForm, platform: Platform) -> Iterator[Layout]:
    if view := form.batch_view():
        rows = view[1] * view[2]
        for axis, total in ((BY_BATCH, view[0]), (BY_ROW, rows)):
            knobs = factor("tile_rows", rows, MOST_ROWS), cores(min(total, platform.vector_cores))
            yield Layout("per_batch", knobs, {"split_axis": axis})


def _position_layouts(name: str, form: RopeForm, platform: Platform) -> Iterator[Layout]:
    batch, length = form.position_view(1)[0], form.position_view(form.sizes[0] * form.sizes[2])[2]
    if name == "sequence":
        yield Layout(name, (*form.folds(), cores(min(length, platform.vector_cores))))
    else:
        tile = factor("tile_rows", length, MOST_ROWS)
        yield Layout(name, (*form.folds(), tile, cores(min(batch, platform.vector_cores))))


class _Deployment(Deployment):
    def workspace_bytes(self, form: RopeForm, tiling: Tiling | None = None) -> int:
        return 32


class InterleaveRope(Operator[RopeForm]):
    name = "InterleaveRope"
    deployment = _Deployment()
    archs = ("c220",)
    dtypes = ("float16", "bfloat16")
    input_count = 3
    near_misses = dict.fromkeys(("KvRmsNormRopeCache", "RotaryPositionEmbedding"), "")
    host_function = HostFunction(
        Path(__file__).with_suffix(".h"),
        "tiletune::Apply(context, tiletune::LookupInterleaveRope(chip, shape(0), shape(1), shape(2)));",
        source=_SOURCE,
    )
    kernel = "tiletune.kernels.ops.interleave_rope:InterleaveRope"
    templates = (
        Template("fixed", (1000,), STRUCT, _tile_fixed, _fixed_layouts, suits=_fixed_suits),
        Template("per_batch", (2000,), STRUCT, _tile_batch, _batch_layouts, suits=_batch_suits),
        *(
            Template(
                name,
                (key,),
                STRUCT,
                partial(_tile_position, key),
                partial(_position_layouts, name),
                suits=_position_suits,
            )
            for name, key in (("per_position", 3000), ("sequence", 4000))
        ),
    )

    def canonical(self, problem: Problem) -> RopeForm:
        x, cos, sin = problem.shapes
        if len(x) != 4 or x[3] != ROW or 0 in x:
            raise ProblemError(f"x must be [B, N, S, {ROW}] with no empty axis, not {list(x)}")
        batch, heads, length, _ = x
        if cos not in ((batch, 1, 1, ROW), (batch, 1, length, ROW)):
            raise ProblemError(f"cos must be [{batch}, 1, 1 or {length}, {ROW}], not {list(cos)}")
        if sin != cos:
            raise ProblemError(f"sin must be shaped like cos, {list(cos)}, not {list(sin)}")
        elements, table, per_position = batch * heads * length * ROW, batch * cos[2] * ROW, cos[2] > 1
        kind = "per position" if per_position else "per batch"
        inputs = [
            Tensor(name, count, problem.dtype) for name, count in (("x", elements), ("cos", table), ("sin", table))
        ]
        return RopeForm.of(kind, x[:3], [*inputs, Tensor("y", elements, problem.dtype, "output")], per_position)

    def rule(self, form: RopeForm, platform: Platform) -> tuple[str, Knobs]:
        batch, heads, length = form.sizes
        chip = platform.vector_cores
        fold = {"positions": length} if form.foldable else {}
        if form.per_position and length >= 512:
            return "sequence", {**fold, "cores": chip}
        if form.sizes == (32, 32, 1):
            return "fixed", {"batches": 4}
        if not form.per_position:
            axis = BY_BATCH if batch >= min(chip, heads * length) else BY_ROW
            return "per_batch", {"split_axis": axis, "tile_rows": (platform.ub_bytes - 1024) // 3072, "cores": chip}
        return "per_position", {**fold, "tile_rows": platform.ub_bytes // 5120, "cores": chip}

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        rows = max(1, elements // ROW)
        batch, heads, length = random_shape(rng, rows, 3)
        batch, heads, length = rng.choice(
            [
                (batch, heads, length),
                (batch, heads * length, 1),
                (1, heads, batch * length),
                (batch, 1, heads * length),
                (max(1, rows // FIXED_ROWS), FIXED_ROWS, 1),
            ]
        )
        table = [batch, 1, rng.choice([1, length, length]), ROW]
        return {"shapes": [[batch, heads, length, ROW], table, table], "dtype": rng.choice(self.dtypes)}

    def unconfirmed(self, form: RopeForm, tiling: Tiling, rule: Tiling) -> Iterator[str]:
        if tiling.key != rule.key:
            yield f"key {tiling.key} in place of {rule.key} needs a dynamic-shape binary that holds every key"
        rows = max(tiling.fields[f"hiddenDimCountPerLoop{core}"] for core in ("PerBlock", "LastBlock"))
        if rows > {2000: 112, 3000: 77}.get(tiling.key, rows):
            yield "the tile reaches into the top 8 KiB of UB, which some library calls use as scratch"
