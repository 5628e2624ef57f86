"""The `kit` format: each problem's finalists beside the vendor's tiling, and a shell script that times them."""

import json
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files as package_files
from pathlib import Path

import msgspec

from ....db.reader import Held
from ....tiling.errors import InputError, ProblemError
from ....tiling.writing import drafts_in, writing
from ... import device
from ...device.folder import launch_files, write_files
from ...device.kit import CHECKSUMS, MANIFEST, RESULTS, Manifest, Packed, checksums, listed_files
from ...device.tuner import line_up
from ...options import Options
from ...records import key_of, options_of, policy_of, stamp_of
from ...records.measured import incumbents, next_date
from ...records.origin import files_of
from ...results import Failure
from ..outcome import Exported
from ..selection import Pick, Stored, picks


@dataclass
class _Wanted:
    """The problems that one measurement will answer, under the first of them."""

    pick: Pick
    held: Held
    saved_us: float = 0.0
    spent_us: float = 0.0
    outcome: Path | str = ""  # its folder, or why it has none


def write(stored: Iterable[Stored], out: Path, wanted: Options) -> list[Exported | Failure]:
    earlier, stored = _earlier_files(out), list(stored)
    distinct: dict[object, _Wanted] = {}
    given: list[tuple[Pick, _Wanted] | Failure] = []
    for (_, held, _), pick in zip(stored, picks(stored, wanted)):
        if isinstance(pick, Failure):
            given.append(pick)
            continue
        problem, record = pick.case.problem, pick.record
        each = distinct.setdefault((key_of(pick.case), stamp_of(pick.case)), _Wanted(pick, held))
        spent_us = (1 if problem.calls is None else problem.calls) * (problem.profile_us or record.rule_time_us)
        each.spent_us += spent_us
        each.saved_us += spent_us * (1 - 1 / record.speedup)
        given.append((pick, each))

    files, packed, lines = dict[str, bytes](), dict[int, Packed](), list[str]()
    for each in sorted(distinct.values(), key=lambda each: (-each.saved_us, -each.spent_us)):
        try:
            packed[id(each)], must_win = _pack(each, _folder_name(len(lines) + 1, each.pick), wanted, files)
        except ProblemError as error:
            each.outcome = str(error)
            continue
        each.outcome = out / packed[id(each)].folder
        lines.append(f"{each.outcome.name} {packed[id(each)].count} {must_win:d}\n")
    manifest = Manifest("tiletune-kit", 1, [packed[id(each)] for each in distinct.values() if id(each) in packed])
    files[MANIFEST] = json.dumps(msgspec.to_builtins(manifest), indent=1).encode()
    files["problems"] = "".join(lines).encode()
    files["run.sh"] = package_files(device).joinpath("run.sh").read_bytes()
    with writing(out):
        _replace(out, earlier, files)
    return [each if isinstance(each, Failure) else _outcome(*each) for each in given]


def _folder_name(number: int, pick: Pick) -> str:
    shape = "x".join(map(str, pick.case.problem.shapes[0]))
    return re.sub(r"[^\w-]+", "_", f"{number:04}-{pick.case.operator.name}-{shape}"[:80], flags=re.ASCII)


def _pack(each: _Wanted, folder: str, wanted: Options, files: dict[str, bytes]) -> tuple[Packed, bool]:
    """Adds the problem's files. Also returns whether a candidate must beat the vendor's tiling to win."""
    case, options = replace(each.pick.case), options_of(each.pick.record.policy)  # a copy: a search fills its caches
    options = replace(
        options,
        same_key=options.same_key or wanted.same_key,
        same_bits=options.same_bits or wanted.same_bits,
        max_cores=min(filter(None, (options.max_cores, wanted.max_cores)), default=None),
    )
    lineup = line_up(case, options, (), None, incumbents(case, each.held, options))
    for number, tiling in enumerate((case.rule, *lineup.candidates)):
        own = launch_files(case, tiling, None if number else lineup.rule_harm)
        files |= {f"{folder}/{number}/{name}": content for name, content in own.items()}
    packed = Packed(
        folder=folder,
        problem=case.problem.to_json(),
        files=files_of(case),
        policy=policy_of(options, options.verification(case.form)),
        revision=case.operator.revision,
        count=1 + len(lineup.candidates),
        incumbents=len(lineup.incumbents),
        not_before=next_date(each.held.records),
    )
    return packed, lineup.margin(options) is not None


def _outcome(pick: Pick, each: _Wanted) -> Exported | Failure:
    if isinstance(each.outcome, str):
        return Failure(pick.case.problem.to_json(), each.outcome)
    return replace(pick.outcome, path=each.outcome)


def _earlier_files(out: Path) -> list[str]:
    """Those of a kit that was exported here and never run."""
    with writing(out):
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file, and this format writes a folder")
        if any((out / RESULTS).glob("*")):
            raise InputError(f"{out / RESULTS} holds measurements; collect and remove them, or choose another --out")
        names = listed_files(out)
    return [*names, CHECKSUMS] if names else []


def _replace(out: Path, earlier: list[str], files: dict[str, bytes]) -> None:
    """The checksums go last and come first, so that the next export knows what one that was killed left behind."""
    files = {CHECKSUMS: checksums(files), **files}
    for name in files:
        if name not in earlier and os.path.lexists(out / name):
            raise InputError(f"{out / name} is not from an earlier kit; remove it or choose another --out")
    for name in (*earlier, *files):
        if not (out / name).parent.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{out / name} lies behind a link that leaves the folder; choose another --out")
    with drafts_in(out) as drafts:
        write_files(drafts, files)
        (drafts / "run.sh").chmod(0o755)
        for name in earlier:
            (out / name).unlink(missing_ok=True)
            for folder in Path(name).parents[:-1]:
                with suppress(OSError):  # it stays while it holds other files
                    (out / folder).rmdir()
        for name in files:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(drafts / name, out / name)
