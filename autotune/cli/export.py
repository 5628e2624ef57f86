"""`export`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import rich_click as click

from ...tiling.errors import InputError
from ..deploy import FORMATS, Exported, ExportedRule, Format
from ..deploy import export as write
from .flags import db_flag, json_flag, limit_flags
from .inputs import Given, takes_problems
from .output import emit, printable, problem_cell, say, table

_MOST_ROWS, _MOST_NOTES = 20, 8  # a larger export is summed up


@click.command()
@takes_problems
@click.option("--format", type=click.Choice(FORMATS), required=True, help="What to write.")
@click.option("--out", required=True, help="A file for cpp, limits, json and csv; else a folder.")
@db_flag
@limit_flags
@click.option(
    "--variant", multiple=True, help="NAME=VALUE: for cpp, the value of an attribute that the host cannot see."
)
@json_flag
def export(
    given: Given, format: Format, out: str, db: str | None, variant: Sequence[str], json: bool, **limits: Any
) -> None:
    """Check stored tilings again and write them out. With no problems given, exports the whole store."""
    if not all("=" in text for text in variant):
        raise InputError("--variant takes NAME=VALUE")
    variants = {name: value for name, _, value in (text.partition("=") for text in variant)}
    items = None if given.entries is None else given.items()
    outcomes = write(items, db, format, out, variants=variants, bank=given.bank, warn=say, **limits)
    emit(outcomes, json, lambda exported: _show_export(exported, format, out))


def _show_export(outcomes: Sequence[Exported | ExportedRule], format: Format, out: str) -> None:
    exported = [each for each in outcomes if isinstance(each, Exported)]
    rules = list({id(each): each for each in outcomes if isinstance(each, ExportedRule)}.values())
    if 0 < len(exported) <= _MOST_ROWS:
        rows = (
            (problem_cell(e.problem), f"{e.speedup:.2f}x\n{e.evidence}", "yes" if e.included else "no", e.note or "")
            for e in exported
        )
        table(["Problem", ">Speed-up", ">Written", "Note"], rows)
    elif exported:
        _show_groups(exported)
    if rules:
        if exported:
            print()
        table(["Family", ">Mean speed-up", ">Written", "Note"], map(_rule_row, rules))
    written = f"{sum(e.included for e in exported):,} of {len(exported):,}"
    also = f" and {sum(rule.included for rule in rules):,} of {len(rules):,} rules" if rules else ""
    if format == "kit":
        print(printable(f"\n{written} problems packed in {out}\nCopy it to the chip's host, and run:"))
        print("  sh run.sh sh msprof.sh --kernel-path 'kernels/{op}_{dtype}.o'  (or sh run.sh YOUR_COMMAND)")
    else:
        print(printable(f"\n{written} {'core limits' if format == 'limits' else 'tilings'}{also} written to {out}"))


def _rule_row(rule: ExportedRule) -> tuple[str, ...]:
    family = f"{rule.problem.op} {rule.family.describe()}\n{rule.problem.platform}"
    return family, f"{rule.speedup:.2f}x\n{rule.evidence}", "yes" if rule.included else "no", rule.note or ""


def _show_groups(exported: Sequence[Exported]) -> None:
    groups: dict[tuple[str, str, str], list[Exported]] = {}
    for each in exported:
        groups.setdefault((each.problem.op, each.problem.platform, each.evidence), []).append(each)

    def row(op: str, chip: str, evidence: str, group: list[Exported]) -> tuple[str, ...]:
        gains = f"{min(e.speedup for e in group):.2f}x to {max(e.speedup for e in group):.2f}x"
        return f"{op}\n{chip}", f"{len(group):,}", f"{sum(e.included for e in group):,}", f"{gains}\n{evidence}"

    table(["Operator", ">Problems", ">Written", ">Speed-up"], (row(*name, group) for name, group in groups.items()))
    notes = Counter(each.note for each in exported if each.note)
    for note, count in notes.most_common(_MOST_NOTES):
        print(printable(f"{count:,} problem(s): {note}"))
    others = f"{len(notes) - _MOST_NOTES:,} other notes; " if len(notes) > _MOST_NOTES else ""
    print(f"({others}--json lists every problem)")
