"""Simulated kernels, and the machine that times, checks and replays them."""
