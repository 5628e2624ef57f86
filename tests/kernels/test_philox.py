import json
from pathlib import Path

import numpy as np
import pytest

from tiletune.kernels.lang.values import from_bits, to_bits
from tiletune.kernels.ops import philox

ROWS = [
    json.loads(line) for line in (Path(__file__).parents[1] / "data/cuda_exponential.jsonl").read_text().splitlines()
]
LAST_BIT = {"float32": 2e-6, "float16": 2**-10, "bfloat16": 2**-7}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['count']}-{row['dtype']}")
def test_the_reference_reproduces_a_real_gpu(row):
    values = philox.stream(row["count"], row["lambd"], row["seed"], row["offset"], row["sm_count"])
    values = from_bits(to_bits(values, row["dtype"]), row["dtype"])
    # The GPU's fast logarithm has an absolute error near 1.
    np.testing.assert_allclose(values[row["index"]], row["value"], rtol=LAST_BIT[row["dtype"]], atol=1e-6)
    assert values.sum(dtype=np.float64) == pytest.approx(row["sum"], rel=1e-5)


@pytest.mark.parametrize(
    ("count", "seed", "offset", "element", "value"),
    [(300000, 5, 4, 159744, 1.856847), (700000, -1, 17179869183, 699999, 1.773167), (1000, 42, 6, 999, 1.07601)],
)
def test_the_reference_gives_the_values_of_the_vendors_kernel(count, seed, offset, element, value):
    assert philox.stream(count, 1.0, seed, offset)[element] == pytest.approx(value, rel=2e-6)
