"""What an operator in another package builds on: an `Operator` for the host side, a `Device` for its kernel.

Nothing here loads numba. `tiletune.plugin.contract` has the tests that every operator must pass.
"""

from ..kernels.lang.device import Device, TilingData
from ..kernels.lang.isa import INDEX, ZEROS, Accumulate, Apply, Copy, Count
from ..kernels.lang.kernel import Kernel
from ..kernels.lang.values import calculate, from_bits, random_floats, to_bits
from ..tiling.dtypes import ELEMENT_BYTES
from ..tiling.operator import Form, Launch, Operator, Template, Tensor
from ..tiling.platform import Platform
from ..tiling.space import Knob, Knobs, Layout, cores, factor
from ..tiling.splits import cdiv, cut, maximum, minimum, share, up, where
from ..tiling.struct import Struct

__all__ = [
    "ELEMENT_BYTES",
    "INDEX",
    "ZEROS",
    "Accumulate",
    "Apply",
    "Copy",
    "Count",
    "Device",
    "Form",
    "Kernel",
    "Knob",
    "Knobs",
    "Launch",
    "Layout",
    "Operator",
    "Platform",
    "Struct",
    "Template",
    "Tensor",
    "TilingData",
    "calculate",
    "cdiv",
    "cores",
    "cut",
    "factor",
    "from_bits",
    "maximum",
    "minimum",
    "random_floats",
    "share",
    "to_bits",
    "up",
    "where",
]
