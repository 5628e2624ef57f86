"""A line of the vendor's knowledge bank, and the file in which the host looks for it.

The layout and the hash follow the loader: hicann/ops-nn@9cee00ea, common/src/op_host/bank_mgr.
"""

import json
import struct
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product as combinations
from pathlib import Path, PurePosixPath
from reprlib import repr as brief
from typing import Any

from ...case import Case
from ...errors import ProblemError
from ...files import read_toml
from ...operator import Tiling
from ...platform import Platform
from ...space import Knobs
from ...splits import down, up
from .form import FRACTAL, Product, cube_cores, product_of
from .launch import record_of
from .record import parse_record

OPERATOR = "MatMulV3"
_HALF, _ND, _NZ = 1, 2, 29  # the vendor's numbers for a dtype and for formats. bfloat16 is looked up as float16.
_PACKING = struct.Struct("<11q4f6i7?6Q")
_USUAL_INFO: dict[str, Any] = {  # in the order in which they are packed
    **dict.fromkeys("mkn", 0),
    **{f"batch_{operand}{axis}": 1 for operand in "ab" for axis in range(1, 5)},
    **{"l1_fused_num": 0.0, "aub_double_num": 1.0, "bub_double_num": 1.0, "fused_double_operand_num": 0.0},
    **dict.fromkeys(("a_dtype", "b_dtype", "out_dtype"), _HALF),
    **dict.fromkeys(("a_format", "b_format", "out_format"), _ND),
    **dict.fromkeys(("trans_a_flag", "trans_b_flag", "bias_flag", "reserved_bool"), False),
    **{f"{axis}_align_flag": True for axis in "mkn"},
    **{f"reserved_params{number}": 0 for number in range(1, 7)},
}


class ProductBank:
    """See `Bank`."""

    file_ending = f"_AiCore_{OPERATOR}_runtime_kb.json"

    def file(self, platform: Platform) -> PurePosixPath:
        if not (soc := platform.soc):
            raise ProblemError(f'{platform.name} names no real chip, as a bank needs; add base = "Ascend910B3" or such')
        return PurePosixPath(soc, "unified_bank", f"{soc}_{cube_cores(platform)}{self.file_ending}")

    def key(self, form: Product) -> bytes:
        return lookup_key(info_of(form))

    def key_of_line(self, line: Mapping[str, Any]) -> bytes | None:
        return lookup_key(line["info_dict"]) if line.get("op", OPERATOR) == OPERATOR else None

    def line(self, form: Product, record: Knobs) -> str:
        line = {"id": record_id(self.key(form)), "info_dict": dict(sorted(info_of(form).items())), "knowledge": record}
        return json.dumps(line | {"op": OPERATOR, "version": 0}, separators=(",", ":"))

    def record_of(self, tiling: Tiling) -> Knobs:
        return record_of(tiling.key, tiling.fields)._asdict()

    def with_record(self, case: Case, record: Mapping[str, Any] | None) -> Case:
        attrs = {name: value for name, value in case.problem.attrs.items() if name != "bank_record"}
        if record is not None or self.is_shipped(case):
            attrs["bank_record"] = [] if record is None else list(parse_record(record))
        return _changed(case, attrs=attrs)

    def with_sizes(self, case: Case, sizes: tuple[int, ...]) -> Case:
        assert isinstance(case.form, Product)
        return _changed(case, shapes=tuple(map(tuple, case.form.shapes_for(*sizes))))

    def sharers(self, case: Case, record: Knobs) -> Iterator[Case]:
        """The corners, and a size for each baseline. The others differ from these only in the lengths of tails."""
        parsed = parse_record(record)
        if parsed.ignored:
            raise ProblemError("no bank record makes the host launch this tiling")
        if not parsed.split and case.form.sizes[2] % FRACTAL:
            raise ProblemError(f"K is no multiple of {FRACTAL}, so other K would be summed over the record's length")
        spans = [
            range(down(size, FRACTAL) + 1, up(size, FRACTAL)) if size % FRACTAL else [size] for size in case.form.sizes
        ]
        baselines = set()
        for sizes in combinations(*spans):
            other = self.with_sizes(case, sizes)
            rule = other.rule
            baseline = rule.key, *(rule.fields[name] for name in ("baseM", "baseN", "baseK", "stepKa", "mTileBlock"))
            if baseline not in baselines or all(size in (span[0], span[-1]) for size, span in zip(sizes, spans)):
                baselines.add(baseline)
                yield other

    def is_shipped(self, case: Case) -> bool:
        """Whether the vendor's built-in bank has a record for the case's key, in any known release."""
        lengths = (f"<{up(size, FRACTAL)}" if size % FRACTAL else str(size) for size in case.form.sizes)
        file, key = f"{case.platform.soc}_{cube_cores(case.platform)}", f"{case.form.kind} {'x'.join(lengths)}"
        return any(key in group["keys"] and file in group["files"] for group in self._shipped)

    @cached_property
    def _shipped(self) -> Any:
        return read_toml(Path(__file__).with_name("shipped_keys.toml"))["group"]


def _changed(case: Case, **changes: Any) -> Case:
    problem = replace(case.problem, **changes)
    return replace(case, problem=problem, form=product_of(problem))


def info_of(form: Product) -> dict[str, Any]:
    """All that the host asks the bank by. Lengths that round up alike, and are off the grid of 16, look the same."""
    lengths = dict(zip("mnk", form.sizes))
    return _USUAL_INFO | {
        **{axis: up(length, FRACTAL) for axis, length in lengths.items()},
        **{f"{axis}_align_flag": length % FRACTAL == 0 for axis, length in lengths.items()},
        "b_format": _NZ if form.weight_nz else _ND,
        **{"trans_a_flag": form.transpose_x1, "trans_b_flag": form.transpose_x2, "bias_flag": form.bias},
    }


def lookup_key(info: Mapping[str, Any]) -> bytes:
    members = [_member(name, info.get(name, usual), type(usual)) for name, usual in _USUAL_INFO.items()]
    try:
        return _PACKING.pack(*members)
    except struct.error as error:
        raise ProblemError(f"a member of info_dict is out of range: {error}") from None


def _member(name: str, value: object, kind: type) -> object:
    """As its kind of number. The host's JSON reader takes 16.0 for 16."""
    if not isinstance(value, int | float) or not abs(value) < 2**63 or kind(value) != value:
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise ProblemError(f"{name} in info_dict must be {wanted}, not {brief(value)}")
    return kind(value)


def record_id(key: bytes) -> int:
    whole = len(key) // 4 * 4
    words = list(struct.unpack(f"<{whole // 4}I", key[:whole]))
    # For the last three bytes the loader takes the first three, below the low byte of the last whole word.
    words.append(int.from_bytes(key[:3] + key[whole - 4 : whole - 3], "little"))
    state = 271828
    for word in words:
        state ^= (word + 0x9E3779B9 + (state << 6) + (state >> 2)) & 0xFFFFFFFF
    state ^= len(key)
    return state ^ state >> 16
