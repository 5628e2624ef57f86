"""Operators given as Ascend C source: their folders, the compiler, and their own host functions."""
