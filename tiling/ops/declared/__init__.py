"""Kernels that a TOML file declares: elementwise ones, and ones that reduce along rows."""
