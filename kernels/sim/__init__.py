"""The simulator. Start at `timing`."""
