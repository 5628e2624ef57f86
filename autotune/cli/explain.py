"""The command `explain`."""

import shutil
from collections.abc import Iterator, Sequence

import rich_click as click

from ..api.explain import OPTIONS, claim_page, explained, write_page
from ..options import JobOptions
from ..present.explain.explanation import Explanation, Sample, Trial
from ..present.report.flags import flags_of
from ..results import Failure
from ..wording import counted, knobs_text, microseconds, spanned
from .flags import db_flag, json_flag
from .inputs import Given, takes_problems
from .options import takes_options
from .output import emit, problem_cell, say, table, tiling_cell, wrapped

# Trials listed, besides the baseline, the offers and the winner. The first is for each template.
_MOST_PASSED_OVER, _MOST_SLOWER = 2, 4
_EIGHTHS = " ▏▎▍▌▋▊▉"


@click.command()
@takes_problems
@takes_options(*OPTIONS)
@db_flag
@click.option("--html", help="Write a self-contained page with plots.")
@json_flag
def explain(given: Given, options: JobOptions, db: str | None, html: str | None, json: bool) -> None:
    """Say what was tried, why the winner won, and what is left to gain. Tunes what is missing."""
    claim_page(html, db)

    def outcomes() -> Iterator[Explanation | Failure]:
        kept = []
        for outcome in given.each(lambda case, _: explained(case, db, options)):
            kept += [outcome] if html and isinstance(outcome, Explanation) else []
            yield outcome
        if html and kept:
            write_page(kept, html)
            say(f"wrote {html}")

    emit(outcomes(), json, _show)


def _show(explanations: Sequence[Explanation]) -> None:
    for number, explanation in enumerate(explanations):
        if number:
            print()
        for show in (_show_result, _show_time_spent, _show_trials, _show_slices, _show_kernel_changes):
            show(explanation)


def _heading(text: str) -> None:
    print(f"\n{wrapped(text)}\n")


def _show_result(explanation: Explanation) -> None:
    result = explanation.result
    print("\n".join(map(wrapped, problem_cell(result.problem, notes=False).splitlines())), end="\n\n")
    rows = [(result.baseline, tiling_cell(result.rule), microseconds(result.rule_time_us))]
    verdict = f"{result.reason}. No tiling can beat {microseconds(result.bound_us)} µs on the simulator."
    if result.best != result.rule:
        rows.append(("the winner", tiling_cell(result.best), microseconds(result.time_us)))
        verdict = f"{result.speedup:.2f}x ({spanned(f'{end:.2f}' for end in result.speedup_range)}): {verdict}"
    table(["", "Tiling", f">{result.evidence.capitalize()} µs"], rows)
    lines = [
        verdict,
        *(f"{flag.label}: {text}" for flag in flags_of(result) for text in flag.texts),
        *(f"Your offer: {fate}" for fate in result.offers),
        *explanation.notes,
    ]
    print("", *(wrapped(line[0].upper() + line[1:]) for line in lines), sep="\n")


def _show_time_spent(explanation: Explanation) -> None:
    _heading(f"WHERE THE TIME GOES, on the core that finishes last. {explanation.why}")
    parts = explanation.time_spent
    if explanation.result.best == explanation.result.rule:
        table(["Simulated µs", ">Baseline"], ((part.part, microseconds(part.rule_us)) for part in parts))
        return
    rows = (
        (part.part, *map(microseconds, (part.rule_us, part.best_us, part.rule_us - part.best_us))) for part in parts
    )
    table(["Simulated µs", ">Baseline", ">Winner", ">Saved"], rows)


def _show_trials(explanation: Explanation) -> None:
    trials = explanation.trials
    timed = sorted((each for each in trials if each.simulated_us is not None), key=lambda each: each.simulated_us or 0)
    shown = {each.number: each for each in trials if each.won or each.origin in ("baseline", "offer")}
    others = [each for each in timed if each.number not in shown]
    for template in {each.template for each in others}:
        passed_over = [each for each in others if each.passed_over and each.template == template]
        shown |= {each.number: each for each in passed_over[:_MOST_PASSED_OVER]}
    shown |= {each.number: each for each in [each for each in others if not each.passed_over][:_MOST_SLOWER]}
    rest = f" Here are {len(shown)}, the fastest first; --json and --html have all." if len(shown) < len(trials) else ""
    _heading(f"WHAT WAS TRIED: {counted(len(trials), 'trial')}, of which {len(timed):,} simulated.{rest}")
    predicted = any(trial.predicted_us for trial in trials)

    def row(trial: Trial) -> tuple[str, ...]:
        text = f"{trial.template} {knobs_text(trial.knobs)}"
        if trial.origin != "sampler":
            text += f" ({trial.origin})"
        if trial.won:
            text += " WINNER"
        if trial.passed_over:
            text += f"\n  Passed over: {trial.passed_over}"
        times = (trial.predicted_us, trial.simulated_us) if predicted else (trial.simulated_us,)
        return str(trial.number), text, *(microseconds(us) if us else "" for us in times)

    ordered = sorted(shown.values(), key=lambda each: (each.simulated_us is None, each.simulated_us))
    table([">#", "Tiling", *([">Predicted µs"] if predicted else []), ">Simulated µs"], map(row, ordered))


def _show_slices(explanation: Explanation) -> None:
    for knob, samples in explanation.telling_slices.items():
        _heading(f"ALONG {knob}, with the winner's other knobs. Simulated µs:")
        longest = max(sample.simulated_us for sample in samples)
        for sample in samples:
            print(_bar(sample, longest))
        faster = min(samples, key=lambda sample: sample.simulated_us)
        if faster.passed_over:
            print(wrapped(f"{knob}={faster.value} is passed over: {faster.passed_over}", "  "))
    if explanation.idle_knobs:
        print("\n" + wrapped(f"Nothing is gained along {', '.join(explanation.idle_knobs)}."))


def _bar(sample: Sample, longest_us: float) -> str:
    width = max(10, min(shutil.get_terminal_size().columns, 100) - 32)
    whole, eighths = divmod(round(8 * width * sample.simulated_us / longest_us), 8)
    mark = " winner" if sample.won else " faster" if sample.passed_over else ""
    return f"{sample.value:>10} {microseconds(sample.simulated_us):>9} {'█' * whole}{_EIGHTHS[eighths]}".rstrip() + mark


def _show_kernel_changes(explanation: Explanation) -> None:
    if explanation.kernel_changes:
        _heading("WITH NEW CODE. No tuning can do this: the operator's source would have to change.")
        best, rows = explanation.result.best, []
        for change in explanation.kernel_changes:
            other = knobs_text({name: value for name, value in change.knobs.items() if best.knobs.get(name) != value})
            text = f"{change.change}, with {other}" if other else change.change
            gain = f"{change.speedup:.2f}x" if change.speedup > 1 else "no gain"
            rows.append((text, microseconds(change.simulated_us), gain))
        table(["Change", ">Simulated µs", ">Over the winner"], rows)
