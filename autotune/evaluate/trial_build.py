"""Compile a source operator's kernel for no problem in particular, to learn whether it compiles at all."""

from ...kernels.source.program import Kernel
from ...tiling.source.definition import DTYPE_NUMBERS, Definition
from ...tiling.source.operator import SourceOperator


def build_kernel(operator: SourceOperator, definition: Definition) -> None:
    """For one combination of dtypes and one key. Raises `CompileError`."""
    operands = (*definition.inputs, *definition.outputs)
    usual = operands[0].dtypes.index("float16") if "float16" in operands[0].dtypes else 0
    dtypes = {each.name: each.dtypes[usual] for each in operands}
    dtype = operands[0].dtypes[usual]
    kernel = Kernel(operator.folder, definition, dtypes, entry_name=operator.settings.entry_for(dtype))
    kernel.program(_some_key(definition, dtype))


def _some_key(definition: Definition, dtype: str) -> int:
    """One that the kernel declares. No problem is at hand for which the host could choose one."""
    key = shift = 0
    for _, kind, bits, values in definition.template:
        is_own_dtype = kind in ("type", "dtype") and DTYPE_NUMBERS[dtype] in values
        key |= (DTYPE_NUMBERS[dtype] if is_own_dtype else 0 if kind == "uint" or not values else values[0]) << shift
        shift += bits
    if definition.template or None in definition.keyed_structs:
        return key
    return next(iter(definition.keyed_structs), None) or 0
