import csv
import io

import pytest

from tiletune.autotune.workload import read

CHIP = "Ascend950PR_9599"
TITLES = {
    "op_summary": ["Op Name", "OP Type", "Task Type", "Task Start Time(us)", "Task Duration(us)"],
    "kernel_details": ["Name", "Type", "Accelerator Core", "Start Time(us)", "Duration(us)"],
}
TENSORS = ["Input Shapes", "Input Data Types", "Input Formats", "Output Shapes", "Block Dim"]


@pytest.fixture
def save(tmp_path):
    """Write text or bytes under the test's folder."""

    def save(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def load(save):
    """Read text or bytes as one file."""
    return lambda content, platform=CHIP: read([save(content)], platform)


@pytest.fixture
def profile():
    """The text of a profile, quoted as the profilers do. Each launch is a dict of what differs from a small Pow."""

    def row(
        start, op="Pow", shapes="64,8;", dtypes="FLOAT;FLOAT", us=2, core="AI_VECTOR_CORE", formats="ND", out="64,8"
    ):
        return [f"aclnn_{op}", op, core, f"{start}\t", us, f'"{shapes}"', dtypes, formats, f'"{out}"', 48]

    def profile(launches, kind="kernel_details", start=1000, delimiter=","):
        text = io.StringIO()
        rows = [row(start + number, **launch) for number, launch in enumerate(launches)]
        csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([TITLES[kind] + TENSORS, *rows])
        return text.getvalue()

    return profile
