"""The products that a later release of the vendor's host tiles otherwise than `rule` does.

From matmul/mat_mul_v3/op_host/op_tiling of hicann/ops-nn, at 9.1.0 and at e5c3fa93. No other change there moves a
tiling that is in scope.
"""

from ...errors import ProblemError
from ...platform import Platform
from .chunk_rule import chunk_record
from .form import FRACTAL, Product, cube_cores
from .rule import L2_SHARE, vendor_record
from .scope import refuse_divided_sum, refuse_other_kernels


def other_baseline(form: Product, platform: Platform) -> str | None:
    if form.weight_nz and _nz_weight_changes(form, platform):
        return "from CANN 9.1 on the vendor tiles this NZ weight otherwise, and that tiling is not simulated"
    if not form.weight_nz and _may_keep_x1_in_l1(form):
        return "after CANN 9.1 the vendor keeps x1 in L1 for this shape (key 65569), which is not simulated"
    return None


def _nz_weight_changes(form: Product, platform: Platform) -> bool:
    """From 9.1.0 on, an NZ weight also goes through the steps that 9.0 keeps for ND weights."""
    (m, n, k), cores, record = form.sizes, cube_cores(platform), vendor_record(form, platform)
    try:
        refuse_other_kernels(form, cores, platform.l2_bytes)
        refuse_divided_sum(form, cores)
    except ProblemError:
        return True
    outgrows_l2 = 2 * (m * k + n * k + m * n) > L2_SHARE * platform.l2_bytes
    found_no_l2_tile = outgrows_l2 and record.l2MTileCnt == record.l2NTileCnt == 1
    return found_no_l2_tile or chunk_record(form, cores, record, tiled=True) is not None


def _may_keep_x1_in_l1(form: Product) -> bool:
    """The host's first test. It drops that kernel again where it finds no block that fits."""
    m, n, k = form.sizes
    if form.transpose_x1 or m > 256 or n % FRACTAL or k % FRACTAL:
        return False
    return (9216 <= k <= 20480 and 6144 <= n < 65536) or (6144 <= k < 65536 and 6144 <= n < 16384)
