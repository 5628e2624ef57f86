"""What the readers must know about particular operators."""

from . import pow, transpose
from .call import Call

LIST_ATTRS = ("perm",)  # lists even when they have one entry
NEAR_MISSES = {  # other kernels that a user may take for one of ours
    **dict.fromkeys(("Pows", "Power", "Square"), "Pow"),
    **dict.fromkeys(("TransData", "TransposeD", "ConfusionTransposeD", "TransposeBatchMatMul"), "Transpose"),
    **dict.fromkeys(("MatrixDiagV2", "MatrixDiagV3", "MatrixDiagPart"), "MatrixDiag"),
    **dict.fromkeys(("KvRmsNormRopeCache", "RotaryPositionEmbedding"), "InterleaveRope"),
}
_ADAPTERS = {"Pow": pow.adapt, "Transpose": transpose.adapt}


def adapt(op: str, call: Call) -> Call:
    """Drop the trailing inputs that are no data, and recover the attributes that the record leaves out."""
    return _ADAPTERS[op](call) if op in _ADAPTERS else call
