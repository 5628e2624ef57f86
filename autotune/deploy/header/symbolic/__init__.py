"""Turn a Python function of integers into C++, by running it on symbols. Start at `explore.trace`.

`sums` is the algebra, `symbols` gives it Python's operators, `writer` spells it as C++, and `explore` follows every
branch. The C++ gives what Python would give on ints, or returns false: where Python divides by zero, and where a
number that is needed does not fit in 64 bits.
"""
