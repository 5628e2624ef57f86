"""The simulator's version, apart from the simulator so that a lookup can read it without loading numba."""

SIMULATOR = "3"  # raise it with any change to the simulator that moves a simulated time
