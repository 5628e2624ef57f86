"""A matrix product as the host sees it: y[M, N] = x1 . x2 + bias."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from reprlib import repr as brief
from typing import NamedTuple

from ...errors import ProblemError
from ...operator import Form, Tensor
from ...platform import Platform, architecture
from ...problem import Problem
from ...splits import up
from .record import BankRecord, parse_record

FRACTAL = 16  # the cube works on squares of this side, and FRACTAL_NZ stores them
ALIGNED = 128  # a length that is no multiple of this is *ragged*
MOST_LENGTH = 2**31 - 1
_SHORT = (16, 32, 48, 64, 80, 96, 112, 128, 192)  # ragged rows that the load pipe still takes as they are
_LONGEST_ROW = 65535


class Stored(NamedTuple):
    """The two axes of an operand, as it lies in memory."""

    outer: int
    inner: int

    @property
    def padded_elements(self) -> int:
        return math.prod(up(length, FRACTAL) for length in self)

    @property
    def short_rows(self) -> bool:
        return self.inner in _SHORT

    @property
    def awkward_rows(self) -> bool:
        return not self.short_rows and (ragged(self.inner) or self.inner > _LONGEST_ROW)


@dataclass(frozen=True)
class Product(Form):
    """`sizes` is (M, N, K). The two dtypes take the same tilings, so they share a record."""

    transpose_x1: bool
    transpose_x2: bool
    weight_nz: bool
    bias: bool
    bank_record: BankRecord | None  # the installed record that takes the place of the rule

    @property
    def layout(self) -> str:
        return "NT"[self.transpose_x1] + "NT"[self.transpose_x2]

    @property
    def x1(self) -> Stored:
        m, _, k = self.sizes
        return Stored(k, m) if self.transpose_x1 else Stored(m, k)

    @property
    def x2(self) -> Stored:
        _, n, k = self.sizes
        return Stored(n, k) if self.transpose_x2 else Stored(k, n)

    @property
    def terms(self) -> int:
        m, n, k = self.sizes
        return m * n * k

    @property
    def replay_bytes(self) -> int:
        """A term costs a replay about as much as a byte of a plain copy's output."""
        return max(self.terms, self.moved_bytes)

    @property
    def baseline(self) -> str:
        return self.bank_record.digest if self.bank_record else ""

    def shapes_for(self, m: int, n: int, k: int) -> list[list[int]]:
        """Of a product that differs from this one only in its sizes."""
        factors = [[k, m] if self.transpose_x1 else [m, k], [n, k] if self.transpose_x2 else [k, n]]
        return [*factors, [n]] if self.bias else factors

    def conversions(self, cores: int) -> tuple[bool, bool]:
        """Whether the kernel first copies x1, and x2, into FRACTAL_NZ. No tiling can change that."""
        m, n, k = self.sizes
        if self.transpose_x2:
            large = not self.transpose_x1 and cores == 24 and k == 16384 and 4096 <= m <= 4480 and n >= 7168
        else:
            large = n % 16384 == 0 and k >= 6656 and m >= 4096 + (cores != 24)
        return self.x1.awkward_rows, not self.weight_nz and (self.x2.awkward_rows or large)


def ragged(length: int) -> bool:
    return length % ALIGNED != 0


def cube_cores(platform: Platform) -> int:
    if not (cores := platform.core_count(architecture(platform.arch).cores["cube"])):
        raise ProblemError(f"{platform.name} has too few vector cores to have a cube core")
    return cores


def product_of(problem: Problem) -> Product:
    flags = [_flag(problem.attrs, name) for name in ("transpose_x1", "transpose_x2", "weight_nz")]
    x1, x2, *bias = problem.shapes
    for name, shape in (("x1", x1), ("x2", x2)):
        if len(shape) != 2:
            hint = "; batches belong to BatchMatMulV3, and a FRACTAL_NZ weight is given by its 2-D shape and weight_nz"
            raise ProblemError(f"{name} must have 2 axes, not {len(shape)}{hint * (len(shape) > 2)}")
        if not 1 <= min(shape) <= max(shape) <= MOST_LENGTH:
            raise ProblemError(f"each axis of {name} must be from 1 to {MOST_LENGTH:,} long, and it is {list(shape)}")
    (m, k), (other_k, n) = x1[:: -1 if flags[0] else 1], x2[:: -1 if flags[1] else 1]
    if k != other_k:
        raise ProblemError(
            f"K is {k} in x1 and {other_k} in x2. Shapes are as stored: x1 is [M, K], or [K, M] with transpose_x1, "
            "and x2 is [K, N], or [N, K] with transpose_x2"
        )
    if bias and bias[0] != (n,):
        raise ProblemError(f"the bias must have the shape [{n}], not {list(bias[0])}")
    plain, padded = (m * k, n * k), (Stored(m, k).padded_elements, Stored(n, k).padded_elements)
    tensors = [
        Tensor("x1", plain[0], problem.dtype),
        Tensor("x2", padded[1] if flags[2] else plain[1], problem.dtype),
        *[Tensor("the bias", n, "float32")] * len(bias),  # the wider of its dtypes
        Tensor("y", m * n, problem.dtype, "output"),
        Tensor("the converted x1", padded[0], problem.dtype, "workspace"),
        Tensor("the converted x2", padded[1], problem.dtype, "workspace"),
        Tensor("the partial sums", m * up(n, ALIGNED), "float32", "workspace"),
    ]
    kind = "NT"[flags[0]] + "NT"[flags[1]] + (" nz" if flags[2] else "") + (" bias" if bias else "")
    installed = problem.attrs.get("bank_record")  # empty if the installed bank was seen to have none
    record = None if installed in (None, []) else parse_record(installed)
    return Product.of(kind, (m, n, k), tensors, *flags, bool(bias), record)


def _flag(attrs: Mapping[str, object], name: str) -> bool:
    value = attrs.get(name) or False
    if str(value).lower() not in ("true", "false", "1", "0"):
        raise ProblemError(f"{name} must be true or false, not {brief(value)}")
    return str(value).lower() in ("true", "1")
