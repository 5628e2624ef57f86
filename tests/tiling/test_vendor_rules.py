"""The baseline is the vendor's, byte for byte."""

import hashlib
import json
from pathlib import Path

import pytest

import tiletune

ROWS = [json.loads(line) for line in (Path(__file__).parents[1] / "data/vendor_tilings.jsonl").read_text().splitlines()]
OPS = sorted({row["op"] for row in ROWS})
NEVER_PICKED = {"AddRmsNorm": {34, 134, 1034}}


@pytest.mark.parametrize("op", OPS)
def test_the_rule_matches_the_vendors_host_code(op):
    for row in (row for row in ROWS if row["op"] == op):
        if row.get("refused"):
            with pytest.raises(tiletune.ProblemError):
                tiletune.rule(row)
        else:
            tiling = tiletune.rule(row)
            got = tiling.key, tiling.block_dim, hashlib.sha256(tiling.data).hexdigest()[:16]
            assert got == (row["tiling_key"], row["block_dim"], row["sha256"]), row


@pytest.mark.parametrize("op", [op for op in tiletune.ops() if op.op in OPS], ids=lambda op: op.op)
def test_the_vectors_cover_every_key_that_the_rule_picks(op):
    keys = {key for keys in op.templates.values() for key in keys} - NEVER_PICKED.get(op.op, set())
    assert {row["tiling_key"] for row in ROWS if row["op"] == op.op and "tiling_key" in row} == keys


def test_inplace_add_rms_norm_has_the_rule_of_add_rms_norm():
    """One host function serves both."""
    rows = [row for row in ROWS if row["op"] == "AddRmsNorm" and "outputs" not in row["attrs"] and "sha256" in row]
    assert rows
    for row in rows:
        assert tiletune.rule(row | {"op": "InplaceAddRmsNorm"}) == tiletune.rule(row)
