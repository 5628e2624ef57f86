"""One simulated kernel and one NumPy reference per operator."""
