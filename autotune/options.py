"""What a search and a job are asked for.

This is the one list of the options of `tune`. The command line makes its flags from these fields, and the Python
functions their keyword arguments.
"""

# ruff: noqa: RUF009 (`_option` makes a `field`)

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeVar, get_args

from ..db.record import Verified, tiling_digest
from ..tiling.case import Case, resolve
from ..tiling.errors import InputError, ProblemError
from ..tiling.operator import Form, Tiling
from ..tiling.problem import Problem
from .evaluate import bit_change

if TYPE_CHECKING:
    from optuna import Study
    from optuna.samplers import BaseSampler
    from optuna.storages import BaseStorage
    from optuna.trial import FrozenTrial

T = TypeVar("T")
SamplerName = Literal["screen", "tpe", "random", "exhaustive"]
DEFAULT_MIN_GAIN = 3.0
OTHER_BITS = "can change the output's bits, which only --no-same-bits allows"
NEIGHBOURS = 3  # the stored shapes that a search or a lookup takes hints from

# The largest outputs that are replayed on data unless `verify` says otherwise.
REPLAY_BYTES = 64 * 2**20  # of a winner
CHECK_REPLAY_BYTES = 256 * 2**20  # of a tiling given to `check`
LOOKUP_REPLAY_BYTES = 2**20  # of a tiling that a lookup adapts


class Search(NamedTuple):
    """How hard a search looks."""

    sampler: str
    trials: int

    @classmethod
    def usual(cls, sampler: str) -> "Search":
        return cls(sampler, {"screen": 240, "exhaustive": 20_000}.get(sampler, 300))

    def covers(self, asked: "Search") -> bool:
        """Whether its result spares the other search. Only the two samplers that screen the space cover others."""
        if self.sampler == asked.sampler:
            return self.trials >= asked.trials
        whole = self.sampler in ("screen", "exhaustive") and self.trials >= Search.usual(self.sampler).trials
        return whole and asked.sampler != "exhaustive" and asked.trials <= Search.usual(asked.sampler).trials


def _option(default: T, group: str, text: str) -> T:
    """`group` and `text` are shown by `--help` and by `help()`."""
    return field(default_factory=lambda: default, metadata={"default": default, "group": group, "help": text})


@dataclass(frozen=True)
class Options:
    """What the search of one problem is asked for."""

    seed: int = _option(0, "Search", "Makes the search repeatable.")
    trials: int | None = _option(None, "Search", "The most trials. Default: the sampler's own.")
    timeout: float | None = _option(None, "Search", "Seconds for each problem; gives the best so far.")
    sampler: "SamplerName | BaseSampler" = _option(
        "screen", "Search", "What proposes the trials. From Python, also any Optuna sampler."
    )
    verify: Verified | None = _option(None, "Search", "How winners are checked. Default: data up to 64 MiB.")
    same_key: bool = _option(False, "Steering", "Only tilings with the key that the vendor would choose.")
    min_gain: float = _option(
        DEFAULT_MIN_GAIN, "Search", "The percent that a gain must pass. 0 gives the simulated best, with no margin."
    )
    force: bool = _option(False, "Job", "Tune stored problems again.")
    same_bits: bool = _option(True, "Steering", "Only tilings whose output cannot differ from the baseline's by a bit.")
    max_cores: int | None = _option(None, "Steering", "Only tilings that launch at most this many blocks.")
    cores_only: bool = _option(
        False, "Steering", "Only the host's own tilings for fewer cores, which a core limit deploys with no rebuild."
    )
    pins: Mapping[str, int] = _option({}, "Steering", "Only tilings whose knobs have these values.")
    offers: Sequence[Tiling | Mapping[str, Any]] = _option((), "Steering", "Tilings of your own, to try as candidates.")
    storage: "str | BaseStorage | None" = _option(
        None, "Search", "An Optuna storage that keeps each problem's study, such as sqlite:///studies.db."
    )
    callbacks: "Sequence[Callable[[Study, FrozenTrial], None]]" = _option(
        (), "Search", "Optuna callbacks, called after each trial."
    )

    withdrawn: frozenset[str] = frozenset()  # set by the job: digests of this problem's tilings that a device refuted

    def __post_init__(self) -> None:
        # By hand, since msgspec refuses NumPy's integers, and loading it would slow every cold lookup.
        named = self.sampler in get_args(SamplerName)
        for holds, complaint in (
            (_whole(self.seed, 0) and self.seed < 2**32, f"seed must be from 0 to {2**32 - 1}"),
            (self.trials is None or _whole(self.trials, 1), "trials must be at least 1"),
            (self.timeout is None or (_number(self.timeout) and self.timeout > 0), "timeout must be above 0"),
            (
                named or hasattr(self.sampler, "sample_relative"),
                f"sampler must be one of {', '.join(get_args(SamplerName))}, or an Optuna sampler",
            ),
            (self.verify in (None, *get_args(Verified)), "verify must be addresses or data"),
            (_number(self.min_gain) and 0 <= self.min_gain < math.inf, "min-gain must be a percentage of 0 or more"),
            (self.max_cores is None or _whole(self.max_cores, 1), "max-cores must be at least 1"),
            (
                isinstance(self.pins, Mapping) and all(_whole(value, 0) for value in self.pins.values()),
                "pins must give each knob's name a whole number",
            ),
            (_list_of(self.offers, spells_a_tiling), "offers must be a list of tilings, or of {'knobs': {...}}"),
            (_list_of(self.callbacks, callable), "callbacks must be a list of functions"),
        ):
            if not holds:
                raise InputError(complaint)
        object.__setattr__(self, "pins", {str(name): int(value) for name, value in sorted(self.pins.items())})

    @classmethod
    def of(cls, given: Mapping[str, Any], names: Sequence[str] = ()) -> Self:
        """From keyword arguments. `names` are those that the caller takes, if not all."""
        names = names or [option.name for option in fields(cls) if option.metadata]
        if unknown := sorted(set(given) - set(names)):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}; the options are {', '.join(names)}")
        return cls(**given)

    @property
    def needs_this_process(self) -> bool:
        """Whether it holds objects of the caller's, which a worker would only get copies of."""
        return bool(self.callbacks) or not (isinstance(self.sampler, str) and isinstance(self.storage, str | None))

    @property
    def search(self) -> Search:
        sampler = self.sampler
        name = sampler if isinstance(sampler, str) else getattr(sampler, "name", type(sampler).__name__)
        trials = int(self.trials or Search.usual(name).trials)
        return Search(f"{name} with callbacks" if self.callbacks else name, trials)  # they can stop it at any trial

    def judges_each_tiling(self, case: Case, keeps_bits: bool = False) -> bool:
        """Whether `admits` can refuse a tiling for more than its key, its knobs and its block dim."""
        for_bits = self.same_bits and case.operator.can_change_bits and not keeps_bits
        return for_bits or bool(self.withdrawn or case.left_alone)

    def offered(self, case: Case) -> list[Tiling]:
        """The offers that are meant for this problem: those that name it, and those that name none."""
        rows = (offer.to_json() if isinstance(offer, Tiling) else offer for offer in self.offers)
        return [_offered_tiling(case, row) for row in rows if _is_for(case, row)]

    def admits(self, case: Case, tiling: Tiling) -> bool:
        """Whether a tiling may win. The baseline is held to this too, and stays the baseline if it fails."""
        return self.objection(case, tiling) is None

    def objection(self, case: Case, tiling: Tiling) -> str | None:
        """Why a tiling may not win."""
        return self.broken_limit(case, tiling) or (OTHER_BITS if self.same_bits and bit_change(case, tiling) else None)

    def broken_limit(self, case: Case, tiling: Tiling) -> str | None:
        """Any objection but that to other bits."""
        if case.left_alone and tiling != case.rule:
            return f"may not be used: {case.left_alone}"
        if self.same_key and tiling.key != case.rule.key:
            return "has another key (--same-key)"
        if self.max_cores is not None and tiling.block_dim > self.max_cores:
            return f"launches {tiling.block_dim} blocks (--max-cores {self.max_cores})"
        if self.cores_only and tiling not in case.core_limits:
            return "is not what the host gives under any core limit (--cores-only)"
        for name, value in self.pins.items():
            if tiling.knobs.get(name) != value:
                return f"does not have {name}={value} (--pin)"
        if self.withdrawn and tiling_digest(tiling.key, tiling.block_dim, case.storable(tiling)) in self.withdrawn:
            return "has failed on a device"
        return None

    def margin(self, case: Case) -> float:
        """The percent that a gain must pass. An operator can ask for more, unless the margin is turned off."""
        return self.min_gain and max(self.min_gain, case.operator.gain_policy.least_percent)

    def verification(self, form: Form) -> Verified:
        return "data" if form.always_replayed else self.verify or default_verification(form)


