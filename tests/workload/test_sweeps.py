import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiletune.autotune.workload import from_flags
from tiletune.autotune.workload.sweeps import Reading

quick = settings(max_examples=100, derandomize=True, deadline=None)


def sweep(*shapes):
    return Reading.of("chip").entries({"op": "Pow", "shapes": shapes, "dtype": "half", "knobs": {"tile": 8}}, "here")


def flags(*shapes, attrs=()):
    return from_flags("Transpose", list(shapes), "float16", list(attrs), "chip")


@pytest.mark.parametrize(
    ("axis", "sizes"),
    [
        ("768", [768]),
        ("1..4", [1, 2, 3, 4]),
        ("128..400+128", [128, 256, 384]),
        ("1..20*2", [1, 2, 4, 8, 16]),
        ("24|1|8|8", [1, 8, 24]),
        ("n = 1..2 | 16..64*4", [1, 2, 16, 64]),
    ],
)
def test_forms(axis, sizes):
    assert [entry.problem.shapes for entry in sweep([axis, 3])] == [((size, 3),) for size in sizes]


def test_named_sweeps_are_tied_and_others_multiply():
    entries = sweep(["n", "7|5"], ["n=1..2", 1])
    assert [entry.row["shapes"] for entry in entries] == [[[n, m], [n, 1]] for n in (1, 2) for m in (5, 7)]
    assert all(entry.row["knobs"] == {"tile": 8} and entry.where == "here" for entry in entries)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (["8..1"], "is empty"),
        (["1..8+0"], "never grows"),
        (["1..8*1"], "never grows"),
        (["0..8*2"], "never grows"),
        (["n"], "no sweep has that name"),
        (["n=1..2", "n=1..3"], "defined twice"),
        (["1...8"], "cannot read the axis"),
        (["1..100001"], "limit is 100,000"),
        (["1..999999999999999999"], "limit is 100,000"),
        (["1..1000", "1..1000"], "1,000,000 shapes"),
    ],
)
def test_a_bad_sweep_is_one_error(shape, cause):
    (entry,) = sweep(shape)
    assert cause in entry.error


@quick
@given(st.lists(st.sets(st.integers(1, 99), min_size=1, max_size=4), min_size=1, max_size=3))
def test_shapes_ascend_without_repeats(axes):
    shapes = [entry.problem.shapes[0] for entry in sweep(["|".join(map(str, axis)) for axis in axes])]
    assert shapes == sorted(set(shapes))
    assert [set(sizes) for sizes in zip(*shapes)] == axes


@quick
@given(st.lists(st.lists(st.integers(1, 10**6), max_size=4), min_size=1, max_size=3))
def test_every_way_to_type_shapes_agrees(shapes):
    expected = tuple(map(tuple, shapes))
    joined = [";".join(sign.join(map(str, shape)) for shape in shapes) for sign in (",", "x", " X ", "\uff0c")]
    for text in (*joined, str(shapes), str(expected), " ".join(map(str, shapes))):
        assert flags(text)[0].problem.shapes == expected


@quick
@given(st.text("0129,;x[]()|.=n*+ -", max_size=9), st.text("perm=1,.{}':[] ", max_size=12))
def test_any_text_gives_problems_or_an_error(shape, attr):
    entries = flags(shape, attrs=[attr])
    assert entries
    assert all((entry.problem is None) != (entry.error is None) for entry in entries)


def test_flags_take_scalars_and_sweeps():
    assert flags("4096,768", "", "[]")[0].problem.shapes == ((4096, 768), (), ())
    assert [entry.problem.shapes for entry in flags("n=1..2x8", "nx1")] == [((1, 8), (1, 1)), ((2, 8), (2, 1))]


@pytest.mark.parametrize("text", ["4,096", "4096 768", "4096*768", "[4096,768", "[[[4]]]", "2.5", "-4"])
def test_doubtful_shapes_are_refused(text):
    assert flags(text)[0].error


@pytest.mark.parametrize(
    ("text", "attrs"),
    [
        ("perm=1,0", {"perm": [1, 0]}),
        ("perm=0", {"perm": [0]}),
        ("perm=[-1, 0]", {"perm": [-1, 0]}),
        ("output_shapes=[[16, 8],null,[16],[]] k=2", {"output_shapes": [[16, 8], None, [16], []], "k": 2}),
        ("output_shapes=((16,8),(16))", {"output_shapes": [[16, 8], [16]]}),
        ("exponent=0.5", {"exponent": 0.5}),
        ("seed=-1; offset=18446744073709551615", {"seed": -1, "offset": 2**64 - 1}),
        ('{"approximate": true}', {"approximate": True}),
    ],
)
def test_attributes(text, attrs):
    assert flags("4", attrs=[text])[0].problem.attrs == attrs


@pytest.mark.parametrize("text", ["perm", "perm=", "exponent=nan", "{1: 2}", "output_shapes=[[16,8],[16]"])
def test_bad_attributes(text):
    assert flags("4", attrs=[text])[0].error
