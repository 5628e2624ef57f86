"""The kernels behind declarations."""
