"""The folder that tells a timing command what to launch."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...tiling.case import Case
from ...tiling.errors import InputError
from ...tiling.operator import Tiling


def launch_files(case: Case, tiling: Tiling, harm: str | None = None) -> dict[str, bytes]:
    """By name. `case.json` is also a line that `check` and `simulate` accept."""
    launch = {
        "workspace_bytes": case.operator.deployment.workspace_bytes(case.form, tiling),
        "tiling_data_size": len(tiling.data),
        "baseline": tiling == case.rule,
        "harm": harm,
    }
    text = json.dumps(case.problem.to_json() | tiling.to_json() | launch)
    own = case.operator.deployment.run_files(case.form, case.platform, tiling, case.rule)
    return {"tiling.bin": tiling.data, "case.json": f"{text}\n".encode(), **own}


@contextmanager
def case_folder(case: Case, tiling: Tiling, harm: str | None = None) -> Iterator[Path]:
    """A new folder for one run."""
    with ExitStack() as stack:
        try:
            name = stack.enter_context(tempfile.TemporaryDirectory(prefix="tiletune-", ignore_cleanup_errors=True))
            write_files(Path(name), launch_files(case, tiling, harm))
        except OSError as error:
            raise InputError(f"cannot write a folder for --measure: {error}") from None
        yield Path(name)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
