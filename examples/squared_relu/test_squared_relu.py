"""An author's test of the kernel, with no chip: pytest examples/squared_relu"""

from pathlib import Path

import numpy as np
import pytest

import tiletune


@pytest.mark.parametrize("shape", [(16, 4096), (3, 1001), (1,)])
def test_it_matches_numpy(shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float16)
    problem = {"op": Path(__file__).parent, "shapes": [shape], "dtype": "float16", "platform": "Ascend910B2"}
    (y,) = tiletune.run(problem, [x])
    np.testing.assert_array_equal(y, np.maximum(x, 0) ** 2)
