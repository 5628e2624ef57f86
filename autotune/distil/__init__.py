"""Learn a rule for a whole family of shapes. `autotune.rules` holds what a rule is.

Start at `family.distil_family`. Shapes are drawn (`shapes`) and a few are tuned. The winners
show which layouts matter (`structures`) and are restated as formulas (`plans`). The cost model fills a `table` of
shapes by plans, from which a `tree` is cut, and `trials` run it on the machine. `safety` checks it before it is stored.
"""
