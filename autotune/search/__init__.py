"""The search: candidates scored by the cost model, and finalists timed on the machine."""
