"""The kernel that several operators fall back on when they have nothing to do but copy."""

from ...tiling.splits import Ints
from ..lang.kernel import Kernel


def plain_copy(k: Kernel, first: Ints, count: Ints, size: Ints, buffer_bytes: Ints) -> None:
    """Each core copies its run through two buffers."""
    for start, length, _ in k.pieces(count, size, first):
        pair = k.queue("copy", buffer_bytes, depth=2).at()
        k.copy(pair, k.inputs[0].at(start), [length])
        k.copy(k.output.at(start), pair, [length])
