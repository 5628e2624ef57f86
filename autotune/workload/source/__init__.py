"""Read a profile's rows for operators that are given as source. Start at `checkouts.py`."""
