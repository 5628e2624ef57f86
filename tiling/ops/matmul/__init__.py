"""MatMulV3 on the 910B and 910_93: y = x1 . x2 + bias, on cube cores. docs/ops/mat-mul-v3.md describes it."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ...call import Call
from ...case import Case
from ...deployment import ABSENT, Deployment
from ...errors import ProblemError
from ...host import Argument
from ...operator import GainPolicy, Launch, Operator, Template, Tiling
from ...platform import Platform
from ...problem import Problem
from ...space import Knobs, Layout
from ...splits import cdiv, up
from . import space
from .bank import OPERATOR, ProductBank
from .calls import read_product
from .form import FRACTAL, Product, cube_cores, product_of
from .launch import BANK_CONVERTERS, PLAIN, SHIFT, SPLIT_WEIGHT, STRUCT, launch, split_of
from .record import BLOCK, CHUNK, SCHEDULED_CHUNK, SIMULATED, BankRecord, parse_record
from .releases import other_baseline
from .rule import vendor_record

_SYSTEM_WORKSPACE_BYTES = 20 * 2**20
_BLOCK_KEYS = PLAIN, 0, PLAIN + SHIFT
_CHUNK_KEYS = tuple(SPLIT_WEIGHT * split + plain for split in (CHUNK, SCHEDULED_CHUNK) for plain in (PLAIN, 0))
_NO_MISSES = {"miss_kib": 0.0, "hbm_read_share": 1e3, "hbm_write_share": 1e3}  # HBM then costs no more than L2
_OLDER_KERNEL = (
    "the vendor's closed code sent this call to MatMulV2, where no tiling or bank record of MatMulV3 has any effect"
)

Choice = Callable[[Product, Platform, Knobs], BankRecord]


def _tile(choice: Choice, form: Product, platform: Platform, knobs: Knobs) -> Launch:
    """Knobs that hold a whole record are taken as they are."""
    whole = "tilingEnable" in knobs
    record = BankRecord._make(knobs[name] for name in BankRecord._fields) if whole else choice(form, platform, knobs)
    return launch(form, cube_cores(platform), record, knobs.get("converters", BANK_CONVERTERS))


def _spelled(form: Product, platform: Platform, record: BankRecord) -> tuple[str, Knobs]:
    """A record's template, and the search's own knobs if they give that record; else all its fields."""
    fields = record._asdict()
    if record.split:
        return "chunk", fields
    knobs = {name: fields[name] for name in space.BLOCK_KNOBS} | {"cores": record.usedCoreNum}
    derivable = (
        min(record.baseM, record.baseN, record.baseK) > 0 and space.block_choice(form, platform, knobs) == record
    )
    return "block", knobs if derivable else fields


def _baseline(form: Product, platform: Platform) -> tuple[BankRecord, int]:
    """What the host launches now, and the vector cores for which it sizes the conversion's tiles."""
    installed = form.bank_record
    if installed is None or installed.ignored:
        return (record := vendor_record(form, platform)), 2 * record.usedCoreNum
    if cause := installed.unsimulated():
        raise ProblemError(f"left alone: the bank has a record for this shape, and {cause}")
    return installed, BANK_CONVERTERS


def _layouts(split: int, form: Product, platform: Platform) -> Iterator[Layout]:
    """The simulator is not to be trusted between kernels: it disagrees with most of the vendor's own choices.

    The hand-scheduled chunk kernel counts as a third. No record can ask for it, and the simulator runs it as its twin.
    """
    baseline = _baseline(form, platform)[0]
    if split:
        return space.chunk_layouts(form, platform, baseline.split != split)
    return space.block_layouts(form, platform, baseline.split != split, baseline.tilingEnable in (BLOCK, 1))


def _work_of(form: Product, tiling: Tiling) -> str:
    (m, n, _), rows, columns = form.sizes, tiling.fields["singleCoreM"], tiling.fields["singleCoreN"]
    units, unit = cdiv(m, rows) * cdiv(n, columns), "cell" if split_of(tiling.key) else "block"
    rounds = cdiv(units, tiling.block_dim)
    work = f"{units:,} {unit}s" if units > 1 else f"1 {unit}"
    return f"{work} of {rows}x{columns} in {rounds:,} round{'s' if rounds > 1 else ''}"


