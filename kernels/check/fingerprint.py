"""Tell whether boxes cover a range of addresses exactly once, in a time that does not grow with their size.

The fingerprint of some addresses is the sum of x^address modulo a prime. Along an axis of a box that sum is a
geometric series, so a box's fingerprint is a product with a factor for each axis. Two different sets of addresses below
n have the same fingerprint for fewer than n of the 2^61 values of x: one chance in 10^8 at the largest tensor.
"""

from functools import cache

import numpy as np

from ..jit import helper, int64, jit
from ..lang.isa import Array

PRIME = 2**61 - 1
_X = 0x1B873593CC9E2D51  # arbitrary


def of_run(count: int) -> int:
    """Of the addresses from 0 up to `count`."""
    return (pow(_X, count, PRIME) - 1) * pow(_X - 1, -1, PRIME) % PRIME


def of_boxes(offsets: Array, runs: Array, kind: Array, boxes: Array) -> int:
    """Each entry has an offset, a kind, and in `runs` the steps and the slope of each folded loop around it.

    `boxes` has a row for each kind: whether it counts, its extents, and its strides. No address may be negative.
    """
    return int(_sum_boxes(_powers(), offsets, runs, kind, boxes, *np.zeros((2, len(boxes)), np.int64)))


@cache
def _powers() -> Array:
    """x to the power of each value of each byte of an exponent."""
    table = np.ones((8, 256), np.int64)
    for byte in range(8):
        base, value = pow(_X, 256**byte, PRIME), 1
        table[byte, 1:] = [value := value * base % PRIME for _ in range(255)]
    return table


@helper
def _reduced(value: int) -> int:
    value = (value >> 61) + (value & PRIME)
    return value - PRIME if value >= PRIME else value


@helper
def _times(a: int, b: int) -> int:
    """In halves of 31 bits, since 2^61 is 1 modulo the prime."""
    a_high, a_low, b_high, b_low = a >> 31, a & 2**31 - 1, b >> 31, b & 2**31 - 1
    cross = a_high * b_low + a_low * b_high
    return _reduced(2 * a_high * b_high + (cross >> 30) + ((cross & 2**30 - 1) << 31) + _reduced(a_low * b_low))


@helper
def _power(powers: Array, exponent: int) -> int:
    value = int64(1)
    for byte in range(8):
        digit = exponent >> 8 * byte & 255
        if digit:
            value = _times(value, powers[byte, digit])
    return value


@helper
def _series(ratio: int, terms: int) -> int:
    """1 + ratio + ... by doubling."""
    total, so_far, block = 0, int64(1), int64(1)  # `block` sums as many terms as this bit of `terms` is worth
    while terms > 0:
        if terms & 1:
            total, so_far = _reduced(total + _times(so_far, block)), _times(so_far, ratio)
        block, ratio, terms = _times(block, _reduced(1 + ratio)), _times(ratio, ratio), terms >> 1
    return total


@jit
def _sum_boxes(
    powers: Array, offsets: Array, runs: Array, kind: Array, boxes: Array, factors: Array, below: Array
) -> int:
    """The last two are scratch, by kind: the box's own fingerprint, and how far negative strides reach below it."""
    rank, total = boxes.shape[1] // 2, 0
    for each in range(len(boxes)):
        factors[each] = boxes[each, 0]
        for axis in range(rank if boxes[each, 0] else 0):
            extent, stride = boxes[each, 1 + axis], boxes[each, 1 + rank + axis]
            factors[each] = _times(factors[each], _series(_power(powers, abs(stride)), extent))
            below[each] += min(0, (extent - 1) * stride)
    for entry in range(len(kind)):
        factor = factors[kind[entry]]
        if factor:
            lowest = offsets[entry] + below[kind[entry]]
            for loop in range(len(runs)):
                steps, slope = runs[loop, 0, entry], runs[loop, 1, entry]
                if steps > 1:
                    factor = _times(factor, _series(_power(powers, abs(slope)), steps))
                    lowest += min(0, (steps - 1) * slope)
            total = _reduced(total + _times(factor, _power(powers, lowest)))
    return total
