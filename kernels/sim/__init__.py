"""The simulator. Start at `timing.Schedule`."""
