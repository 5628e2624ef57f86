"""Distilled rules as data: a `family` of shapes, and a `rule` that gives each of them knobs by `formula`.

`autotune.distil` learns them. This package only evaluates them, on ints, arrays and symbols alike, so `lookup` and the
generated C++ run the same functions. It loads no simulator.
"""
