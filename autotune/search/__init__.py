"""Find a better tiling for one problem. Start at `tune.tune_case`.

`space` is what may be tried, and `candidates` the part of it that the cost model has scored. `study` runs Optuna's
trials, which by default `proposers` picks and `sampler` hands to Optuna. `finalists` are the tilings that were
simulated, and `choose` picks the winner among them by the conditions in `gain`. `quick` searches without Optuna.
"""
