import pytest

KERNEL = {
    "dtypes": '["float16"]',
    "inputs": '{x = "same"}',
    "outputs": '{y = "same"}',
    "steps": '["y = x * row_sum(x)"]',
}


@pytest.mark.parametrize(
    ("change", "limits"),
    [
        ({"baseline": "{rows = 0}"}, "baseline rows must be from 1 to 1,048,576, not 0"),
        ({"baseline": "{cores = -1}"}, "from 1 to 65,535"),
        ({"baseline": "{buffers = 3}"}, "from 1 to 2"),
        ({"baseline": "{columns = 0}"}, "from 1 to 1,073,741,824"),
        ({"baseline": "{tile_bytes = 31}", "steps": '["y = -x"]'}, "from 32 to 1,048,576"),
        ({"temporaries": -1}, "from 0 to 32"),
        ({"temporaries": 33}, "from 0 to 32"),
        ({"inputs": 0}, "inputs must be from 1 to 4"),
        ({"inputs": "{}"}, "inputs must be from 1 to 4"),
        ({"outputs": "{" + ", ".join(f'{name} = "same"' for name in "abcde") + "}"}, "outputs must be from 1 to 4"),
    ],
)
def test_a_value_out_of_range_gets_its_range(cli, save, change, limits):
    kernel = save("".join(f"{key} = {value}\n" for key, value in (KERNEL | change).items()), "k.toml")
    done = cli("rule", "--op", kernel, "--shape", "50,300", "--dtype", "float16", "--platform", "910B2")
    assert done.status == 2 and limits in done.err and "k.toml" in done.err
