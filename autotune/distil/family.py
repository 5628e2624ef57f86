"""Distil one family: learn a tree, check it, and judge it on shapes that it was not learnt from. Touches no store."""

import math
import random
from collections.abc import Collection
from dataclasses import asdict
from statistics import geometric_mean
from typing import Any

from ..families.rule import Rule, Tree, choose
from . import shapes
from .learn import Learner
from .result import Findings
from .safety import Checker
from .shapes import Point, values_at
from .spread import Spread
from .tidy import tidy
from .trials import Attempt, Winner, retime, run_trial, tune_shape

_HELD_OUT, _DRAWS = 32, 400
_NO_GAIN = 1e-3


def distil_family(spread: Spread) -> Rule:
    family, options, _ = spread.setting
    rng = random.Random(options.seed)
    learner = Learner(spread, rng)
    checker = Checker(spread, rng, tidy(family, learner.learn()))
    tree = tidy(family, checker.check(learner.table.points))
    findings = Findings(**_gains(spread, rng, tree, learner), **_checks(spread, checker))
    keys = sorted({trial.vendor_key for trial in checker.trials.values()})
    return Rule(family, tree, tuple(keys), options.same_key, asdict(findings))


def _unseen(spread: Spread, rng: random.Random, seen: Collection[Point]) -> list[Point]:
    drawn = shapes.typical(spread.setting.family, rng, _DRAWS)
    unseen = sorted((point for point in set(drawn) if point not in seen), key=lambda point: (math.prod(point), point))
    return unseen[:: len(unseen) // _HELD_OUT + 1]


def _gains(spread: Spread, rng: random.Random, tree: Tree, learner: Learner) -> dict[str, Any]:
    unseen = _unseen(spread, rng, set(learner.table.points))
    outcomes = zip(unseen, spread.map("tuning held-out shapes", tune_shape, unseen))
    held_out = {point: winner for point, winner in outcomes if isinstance(winner, Winner)}
    winners = held_out or learner.tuned
    attempts = [Attempt(point, choose(tree, values_at(spread.setting.family, point))) for point in winners]
    trials = spread.map("simulating", run_trial, attempts)
    speedup = geometric_mean(trial.vendor_us / trial.time_us for trial in trials if trial)
    tuned = geometric_mean(winner.speedup for winner in winners.values())
    retimed = spread.map("retiming", retime, attempts)
    usual = [trial.vendor_us / trial.time_us if trial else 1 for trial in trials]
    by_chip = [
        geometric_mean(speedups.get(chip, same) for speedups, same in zip(retimed, usual))
        for chip in {chip for speedups in retimed for chip in speedups if chip[0] == "perturbed"}
    ]
    return {
        "timed_out": any(winner.timed_out for winner in learner.tuned.values()),
        "search": tuple(spread.setting.options.search),
        "held_out": len(held_out),
        "speedup": speedup,
        "tuned_speedup": tuned,
        "gain_kept": math.log(speedup) / math.log(tuned) if math.log(tuned) > _NO_GAIN else None,
        "speedup_range": (min([speedup, *by_chip]), max([speedup, *by_chip])),
    }


def _checks(spread: Spread, checker: Checker) -> dict[str, Any]:
    trials = checker.trials
    applied = [trial for trial in trials.values() if trial.applied]
    worst = max(trials, key=lambda point: trials[point].slowdown)
    return {
        "worst": trials[worst].slowdown,
        "worst_at": values_at(spread.setting.family, worst),
        "checked": _statement(checker),
        "every_shape": checker.exhaustive,
        "all_replayed": spread.setting.options.verify == "data",
        "shapes_checked": len(trials),
        "handed_back": checker.handed_back,
        "vendor_unfit": sum(not (trial.applied or trial.vendor_may_stay) for trial in trials.values()),
        "forced": any(trial.forced for trial in applied),
        "unconfirmed": tuple(dict.fromkeys(choice for trial in applied for choice in trial.unconfirmed)),
        "bit_change": next((trial.bit_change for trial in applied if trial.bit_change), None),
    }


def _statement(checker: Checker) -> str:
    shapes = f"{len(checker.trials):,} shapes"
    which = f"all {shapes}" if checker.exhaustive else f"{shapes}, on the edges of every branch and at random"
    replayed = f"; {len(checker.replayed):,} replayed on data" if checker.replayed else ""
    return f"addresses checked on {which}{replayed}"
