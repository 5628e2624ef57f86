"""The store of tuned tilings."""