@dataclass(frozen=True)
class JobOptions(Options):
    """What a job is asked for: the options of each search, where searches run, and the device that judges them."""

    jobs: int | None = _option(None, "Job", "Worker processes. Default: one for each core.")
    cluster: str | None = _option(None, "Job", "The address of a Dask scheduler.")
    measure: str | None = _option(None, "Device", "A command that times a tiling on your chip.")
    repeats: int = _option(5, "Device", "Runs of that command for each tiling.")
    measure_timeout: float = _option(120, "Device", "Seconds after which a run is ended.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.jobs is None or _whole(self.jobs, 1)):
            raise InputError("jobs must be at least 1")
        if not _whole(self.repeats, 1):
            raise InputError("repeats must be at least 1")
        if self.needs_this_process and (self.cluster or (self.jobs or 1) > 1):
            raise InputError(
                "a sampler object, a storage object and callbacks work in this process only: "
                "leave out jobs and cluster, or give the sampler by name and the storage by URL"
            )


def option_fields(*names: str) -> list[Field[Any]]:
    """The named options, or else all of them."""
    every = {option.name: option for option in fields(JobOptions) if option.metadata}
    return [every[name] for name in names or every]


def default_verification(form: Form) -> Verified:
    return "data" if form.always_replayed or form.replay_bytes <= REPLAY_BYTES else "addresses"


def spells_a_tiling(offer: object) -> bool:
    keys = "tiling_key", "tiling_data", "bytes", "knobs", "template"
    return isinstance(offer, Tiling) or (isinstance(offer, Mapping) and any(offer.get(key) for key in keys))


def _is_for(case: Case, row: Mapping[str, Any]) -> bool:
    if "op" not in row:
        return True
    named = resolve(Problem.parse(row, case.problem.platform))
    same_place = (named.operator.name, named.platform) == (case.operator.name, case.platform)
    return same_place and named.form.identity == case.form.identity


def _offered_tiling(case: Case, row: Mapping[str, Any]) -> Tiling:
    """Bytes count before knobs. Knobs that give the same bytes are kept with them, as a start for nearby shapes."""
    tiling = case.tiling_in(row)
    if row.get("knobs") and not tiling.knobs:
        with suppress(ProblemError):
            if (spelled := case.parse_knobs(row["knobs"], tiling.template)) == tiling:
                return spelled
    return tiling


def _number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _whole(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _list_of(values: object, fits: Callable[[object], bool]) -> bool:
    return isinstance(values, list | tuple) and all(map(fits, values))
