"""Learn a rule for a whole family of shapes. `autotune.families` holds what a rule is.

Start at `family.distil_family`. Shapes are drawn (`shapes`) and a few are tuned. The winners show which layouts matter
(`structures`) and are restated as formulas (`plans`). The cost model fills a `table` of shapes by plans, a `tree` is
fitted to it, and `trials` simulate that tree. `safety` checks it before it is stored.
"""
