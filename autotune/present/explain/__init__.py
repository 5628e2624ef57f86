"""Say why a problem has the tiling that it has. Start at `gather.explain_case`.

`explanation` holds what is said, and loads no simulator. `gather` repeats the search for its trials. `slices`
and `time_spent` each ask the simulator one more question, and `page` draws the answers.
"""
