"""Predicts the simulated time of whole batches of tilings."""
