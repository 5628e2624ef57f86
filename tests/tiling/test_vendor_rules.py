"""The baseline is the vendor's, byte for byte."""

import hashlib
import json
from pathlib import Path

import pytest

import tiletune

ROWS = [json.loads(line) for line in (Path(__file__).parents[1] / "data/vendor_tilings.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("op", sorted({row["op"] for row in ROWS}))
def test_the_rule_matches_the_vendors_host_code(op):
    for row in (row for row in ROWS if row["op"] == op):
        if row.get("refused"):
            with pytest.raises(tiletune.ProblemError):
                tiletune.rule(row)
        else:
            tiling = tiletune.rule(row)
            got = tiling.key, tiling.block_dim, hashlib.sha256(tiling.data).hexdigest()[:16]
            assert got == (row["tiling_key"], row["block_dim"], row["sha256"]), row


def test_the_vectors_cover_every_key():
    vendors = {(op.op, key) for op in tiletune.ops() if op.vendor for keys in op.templates.values() for key in keys}
    assert {(row["op"], row["tiling_key"]) for row in ROWS if "tiling_key" in row} == vendors
