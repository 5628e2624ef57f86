"""The `kit` format: each problem's finalists beside the vendor's tiling, and shell scripts that time them."""

import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files as package_files
from pathlib import Path

import msgspec

from ....db.reader import Held
from ....db.record import StoredRule
from ....tiling.errors import InputError, ProblemError
from ....tiling.writing import writing
from ... import device
from ...device.folder import launch_files
from ...device.incumbents import incumbents
from ...device.kit import CHECKSUMS, MANIFEST, RESULTS, Manifest, Packed, checksums, listed_files
from ...device.lineup import line_up
from ...options import Options
from ...records import key_of, options_of, policy_of, stamp_of, stored_problem
from ...records.measured import next_date
from ...records.origin import files_of
from ...results import Failure
from ..outcome import Exported
from ..selection import Pick, Stored, picks
from .folder import replacing, require_folder

_SCRIPTS = "run.sh", "msprof.sh"
_DISTINCT_ROUNDS = 8  # shuffled orders, each followed by its reverse. The runner starts over if it needs more


@dataclass
class _Problem:
    """The given problems that one measurement will answer, under the first of them."""

    pick: Pick
    held: Held
    spent_us: float = 0.0  # by the baseline, over all calls
    packed: Packed | str = ""  # or why it is left out

    @property
    def priority(self) -> tuple[float, float]:
        return self.spent_us * (1 - 1 / self.pick.record.speedup), self.spent_us


def write(
    stored: Sequence[Stored], out: Path, wanted: Options, rules: Sequence[StoredRule]
) -> list[Exported | Failure]:
    earlier, given = _earlier_files(out), list(picks(stored, wanted))
    problems: dict[object, _Problem] = {}
    for source, pick in zip(stored, given):
        if not isinstance(pick, Failure):
            problem = problems.setdefault(_identity(pick), _Problem(pick, source.held))
            problem.spent_us += _spent_us(pick, source.held)

    files: dict[str, bytes] = {}
    for number, problem in enumerate(sorted(problems.values(), key=lambda each: each.priority, reverse=True), 1):
        try:
            problem.packed = _pack(problem, _folder_name(number, problem.pick), wanted, rules, files)
        except ProblemError as error:
            problem.packed = str(error)
    packed = [each.packed for each in problems.values() if isinstance(each.packed, Packed)]
    files[MANIFEST] = json.dumps(msgspec.to_builtins(Manifest("tiletune-kit", 2, packed)), indent=1).encode()
    files |= {name: package_files(device).joinpath(name).read_bytes() for name in _SCRIPTS}
    # The checksums are removed last and written first, so that they list whatever a killed export leaves.
    with writing(out), replacing(out, earlier, {CHECKSUMS: checksums(files), **files}) as drafts:
        for name in _SCRIPTS:
            (drafts / name).chmod(0o755)
    return [pick if isinstance(pick, Failure) else _outcome(pick, problems[_identity(pick)], out) for pick in given]


def _identity(pick: Pick) -> object:
    return key_of(pick.case), stamp_of(pick.case)


def _spent_us(pick: Pick, held: Held) -> float:
    """A problem that states no calls, as in a whole store, has those of the workload that it was tuned for."""
    problem, time_us = pick.case.problem, pick.record.rule_time_us
    tuned_for = max((record.details.get("calls", 1) for record in held.records), default=1)
    return (tuned_for if problem.calls is None else problem.calls) * min(time_us, problem.profile_us or time_us)


def _folder_name(number: int, pick: Pick) -> str:
    shape = "x".join(map(str, pick.case.problem.shapes[0]))
    return re.sub(r"[^\w-]+", "_", f"{number:04}-{pick.case.operator.name}-{shape}"[:80], flags=re.ASCII)


def _pack(
    problem: _Problem, folder: str, wanted: Options, rules: Sequence[StoredRule], files: dict[str, bytes]
) -> Packed:
    """Adds the problem's files."""
    case = replace(problem.pick.case)  # a copy: a search fills its caches
    options = options_of(problem.pick.record.policy)
    options = replace(
        options,
        same_key=options.same_key or wanted.same_key,
        same_bits=options.same_bits or wanted.same_bits,
        max_cores=min(filter(None, (options.max_cores, wanted.max_cores)), default=None),
    )
    lineup = line_up(case, options, (), None, incumbents(case, problem.held, rules, options))
    tilings = case.rule, *lineup.candidates
    for number, tiling in enumerate(tilings):
        own = launch_files(case, tiling, lineup.rule_violation)
        files |= {f"{folder}/{number}/{name}": content for name, content in own.items()}
    files[f"{folder}/rounds"] = _rounds(len(tilings)).encode()
    return Packed(
        folder=folder,
        problem=case.problem.to_json() | {"op": stored_problem(case)["op"]},  # source goes by its type, not its path
        files=files_of(case),
        policy=policy_of(options, options.verification(case.form)),
        revision=case.operator.revision,
        count=len(tilings),
        incumbents=len(lineup.incumbents),
        not_before=next_date(problem.held.records),
    )


def _rounds(count: int) -> str:
    """A line for each round, with the tilings in the order of their runs. Any two take turns at running first."""
    rng, order, lines = random.Random(0), [str(number) for number in range(count)], []
    for _ in range(_DISTINCT_ROUNDS):  # the vendor's tiling opens, so that a broken command costs one run
        lines += [" ".join(order), " ".join(reversed(order))]
        rng.shuffle(order)
    return "\n".join(lines) + "\n"


def _outcome(pick: Pick, problem: _Problem, out: Path) -> Exported | Failure:
    if isinstance(problem.packed, str):
        return Failure(pick.case.problem.to_json(), problem.packed)
    return replace(pick.outcome, path=out / problem.packed.folder)


def _earlier_files(out: Path) -> list[str]:
    """Those of a kit that was exported here and never run."""
    with writing(out):
        require_folder(out)
        if any((out / RESULTS).glob("*")):
            raise InputError(f"{out / RESULTS} holds measurements; collect and remove them, or choose another --out")
        names = listed_files(out)
    return [*names, CHECKSUMS] if names else []
