"""Read the vendor's knowledge bank, whose records are the baseline for their shapes. `deploy.bank` writes one."""

from collections.abc import Callable, Sequence

from ....tiling.case import Case
from ....tiling.writing import File


def bank_applier(paths: File | Sequence[File] | None = None) -> Callable[[Case], Case]:
    """Gives a case its bank record as its baseline: from `paths`, or else from this machine's banks."""
    if not paths:
        return with_installed
    from .installed import InstalledBank

    return InstalledBank(paths).applied_to


def with_installed(case: Case) -> Case:
    """The same from this machine's banks alone. It costs nothing for an operator that reads no bank."""
    if case.operator.deployment.bank is None:
        return case
    from .installed import InstalledBank

    return InstalledBank().applied_to(case)
