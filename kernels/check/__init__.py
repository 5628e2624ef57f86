"""Decide whether a port's tiling is safe. Start at `verdict`."""