def _complete(form: Product, platform: Platform, given: Knobs, rule: Knobs) -> Knobs:
    """The rule's steps and tiles suit only its own block, so under another they are derived afresh."""
    if strange := sorted(given.keys() - {"cores", "converters", *space.BLOCK_KNOBS, *space.CHUNK_KNOBS}):
        raise ProblemError(f"{strange[0]} can be set only in a whole bank record, with all 23 fields")
    if any(given.get(name, rule.get(name)) != rule.get(name) for name in ("baseM", "baseN", "baseK")):
        rule = {name: rule[name] for name in ("baseM", "baseN") if name in rule}
    return rule | {"cores": cube_cores(platform)} | given


def _describe_change(form: Product, tiling: Tiling, rule: Tiling) -> str:
    old, new = _work_of(form, rule), _work_of(form, tiling)
    if old != new:
        return f"{old}; now {new}"
    unread = "TileCntL2", "TileBlock"  # by the chunk kernel
    changed = (name for name, was in rule.fields.items() if was != tiling.fields[name])
    shown = (name for name in changed if not (split_of(tiling.key) and name.endswith(unread)))
    return "; ".join(f"{name} {rule.fields[name]}, now {tiling.fields[name]}" for name in shown) or "another key"


def _rule(form: Product, platform: Platform) -> tuple[str, Knobs]:
    record, converters = _baseline(form, platform)
    template, knobs = _spelled(form, platform, record)
    return template, knobs | {"converters": converters} if any(form.conversions(cube_cores(platform))) else knobs


def _template(name: str, keys: tuple[int, ...], choice: Choice, split: int) -> Template[Product]:
    tile, layouts = partial(_tile, choice), partial(_layouts, split)
    return Template(name, keys, STRUCT, tile, layouts, revision=2, complete=_complete, describe_change=_describe_change)


class _ThroughBank(Deployment):
    route = "bank"
    mixed_binary = True
    bank: ProductBank = ProductBank()

    def left_alone(self, case: Case) -> str | None:
        form = case.form
        assert isinstance(form, Product)
        if form.bank_record and not form.bank_record.ignored:
            return None
        if "bank_record" not in case.problem.attrs and self.bank.is_shipped(case):
            return "the vendor ships a bank record for this shape, and no installed bank is in sight; give --bank"
        return other_baseline(form, case.platform)

    def workspace_bytes(self, form: Product, tiling: Tiling | None = None) -> int:
        assert tiling
        used = tiling.fields["nd2nzA"], tiling.fields["nd2nzB"], split_of(tiling.key) > 0
        return _SYSTEM_WORKSPACE_BYTES + sum(each.size_bytes for each, needed in zip(form.tensors[-3:], used) if needed)

    def run_files(self, form: Product, platform: Platform, tiling: Tiling, rule: Tiling) -> dict[str, bytes]:
        """A bank that makes the host launch this tiling. The rule's own tiling needs an empty one."""
        by_rule = tiling == rule and (form.bank_record is None or form.bank_record.ignored)
        line = "" if by_rule else self.bank.line(form, self.bank.record_of(tiling)) + "\n"
        return {f"bank/{self.bank.file(platform)}": line.encode()}

    def record_knobs(self, form: Product, platform: Platform, given: Knobs) -> tuple[str, Knobs] | None:
        """What the host makes of a bank record. With `converters` they are the rule's own knobs, as printed."""
        if "tilingEnable" not in given:
            return None
        record = parse_record(given)
        if record.ignored:
            return _rule(replace(form, bank_record=None), platform)
        if record.tilingEnable not in SIMULATED:
            raise ProblemError(f"out of scope: {record.unsimulated()}")
        template, knobs = _spelled(form, platform, record)
        return template, knobs | {"converters": given["converters"]} if given.get("converters") else knobs


