"""The commands about operators and chips: `ops`, `platforms` and `calibrate`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import rich_click as click

from .. import api
from ..api import catalogue
from .flags import json_flag, kernel_flag
from .output import console, emit, printable, table

if TYPE_CHECKING:
    from ..device.calibration import Calibration
    from ..workload.source.listing import SourceInfo

_FAMILIES = {"c220": "910B, 910_93", "c310": "950"}


@click.command()
@kernel_flag
@click.option("--compile/--no-compile", default=None, help="Compile each from source. Default: if they are few.")
@json_flag
def ops(compile: bool | None, json: bool) -> None:
    """List the operators; with --kernel, also which of a checkout's can be tuned."""

    def row(op: catalogue.OperatorInfo) -> tuple[object, ...]:
        templates = ", ".join(op.templates) if op.vendor else "a typical kernel, not the vendor's"
        chips = ", ".join(_FAMILIES[arch] for arch in op.archs)
        return op.op, op.inputs, chips, ", ".join(op.attrs), templates, ", ".join(op.dtypes)

    def show(found: "list[catalogue.OperatorInfo | SourceInfo]") -> None:
        described = (each for each in found if isinstance(each, catalogue.OperatorInfo))
        table(["Operator", ">Inputs", "Chips", "Attributes", "Templates", "Dtypes"], map(row, described))
        if sources := [each for each in found if not isinstance(each, catalogue.OperatorInfo)]:
            from .source import show_sources

            show_sources(sources)

    emit(catalogue.each_operator(compile), json, show)


@click.command()
@click.argument("names", nargs=-1, help="Chips or platform files. Default: every chip.")
@json_flag
def platforms(names: Sequence[str], json: bool) -> None:
    """List the chips."""

    def row(chip: catalogue.PlatformInfo) -> tuple[object, ...]:
        mhz, l2, hbm = (f"{figure:g}" for figure in (chip.mhz, chip.l2_mib, chip.hbm_gbps))
        return chip.platform, chip.arch, chip.vector_cores, mhz, chip.ub_bytes, l2, hbm

    headers = ["Platform", "Arch", ">Vector cores", ">MHz", ">UB bytes", ">L2 MiB", ">HBM GB/s"]
    emit(catalogue.platforms(*names), json, lambda found: table(headers, map(row, found)))


@click.command()
@click.option("--platform", help="A chip or its file. Default: one of each family.")
@click.option("--timings", help="Measured times: a profile, JSON Lines, or a store.")
@click.option("--out", help="The platform .toml to write, or a folder for several.")
@click.option("--fresh", is_flag=True, help="Start from the documented constants, not the chip's.")
@kernel_flag
@json_flag
def calibrate(json: bool, **flags: Any) -> None:
    """Fit the cost model to the simulator; or with --timings, the simulator to a device."""
    emit([api.calibrate(**flags)], json, lambda done: _show_calibration(done[0]))


def _show_calibration(done: "Calibration") -> None:
    out = console()
    if done.cost_model:
        out.print("Predicted against simulated, on shapes left out of the fit:\n")
        rows = (
            (name, a.problems, a.tilings, f"{a.median_error:.1%}", f"{a.p90_error:.1%}", f"{a.rank_correlation:.3f}")
            for name, a in done.cost_model.items()
        )
        table(["Platform", ">Problems", ">Tilings", ">Median error", ">90th percentile", ">Rank correlation"], rows)
        return
    titles = {"before": ">Before", "fitted": ">Fitted", "held_out": ">Left out", "roofline": ">Roofline"}
    columns = [done.device[name] for name in titles]
    out.print("Median / 90th percentile error of simulated times. Left out: on shapes that the fit did not see.\n")
    lines = [
        [name, errors.rows, *(f"{c.errors[name].median:.0%} / {c.errors[name].p90:.0%}" for c in columns)]
        for name, errors in columns[0].errors.items()
    ]
    if pairs := columns[0].pairs:
        lines.append(["pairs of tilings in the device's order", pairs, *(c.pairs_ordered for c in columns)])
        lines.append(["worst pick, against the device's best", "", *(f"{c.worst_pick:+.0%}" for c in columns)])
    table(["Kernels", ">Rows", *titles.values()], lines)
    out.print()
    for line in [
        *(f"skipped {count}: {cause}" for cause, count in done.skipped.items()),
        *(f"on a bound of its range: {line}" for line in done.on_a_bound),
        *(f"not improved, on the shapes given or on those left out: {name}" for name in done.not_improved),
        *(f"wrote {f}" for f in done.files),
    ]:
        out.print(printable(line))
