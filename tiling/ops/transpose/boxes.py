"""Keys 10000 to 10005, which share one struct: their free choices, and the fields that follow from them."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from ...operator import Launch, Template
from ...platform import Platform
from ...space import Knob, Knobs, Layout, cores, factor
from ...splits import Ints, cdiv, divisors, minimum, product, row_major, up, where
from ...struct import Fields, Struct
from .form import TransposeForm

MOVE, SMALL, CUT_ONCE, CUT_TWICE, N_LAST, BIG_DIM = range(10000, 10006)
NDDMA_AXES = 5
LINE_BYTES = 128  # cores running SIMT must not store into one line
BOXES = ("Main", "InputTail", "OutputTail", "Tail")

STRUCT = Struct(
    """int64 permSize inCutIndex outCutIndex inUbFactor outUbFactor inTailFactor outTailFactor
    realCoreNum blkFactor blkTailFactor ubSize totalNddmaNum rangeMainEnd rangeInputTailStart rangeInputTailEnd
    rangeOutputTailStart rangeOutputTailEnd rangeTailStart rangeTailEnd
    inputShape[8] outputShape[8] perm[8] baseInShape[8] baseNddmaShape[5] nddmaIdx[5]
    expandedPerm[5] expandedInputShape[5] expandedOutputShape[5] """
    + " ".join(f"inUb{box}{side}Shape[5]" for box in BOXES for side in ("Src", "Dst"))
)


def _common(form: TransposeForm, platform: Platform) -> Fields:
    shape, output, perm = list(form.sizes), list(form.output_shape), list(form.perm)
    fields = {
        "permSize": form.rank,
        "ubSize": platform.ub_bytes,
        "totalNddmaNum": 1,
        "nddmaIdx": [-1],
        "inputShape": shape,
        "outputShape": output,
        "perm": perm,
    }
    spare = NDDMA_AXES - form.rank
    if spare >= 0:
        return fields | {
            "expandedPerm": [*range(spare), *(axis + spare for axis in perm)],
            "expandedInputShape": [1] * spare + shape,
            "expandedOutputShape": [1] * spare + output,
        }
    # The vendor writes `rank` entries into arrays of five, so each spills into the next. No kernel reads them.
    return fields | {
        "expandedPerm": perm[:5],
        "expandedInputShape": perm[5:] + shape[-spare:5],
        "expandedOutputShape": shape[5:] + output[-spare:5],
        "inUbMainSrcShape": output[5:] + [0] * (5 + spare),
    }


def _deal(key: int, form: TransposeForm, platform: Platform, items: Ints, knobs: Knobs, fields: Fields) -> Launch:
    """The first cores take one item more than the others."""
    used = minimum(knobs["cores"], items)
    shares = {"realCoreNum": used, "blkFactor": items // used, "blkTailFactor": items % used}
    return Launch(key, used, _common(form, platform) | shares | fields)


def _tile_move(form: TransposeForm, platform: Platform, knobs: Knobs) -> Launch:
    return _deal(MOVE, form, platform, form.output_elements, knobs, {"inUbFactor": knobs["tile"]})


def _tile_small(form: TransposeForm, platform: Platform, knobs: Knobs) -> Launch:
    elements, fields = form.output_elements, _common(form, platform)
    each: Ints = knobs.get("elements_per_core", up(cdiv(elements, knobs["cores"]), LINE_BYTES // form.element_bytes))
    for box in ("Main", "Tail"):  # filler that the kernel never reads
        both = [*fields.get(f"inUb{box}SrcShape", [0] * 5), *fields["expandedOutputShape"]]
        if form.rank <= 5:
            both[10 - form.rank] = 0
        for position, axis in enumerate(fields["expandedPerm"]):
            both[axis] = both[5 + position]
        fields |= {f"inUb{box}SrcShape": both[:5], f"inUb{box}DstShape": both[5:]}
    used = cdiv(elements, each)
    return Launch(SMALL, used, fields | {"realCoreNum": used, "blkFactor": each, "blkTailFactor": elements % each})


def _tile_n_last(form: TransposeForm, platform: Platform, knobs: Knobs) -> Launch:
    axis, piece = knobs["axis"], knobs["factor"]
    tiles = math.prod(form.sizes[:axis]) * cdiv(form.sizes[axis], piece)
    fields = {"inCutIndex": axis, "inUbFactor": piece, "inTailFactor": form.sizes[axis] % piece}
    return _deal(N_LAST, form, platform, tiles, knobs, fields)


def _tile_big_dim(form: TransposeForm, platform: Platform, knobs: Knobs) -> Launch:
    position, piece, output = knobs["position"], knobs["factor"], form.output_shape
    strides, inner = row_major(output), sorted(form.perm[-NDDMA_AXES:])
    elements = piece * strides[position]
    fields = {
        "outCutIndex": position,
        "outUbFactor": piece,
        "outTailFactor": output[position] % piece,
        "totalNddmaNum": elements,
        "baseInShape": row_major(form.sizes),
        "nddmaIdx": inner,
        "baseNddmaShape": [strides[at] if at >= position else elements for at in map(form.perm.index, inner)],
    }
    return _deal(BIG_DIM, form, platform, math.prod(output[:position]) * cdiv(output[position], piece), knobs, fields)


def _box(form: TransposeForm, name: str, box: Sequence[Ints], changes: dict[int, Ints]) -> Fields:
    box, ones = [changes.get(axis, extent) for axis, extent in enumerate(box)], [1] * (NDDMA_AXES - form.rank)
    return {f"inUb{name}SrcShape": ones + box, f"inUb{name}DstShape": ones + [box[axis] for axis in form.perm]}


def _tile_cut(key: int, form: TransposeForm, platform: Platform, knobs: Knobs) -> Launch:
    """The box is whole after output position `position`, and has the extent `extent<axis>` up to it."""
    sizes, position = form.sizes, knobs["position"]
    outer, out_axis, in_axis = form.perm[: position + 1], form.perm[position], knobs.get("axis", 0)
    box = [knobs[f"extent{axis}"] if axis in outer else size for axis, size in enumerate(sizes)]
    in_factor = box[in_axis] if key == CUT_TWICE else knobs.get("unread_factor", 1)
    in_tail, out_tail = sizes[in_axis] % in_factor, sizes[out_axis] % box[out_axis]
    fields = {
        "inCutIndex": in_axis,
        "inUbFactor": in_factor,
        "inTailFactor": in_tail,
        "outCutIndex": position,
        "outUbFactor": box[out_axis],
        "outTailFactor": out_tail,
        **_box(form, "Main", box, {}),
    }
    if key == CUT_ONCE:
        fields |= _box(form, "Tail", box, {out_axis: out_tail})
    else:
        full = [size // extent for size, extent in zip(sizes, box)]
        end = product(full)
        fields["rangeMainEnd"] = end - 1
        in_tails, out_tails = {in_axis: in_tail}, {out_axis: out_tail}
        for name, tails in zip(BOXES[1:], (in_tails, out_tails, in_tails | out_tails)):
            count = product(tails[axis] != 0 if axis in tails else whole for axis, whole in enumerate(full)) * 1
            fields |= _box(form, name, box, tails)
            fields[f"range{name}Start"] = where(count, end, 0)
            fields[f"range{name}End"] = where(count, end + count - 1, 0)
            end = end + count
    return _deal(key, form, platform, product(map(cdiv, sizes, box)), knobs, fields)


def _move_suits(form: TransposeForm, platform: Platform, knobs: Knobs) -> bool:
    return form.rank == 1


def _move_layouts(form: TransposeForm, platform: Platform) -> Iterator[Layout]:
    if form.rank == 1:
        tile = factor("tile", form.output_elements, platform.ub_bytes // 2 // form.element_bytes, form.block)
        yield Layout("move", (tile, cores(min(form.output_elements, platform.vector_cores))))


def _small_layouts(form: TransposeForm, platform: Platform) -> Iterator[Layout]:
    if form.rank > 1 and form.output_elements < 2**31:
        yield Layout("small", (cores(platform.vector_cores),))


def _n_last_layouts(form: TransposeForm, platform: Platform) -> Iterator[Layout]:
    if form.rank > 1 and not form.last_axis_moves:
        room = platform.ub_bytes // 2 // form.element_bytes
        for axis, inner in enumerate(row_major([*form.sizes[:-1], form.pad(form.sizes[-1])])):
            piece = factor("factor", form.sizes[axis], room // inner, form.block if inner == 1 else 1)
            yield Layout("n_last", (piece, cores(platform.vector_cores)), {"axis": axis})


def _big_dim_layouts(form: TransposeForm, platform: Platform) -> Iterator[Layout]:
    if form.rank >= NDDMA_AXES:
        room, inner = platform.ub_bytes // form.element_bytes, row_major(form.output_shape)
        for position in range(form.rank - NDDMA_AXES, form.rank):
            piece = factor("factor", form.output_shape[position], room // inner[position])
            yield Layout("big_dim", (piece, cores(platform.vector_cores)), {"position": position})


def _cut_layouts(name: str, form: TransposeForm, platform: Platform) -> Iterator[Layout]:
    if not 2 <= form.rank <= NDDMA_AXES:
        return
    sizes, budget = form.sizes, cores(platform.vector_cores)
    for position, inner in enumerate(row_major(form.output_shape)):
        most, out_axis, outer = (
            platform.ub_bytes // form.element_bytes // inner,
            form.perm[position],
            form.perm[:position],
        )
        # A factor equal to its axis corrupts the output; such a box belongs to an earlier position.
        row = factor(
            f"extent{out_axis}", sizes[out_axis], min(most, sizes[out_axis] - 1), form.block if inner == 1 else 1
        )

        def among(axis: int, extents: Sequence[int], most: int = most) -> Knob:
            return Knob(f"extent{axis}", [extent for extent in extents if extent <= most])

        if name == "cut_once":
            others = [among(axis, (1, sizes[axis])) for axis in outer]
            yield Layout(name, (*others, row, budget), {"position": position})
            continue
        for ragged in outer:
            others = [among(axis, divisors(sizes[axis])) for axis in outer if axis != ragged]
            second = factor(f"extent{ragged}", sizes[ragged], most, form.block if ragged == form.rank - 1 else 1)
            yield Layout(name, (*others, second, row, budget), {"position": position, "axis": ragged})


TEMPLATES = (
    Template("move", (MOVE,), STRUCT, _tile_move, _move_layouts, suits=_move_suits),
    Template("small", (SMALL,), STRUCT, _tile_small, _small_layouts),
    Template("cut_once", (CUT_ONCE,), STRUCT, partial(_tile_cut, CUT_ONCE), partial(_cut_layouts, "cut_once")),
    Template("cut_twice", (CUT_TWICE,), STRUCT, partial(_tile_cut, CUT_TWICE), partial(_cut_layouts, "cut_twice")),
    Template("n_last", (N_LAST,), STRUCT, _tile_n_last, _n_last_layouts),
    Template("big_dim", (BIG_DIM,), STRUCT, _tile_big_dim, _big_dim_layouts),
)
