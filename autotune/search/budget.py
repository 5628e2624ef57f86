"""The seconds and the simulated instructions that one search may spend."""

import math
import time

# A large problem gets fewer simulations, each being slow. Counting instructions, not seconds, keeps runs repeatable.
_MOST_INSTRUCTIONS = 800_000
_WITHOUT_MODEL = 12  # times as many, where simulating is the only way to learn of a tiling
_LEAST_SIMULATIONS = 3
_GRACE_SECONDS = 0.05  # finishing a small problem is too quick to be worth cutting short
_FINISHING_RUNS = 20  # the time to set aside for retiming and checking a winner, in simulations of the rule


class Budget:
    def __init__(self, timeout: float | None, has_model: bool = True) -> None:
        self._most_instructions = _MOST_INSTRUCTIONS * (1 if has_model else _WITHOUT_MODEL)
        self._started, self._timeout = time.monotonic(), timeout or math.inf
        self.simulations = self.instructions = 0
        self.run_seconds = 0.0  # of the first simulation, which is the rule's
        self.timed_out = False

    def charge(self, instructions: int) -> None:
        """For one simulation that has just ended."""
        if not self.simulations:
            self.run_seconds = self._elapsed()
        self.simulations += 1
        self.instructions += instructions

    @property
    def spent(self) -> bool:
        return self.instructions > self._most_instructions and self.simulations >= _LEAST_SIMULATIONS

    @property
    def half_spent(self) -> bool:
        """What is left is kept for trials that are likely to win."""
        return self.instructions > self._most_instructions / 2

    def out_of_time(self) -> bool:
        """Whether searching must stop, to leave time for checking the winner."""
        allowed = max(self._timeout - _FINISHING_RUNS * self.run_seconds, self._timeout / 4)
        self.timed_out = self.timed_out or self._elapsed() > allowed
        return self.timed_out

    def has_time_for(self, seconds: float) -> bool:
        enough = self._elapsed() + seconds < self._timeout + _GRACE_SECONDS
        self.timed_out = self.timed_out or not enough
        return enough

    def _elapsed(self) -> float:
        return time.monotonic() - self._started
