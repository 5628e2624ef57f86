"""A line of the vendor's knowledge bank, and the file in which the host looks for it.

The layout and the hash follow the loader: hicann/ops-nn@9cee00ea, common/src/op_host/bank_mgr.
"""

import json
import struct
from collections.abc import Mapping
from pathlib import PurePosixPath
from reprlib import repr as brief
from typing import Any

from ...errors import ProblemError
from ...platform import Platform
from ...splits import up
from .form import FRACTAL, Product, cube_cores
from .record import BankRecord

OPERATOR = "MatMulV3"
FILE_ENDING = f"_AiCore_{OPERATOR}_runtime_kb.json"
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


def bank_file(platform: Platform) -> PurePosixPath:
    """Below `TUNE_BANK_PATH`."""
    soc = PurePosixPath(platform.name).name
    return PurePosixPath(soc, "unified_bank", f"{soc}_{cube_cores(platform)}{FILE_ENDING}")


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


def bank_line(form: Product, record: BankRecord) -> str:
    info = dict(sorted(info_of(form).items()))
    line = {"id": record_id(lookup_key(info)), "info_dict": info, "knowledge": record._asdict()}
    return json.dumps(line | {"op": OPERATOR, "version": 0}, separators=(",", ":"))
