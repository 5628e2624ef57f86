"""Distil families into a store: skip those that it has, and commit each rule as it is ready."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from ...costmodel.library import model_for
from ...db.location import Db
from ...db.record import Policy
from ...db.store import Store
from ...tiling.errors import ProblemError
from ..families.family import Family
from ..families.stored import entry_of, rule_of
from ..jobs.workers import Workers, open_workers, usable_cores
from ..options import JobOptions, Search
from ..records import policy_of, stamp_of
from ..results import Failure
from .result import Distilled
from .spread import Setting, Spread

_SHAPES_PER_WORKER = 100  # a family this small is done sooner than a second worker can start


def distil_families(
    families: Sequence[Family], db: Db, options: JobOptions, report: Callable[[Family, str], None]
) -> Generator[Distilled | Failure, None, None]:
    """One outcome for each family, in order. `report` is told what is being done for which."""
    with ExitStack() as stack:
        store, workers = stack.enter_context(Store(db)), None
        for family in families:
            if family.case.operator.deployment.route == "bank":
                advice = "`tiletune tune` takes the same sweep, and tunes each of its shapes"
                yield Failure(family.to_json(), f"a rule needs the C++ header, not --format bank. {advice}")
                continue
            if stored := None if options.force else _stored(store, family, options):
                yield stored
                continue
            workers = workers or stack.enter_context(closing(_open_workers(families, options)))
            yield _distil(store, family, options, workers, report)


def _open_workers(families: Sequence[Family], options: JobOptions) -> Workers:
    worthwhile = min(usable_cores(), 1 + sum(family.count for family in families) // _SHAPES_PER_WORKER)
    jobs = 1 if options.needs_this_process else options.jobs or worthwhile
    return open_workers(jobs, options, jobs, options.cluster)


def _policy(options: JobOptions) -> Policy:
    """By default, too, every checked shape has its addresses checked and some are replayed."""
    return policy_of(options, options.verify or "data")


def _stored(store: Store, family: Family, options: JobOptions) -> Distilled | None:
    case, policy = family.case, _policy(options)
    for entry in store.rules(case.operator.name, case.platform.digest):
        fits = entry.policy in (policy, policy._replace(verified="data"))
        if fits and (entry.key.kind, entry.stamp) == (family.key, stamp_of(case)):
            with suppress(ProblemError):
                rule = rule_of(entry, case)
                found = Distilled.of(replace(rule, family=replace(rule.family, case=case)), cached=True)
                hurried = found.findings.timed_out and options.timeout is None
                whole = Search(*found.findings.search).covers(options.search)
                if whole and not hurried and (found.findings.all_replayed or options.verify != "data"):
                    return found
    return None


def _distil(
    store: Store, family: Family, options: JobOptions, workers: Workers, report: Callable[[Family, str], None]
) -> Distilled | Failure:
    from .family import distil_family  # a job with nothing to do loads neither numba nor Optuna

    setting = Setting(family, options, model_for(family.case.platform))
    try:
        rule = distil_family(Spread(setting, workers, lambda doing: report(family, doing)))
    except ProblemError as error:
        return Failure(family.to_json(), str(error))
    store.put(entry_of(rule, _policy(options)))
    return Distilled.of(rule, cached=False)
