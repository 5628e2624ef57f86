"""Show the results of `tune` and `compare` in a terminal. What does not fit a screen is for `explain` and the page."""

from collections.abc import Sequence

from ..present.report.advice import next_steps, same_flags
from ..present.report.flags import flags_of
from ..present.report.overview import SUBJECTS, ChipContext, Overview, author, grouped
from ..results import Result
from ..wording import counted, microseconds, spanned
from ..workload import Summary
from .output import command_lines, table, wrapped

MOST_ROWS = 8
_FIGURES_WIDTH = 44  # of a row's times, speed-up and saving


def show_job(results: Sequence[Result], summaries: Sequence[Summary] = ()) -> None:
    """A row for every problem, by chip and context."""
    overview = Overview(results, summaries)
    _show_totals(overview)
    _show_rows(results, overview)
    if cached := sum(result.cached for result in results):
        print(f"\nFrom the store: {cached:,} of {counted(len(results), 'problem')}.")
    _paragraph(*overview.caveats)


def show_comparison(results: Sequence[Result], summaries: Sequence[Summary] = ()) -> None:
    """The totals, a row for each of the largest gains, and what to do next."""
    overview = Overview(results, summaries)
    changed = [result for result in overview.results if result.best != result.rule]
    _show_totals(overview)
    _show_rows(changed[:MOST_ROWS], overview)
    rest = []
    if len(changed) > MOST_ROWS:
        rest.append(f"Not shown: {counted(len(changed) - MOST_ROWS, 'smaller gain')}.")
    if len(changed) < len(results):
        rest.append(f"No gain: {counted(len(results) - len(changed), 'problem')}.")
    if results:
        _paragraph(*rest, "--html shows all, and `tiletune explain` says why.")
        print(wrapped(" ".join(overview.caveats)))
    steps = next_steps(overview)
    if steps:
        has_commands = any(step.commands for step in steps)
        print(f"\nNext (give each command the same {same_flags(overview)}):" if has_commands else "\nNext:")
    for step in steps:
        print(wrapped(f"- {step.title}. {step.text}", hanging="  "))
        for command in step.commands:
            print(command_lines(command, "    "))


def _paragraph(*sentences: str) -> None:
    if sentences:
        print("\n" + wrapped(" ".join(sentences)))


def _show_totals(overview: Overview) -> None:
    if not overview.results:
        print("No problem was tuned.")
        return
    for profile in overview.profiles:
        print(wrapped(profile.headline, hanging="  "))
        print(wrapped(profile.coverage, "  "))
    for setting, totals in overview.totals.items():
        for each in totals:
            if not overview.profiles or not all(result.problem.profile_us for result in each.results):
                saved = f"{spanned(map(microseconds, each.saved_range_us))} of {microseconds(each.baseline_us)} µs"
                text = f"{saved} saved, {each.evidence}. Geometric mean {each.geometric_mean:.2f}x."
                whose = "" if each.author == "vendor" else f" ({SUBJECTS[each.author].lower()})"
                print(wrapped(f"{setting}{whose}: {text}", hanging="  "))


def _show_rows(results: Sequence[Result], overview: Overview) -> None:
    """What all the rows share is said once, in the headings or the totals."""
    evidence = {result.evidence for result in results}

    def row(result: Result) -> tuple[str, ...]:
        problem, kept = result.problem, result.best == result.rule
        about = [] if problem.profile_us or not problem.name else [problem.name]
        if author(result) == "user":
            about.append("your baseline")
        about += [flag.label for flag in flags_of(result)]
        title = wrapped(f"{problem.op} {problem.describe()}", hanging="  ", beside=_FIGURES_WIDTH)
        times = f"{microseconds(result.rule_time_us)} \N{RIGHTWARDS ARROW} {microseconds(result.time_us)}"
        return (
            f"{title}\n{wrapped('; '.join(about), '  ', beside=_FIGURES_WIDTH)}".rstrip(),
            times if len(evidence) == 1 else f"{times}\n {result.evidence}",
            f"{result.speedup:.2f}x",
            "" if kept else spanned(map(microseconds, result.saving_range_us)),
        )

    rows: list[Sequence[str]] = []
    for setting, own in grouped(results, lambda result: ChipContext.of(result.problem)).items():
        if len(overview.totals) > 1:
            rows.append((f"-- {setting} --", "", "", ""))
        rows += map(row, own)
    if rows:
        print()
        kind = results[0].evidence.capitalize() if len(evidence) == 1 else "Time,"
        table(["Problem", f">{kind} µs", ">Speed-up", ">Saved µs"], rows)
