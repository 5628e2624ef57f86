"""Load, compute, store kernels that are declared in TOML."""