class MatMulV3(Operator[Product]):
    name = OPERATOR
    archs = ("c220",)
    dtypes = ("float16", "bfloat16")
    input_count, optional_inputs = 2, 1
    attrs = ("transpose_x1", "transpose_x2", "weight_nz", "bank_record")
    kernel = "tiletune.kernels.ops.matmul:MatMulDevice"
    timing_groups = ("cube",)
    deployment = _ThroughBank()
    # On a device, tilings within 5% are a tie, and no change of L2 tile or order has moved a time by that much.
    gain_policy = GainPolicy(5, {"an L2 that holds everything": _NO_MISSES})
    near_misses = dict.fromkeys(("MatMulV2", "MatMul"), _OLDER_KERNEL)
    templates = (
        _template("block", _BLOCK_KEYS, space.block_choice, 0),
        _template("chunk", _CHUNK_KEYS, space.chunk_choice, CHUNK),
    )

    def canonical(self, problem: Problem) -> Product:
        return product_of(problem)

    def rule(self, form: Product, platform: Platform) -> tuple[str, Knobs]:
        return _rule(form, platform)

    def read_call(self, call: Call) -> Call:
        return read_product(call)

    def kernel_inputs(self, problem: Problem, form: Product) -> list[Argument]:
        blocked = cdiv(form.x2.inner, FRACTAL), cdiv(form.x2.outer, FRACTAL), FRACTAL, FRACTAL
        shapes = form.x1, blocked if form.weight_nz else form.x2, *problem.shapes[2:]
        x1, x2, *bias = (Argument(tensor.dtype, tuple(shape)) for tensor, shape in zip(form.tensors, shapes))
        return [x1, x2, bias[0] if bias else ABSENT, ABSENT]  # the last is offset_w

    def cautions(self, problem: Problem) -> Iterator[str]:
        if problem.profile_us is None:
            yield "not from a profile: the vendor may run this shape as MatMulV2, which tuning cannot help"

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        """Sized by its terms, which is what a replay costs. None of these is out of scope."""
        terms, nz = 8 * elements, rng.random() < 0.2
        k = rng.choice([rng.randint(1, 700), rng.choice([64, 128, 384, 512]), 4096, rng.randint(4096, 4500)])
        m = max(1, min(2000, int((terms / k) ** rng.uniform(0.3, 0.7))))
        n = max(1, min(2000, terms // (k * m)))
        if k % 64 == 0 or rng.random() < 0.3:
            m, n, k = (up(length, FRACTAL if length <= 128 else 128) for length in (m, n, k))
        transpose_x1, transpose_x2 = rng.random() < 0.4 and k < 1000, rng.random() < 0.5
        bias = rng.random() < 0.3 or (transpose_x2 and not transpose_x1 and m <= 128)
        m = min(m, 16 * max(k, n)) if k <= 256 else m
        factors = [[k, m] if transpose_x1 else [m, k], [n, k] if transpose_x2 else [k, n]]
        return {
            "shapes": [*factors, [n]] if bias else factors,
            "dtype": rng.choice(self.dtypes),
            "attrs": {"transpose_x1": transpose_x1, "transpose_x2": transpose_x2, "weight_nz": nz},
        }

    def unconfirmed(self, form: Product, tiling: Tiling, rule: Tiling) -> Iterator[str]:
        if tiling == rule:
            return
        if form.bias or form.weight_nz:
            yield f"no bank record is known to have run with {'a bias' if form.bias else 'a FRACTAL_NZ weight'}"
        block, usual = ((each.fields["baseM"], each.fields["baseN"]) for each in (tiling, rule))
        if block != usual and form.sizes[1] > 64:
            yield "on a device, another block than the vendor's has so far gained only where N is at most 64"
        elif block == usual and tiling.fields["baseK"] > rule.fields["baseK"]:
            yield "no device timing shows a gain from deeper multiplies (baseK)"

    def bit_change(self, form: Product, tiling: Tiling, rule: Tiling) -> str | None:
        def order_of_sum(each: Tiling) -> tuple[int, bytes]:
            return each.fields["singleCoreK"], each.data if each.key & SHIFT else b""

        same = order_of_sum(tiling) == order_of_sum(rule)
        return None if same else "the float32 sum runs in another order, which can change the last bit of y"
