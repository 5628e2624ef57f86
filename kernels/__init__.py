"""Simulated kernels, and the simulator that times, checks and replays them."""
