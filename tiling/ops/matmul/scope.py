"""Refuse the products that the vendor's rule hands to a kernel that tiletune does not simulate."""

from typing import NoReturn

from ...errors import ProblemError
from ...splits import cdiv, up
from .chunk_rule import LONG_SUM
from .form import Product, ragged


def _refuse(what: str, does: str) -> NoReturn:
    raise ProblemError(f"out of scope: for {what} the vendor {does}")


def refuse_other_kernels(form: Product, cores: int, l2_bytes: float) -> None:
    m, n, k = form.sizes
    if form.layout == "NT" and m <= 128 and not (form.bias or form.weight_nz or any(form.conversions(cores))):
        _refuse("a linear layer of up to 128 rows", "asks MatMulV2's closed tiler, so there is no baseline to beat")
    if _keeps_x2_in_l1(form, cores):
        _refuse("very many rows times a small x2", "keeps x2 in L1, with a kernel that is not simulated")
    if k == 1536 and min(m, n) == 384 and max(m, n) >= 49152 and not ragged(max(m, n)) and m * n <= 0.1625 * l2_bytes:
        _refuse("K = 1536 and a side of 384", "uses a special order of chunks, which is not simulated")


def _keeps_x2_in_l1(form: Product, cores: int) -> bool:
    m, n, k = form.sizes
    if (
        not form.transpose_x1
        and m >= 512 * cores
        and n < 256
        and 128 % n
        and (k <= 128 or k == 256)
        and max(n, k) >= 16
    ):
        return True
    if k <= 256 and m > 16 * max(k, n) and (n == 384 or (n % 32 == 0 and n <= 256)):
        return not form.conversions(cores)[1] and (not form.transpose_x2 or form.x2.short_rows)
    if form.layout == "NT" and not form.bias and n == k == 512 and 30848 <= m <= 98048:
        return cdiv(m, 128) % 12 in range(1, 7)
    return False


def refuse_divided_sum(form: Product, cores: int) -> None:
    """For a product that the chunk kernel has not taken."""
    m, n, k = form.sizes
    rows, columns = cdiv(m, 128), cdiv(n, 128)
    blocks = rows * columns
    fills_rounds = min(rows, columns) >= 4 and ragged(n) and blocks > 0.8 * up(blocks, cores)
    if (
        (form.layout != "NT" and k >= 384 * cores and blocks < cores // 2)
        or (form.layout == "TN" and 1000 <= k <= 4608 and max(m, n) <= 256)
        or (k >= LONG_SUM and not fills_rounds)
    ):
        _refuse("a long sum into a small y", "divides K among the cores, with a kernel that is not simulated")
