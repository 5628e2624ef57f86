"""Show the results of `tune` and `compare` in a terminal. The summary comes last, where it stays in view."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from ..present.report.advice import Step, next_steps
from ..present.report.families import Series, families
from ..present.report.flags import flags_of
from ..present.report.overview import BASELINES, PARTS, SUBJECTS, Overview, Profile, Setting, author, saving_us
from ..results import Result
from ..wording import counted, microseconds, share
from ..workload import Summary
from .output import command_lines, problem_cell, table, tiling_cell, wrapped

T = TypeVar("T")
MOST_FAMILIES, MOST_SIDE_BY_SIDE = 5, 20
_CHIPS_ABREAST = 3  # more do not fit in 80 columns
_BARS, _MOST_BARS = "▁▂▃▄▅▆▇█", 48


def show_job(results: Sequence[Result], summaries: Sequence[Summary] = ()) -> None:
    def row(result: Result) -> tuple[str, ...]:
        problem, whose = result.problem, author(result)
        state = ["cached" if result.cached else "tuned", *["against your baseline"] * (whose == "user")]
        about = f"{Setting.of(problem)}: {', '.join(state + [flag.label for flag in flags_of(result)])}"
        times = map(microseconds, (result.rule_time_us, result.time_us))
        return f"{problem.op} {problem.describe()}\n{about}", *times, "\n".join([*_speedup(result), result.evidence])

    table(["Problem", ">Baseline µs", ">Tuned µs", ">Speed-up"], map(row, results))
    _show_totals(Overview(results, summaries))


def show_comparison(results: Sequence[Result], summaries: Sequence[Summary] = ()) -> None:
    overview = Overview(results, summaries)
    said: set[str] = set()
    table(["Problem", ">Time, µs", ">Speed-up"], (_compared(result, said) for result in overview.results))
    found = families(overview.results)
    _show_side_by_side(overview)
    for series in found[:MOST_FAMILIES]:
        _show_family(series)
    _show_totals(overview)
    _show_steps(next_steps(overview, found))


def _speedup(result: Result) -> list[str]:
    low, high = result.speedup_range
    return [f"{result.speedup:.2f}x", *[f"{low:.2f} to {high:.2f}"] * (result.best != result.rule)]


def _flag_lines(result: Result, said: set[str]) -> Iterator[str]:
    """A flag that an earlier row has spelled out is only named."""
    repeated = []
    for flag in flags_of(result):
        line = f"{flag.label.capitalize()}: {'; '.join(flag.texts)}"
        if line in said:
            repeated.append(flag.label)
        else:
            said.add(line)
            yield line
    if repeated:
        yield f"As above: {', '.join(repeated)}"


def _compared(result: Result, said: set[str]) -> tuple[str, ...]:
    baseline, profile_us = BASELINES[author(result)], result.problem.profile_us
    kept = result.best == result.rule
    about = [
        problem_cell(result.problem, notes=False),
        *([] if kept else [f"{baseline}: {tiling_cell(result.rule)}", f"Tuned: {tiling_cell(result.best)}"]),
        f"Why: {result.reason}",
        *_flag_lines(result, said),
    ]
    times = {baseline.lower(): result.rule_time_us} | ({} if kept else {"tuned": result.time_us})
    lines = [f"{result.evidence}:", *(f"{name} {microseconds(time_us):>7}" for name, time_us in times.items())]
    if profile_us:
        lines += ["measured:", f"profile {microseconds(profile_us):>7}"]
    if not kept:
        lines += ["projected:" if profile_us else "all calls:", f"saved {microseconds(saving_us(result)):>7}"]
    bound = [f"{result.time_us / result.bound_us:.1f}x bound"] * (result.evidence == "simulated")
    return "\n".join(about), "\n".join(lines), "\n".join(_speedup(result) + bound)


def _abreast(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _CHIPS_ABREAST] for start in range(0, len(items), _CHIPS_ABREAST))


def _show_side_by_side(overview: Overview) -> None:
    def cell(result: Result | None) -> str:
        return f"{microseconds(result.time_us)}, {result.speedup:.2f}x\n{result.evidence}" if result else ""

    rows = overview.side_by_side[:MOST_SIDE_BY_SIDE]
    for settings in _abreast(sorted({setting for row in rows for setting in row})):
        print()
        problems = (next(iter(row.values())).problem for row in rows)
        table(
            ["Tuned µs, speed-up", *(f">{chip}\n{context}" for chip, context in settings)],
            ([f"{p.op} {p.describe()}", *(cell(row.get(each)) for each in settings)] for p, row in zip(problems, rows)),
        )


def _show_family(series: Series) -> None:
    """Both times on one scale. Where there are too many sizes, evenly spaced ones stand for the rest."""
    problem, every = series.problem, series.results
    bars = min(len(every), _MOST_BARS)
    shown = [every[place * (len(every) - 1) // (bars - 1)] for place in range(bars)]
    top_us = max(max(result.rule_time_us, result.time_us) for result in shown)
    print("\n" + wrapped(f"{problem.op} {problem.describe()} on {Setting.of(problem)}, {every[0].evidence}:"))
    for name, times in (
        (BASELINES[author(every[0])].lower(), [result.rule_time_us for result in shown]),
        ("tuned", [result.time_us for result in shown]),
    ):
        line = "".join(_BARS[round(time_us / top_us * (len(_BARS) - 1))] * (_MOST_BARS // bars) for time_us in times)
        print(f"  {name:<8}{line} {microseconds(times[0])} to {microseconds(times[-1])} µs")


def _show_totals(overview: Overview) -> None:
    for profiles in _abreast(overview.profiles):
        _show_profiles(profiles)
    for setting, totals in overview.totals.items():
        print("\n" + wrapped(f"{setting}:"))
        for each in totals:
            text = (
                f"{SUBJECTS[each.author]}: {each.faster:,} of {counted(len(each.results), 'problem')} faster. "
                f"Geometric mean {each.geometric_mean:.2f}x, {each.evidence}."
            )
            if not overview.profiles:  # a profile has its own saving, and two would be taken for each other
                text += f" Saved over all calls: {microseconds(each.saved_us)} of {microseconds(each.baseline_us)} µs."
            print(wrapped(text, "  ", "    "))
    if overview.caveats:
        print("\n" + wrapped(" ".join(overview.caveats)))


def _show_profiles(profiles: Sequence[Profile]) -> None:
    def cell(profile: Profile, time_us: float) -> str:
        return f"{microseconds(time_us)} {share(time_us, profile.total_us):>6}"

    parts = [{part.kind: part for part in profile.parts} for profile in profiles]
    rows = []
    for kind in (kind for kind in PARTS if any(kind in each for each in parts)):
        names = {each[kind].operators if kind in each else "" for each in parts}
        title = "\n".join(filter(None, [PARTS[kind], names.pop() if len(names) == 1 else ""]))
        rows.append([title, *(cell(p, each[kind].time_us if kind in each else 0) for p, each in zip(profiles, parts))])
    rows.append(["The whole profile", *(cell(profile, profile.total_us) for profile in profiles)])
    rows.append(["Projected saving", *(cell(profile, profile.saved_us) for profile in profiles)])
    print()
    table(["The profile's measured time, µs", *(f">{profile.summary.platform}" for profile in profiles)], rows)
    print()
    for profile in profiles:
        print(wrapped(f"{profile.summary.platform}: " * (len(profiles) > 1) + " ".join(profile.remarks)))


def _show_steps(steps: Sequence[Step]) -> None:
    if steps:
        print("\nNext" + " (give each command the same --db)" * any(step.needs_store for step in steps) + ":")
    for number, step in enumerate(steps, 1):
        print(wrapped(f"{number}. {step.title}. {step.text}", hanging="   "))
        for example in step.examples:
            print(wrapped(example, "   - ", "     "))
        for command in step.commands:
            print(command_lines(command, "     "))
