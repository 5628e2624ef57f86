"""The folder that tells a timing command what to launch."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...tiling.case import Case
from ...tiling.errors import InputError
from ...tiling.operator import Tiling


@contextmanager
def case_folder(case: Case, tiling: Tiling, harm: str | None = None) -> Iterator[Path]:
    """A new folder for one run. Its `case.json` is also a line that `check` and `simulate` accept."""
    launch = {
        "workspace_bytes": case.operator.launch_workspace_bytes(case.form, tiling),
        "tiling_data_size": len(tiling.data),
        "baseline": tiling == case.rule,
        "harm": harm,
    }
    text = json.dumps(case.problem.to_json() | tiling.to_json() | launch)
    with ExitStack() as stack:
        try:
            name = stack.enter_context(tempfile.TemporaryDirectory(prefix="tiletune-", ignore_cleanup_errors=True))
            Path(name, "tiling.bin").write_bytes(tiling.data)
            Path(name, "case.json").write_text(text + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write a folder for --measure: {error}") from None
        yield Path(name)
