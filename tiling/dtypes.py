"""Element types: their sizes, and the spellings that frameworks and profilers give them."""

from functools import lru_cache

from .errors import ProblemError

ELEMENT_BYTES = {
    **dict.fromkeys(("int8", "uint8", "bool", "hifloat8", "float8_e5m2", "float8_e4m3fn"), 1),
    **dict.fromkeys(("float16", "bfloat16", "int16", "uint16"), 2),
    **dict.fromkeys(("float32", "int32", "uint32"), 4),
    **dict.fromkeys(("float64", "int64", "uint64", "complex64"), 8),
}
FLOATS = ("float16", "bfloat16", "float32")

_SPELLINGS = {
    **{name: name for name in ELEMENT_BYTES},
    **dict.fromkeys(("half", "fp16", "f16"), "float16"),
    **dict.fromkeys(("bf16", "bfloat"), "bfloat16"),
    **dict.fromkeys(("float", "fp32", "f32"), "float32"),
    **dict.fromkeys(("double", "fp64", "f64"), "float64"),
    **{f"{short}{bits}": f"{long}{bits}" for short, long in (("i", "int"), ("u", "uint")) for bits in (8, 16, 32, 64)},
    "long": "int64",
    "boolean": "bool",
}


@lru_cache(maxsize=256)
def dtype_name(spelling: str) -> str:
    """Return our name for `FLOAT`, `DT_BF16`, `torch.half` and the like."""
    word = spelling.strip().lower().rpartition(".")[2].removeprefix("dt_").removeprefix("acl_").removesuffix("_t")
    if word not in _SPELLINGS:
        raise ProblemError(f"unknown dtype {spelling!r}; known: {', '.join(ELEMENT_BYTES)}")
    return _SPELLINGS[word]
