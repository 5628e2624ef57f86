"""What the kernel language can express, held to NumPy, and what it refuses."""

import re
import sys

import numpy as np
import pytest

import tiletune
from tiletune import plugin as tt
from tiletune.autotune.evaluate import evaluator
from tiletune.costmodel.library import model_for
from tiletune.plugin.contract import OperatorContract
from tiletune.tiling.case import resolve_on

PAIR = [("x", 64, "float32"), ("y", 64, "float32", "output")]


def numbers(bits, dtype="float16"):
    return tt.from_bits(bits, dtype).astype(np.float64)


@pytest.mark.parametrize(("rows", "width", "piece"), [(7, 1000, 256), (5, 48, 64), (2000, 330, 32)])
def test_the_manuals_kernel_equals_numpy_and_is_predicted(root, sketch, rows, width, piece):
    names = {"tt": tt, "np": np}
    exec(re.search(r"```python\n(.*?)```", (root / "docs/kernels.md").read_text(), re.DOTALL)[1], names)
    tensors, share = [("x", rows * width, "float16"), ("y", rows * width, "float16", "output")], tt.share(rows, 3)
    fields = {"rowsPerCore": share.size, "lastRows": share.last, "width": width, "piece": piece}
    case, tiling = sketch(names["Normalise"], tensors, share.pieces, shapes=((rows, width),), **fields)
    assert evaluator(case).violation(tiling, "data") is None
    predicted = sum(model_for(case.platform).explain(case, tiling).values())
    assert predicted == pytest.approx(evaluator(case).time_us(tiling), rel=0.03)


def test_arithmetic_feeds_arithmetic_and_loops_follow_each_other(sketch):
    def run(k, t):
        (x, doubled, total), core = k.tensors, k.cores(2)
        tile, running = k.queue("tile", 32, dtype="float32").at(), k.queue("total", 32, dtype="float32").at()
        k.vector({}, tt.Copy(running, tt.ZEROS.at(), [8]))
        for step in k.loop(4, core * 4):
            k.copy(tile, x.at(step.index * 8), [8])
            k.vector(
                {},
                tt.calculate(lambda v: v + 1, tile, [tile], [8]),
                tt.calculate(np.add, running, [running, tile], [8]),
            )
        for step in k.loop(2, core * 2):
            k.copy(k.queue("other", 64, dtype="float32").at(), x.at(step.index * 16), [16])
        for start, length, _ in k.pieces(32, 5, core * 32):
            k.copy(tile, x.at(start), [length])
            k.vector({}, tt.calculate(np.add, tile, [tile, tile], [length]))
            k.copy(doubled.at(start), tile, [length])
        k.copy(total.at(core * 8), running, [8])

    def reference(inputs):
        x = numbers(inputs[0], "float32")
        return [2 * x, (x + 1).reshape(2, 4, 8).sum(axis=1)]

    tensors = [PAIR[0], ("doubled", 64, "bfloat16", "output"), ("total", 16, "float32", "output")]
    case, tiling = sketch(run, tensors, 2, reference=reference)
    assert evaluator(case).violation(tiling, "data") is None


def product(k, t):
    """Cores divide the sum and add their parts in a workspace. A second phase rounds that into y."""
    (a, b, y, partial), terms, core = k.tensors, k.tally("the terms", 6 * 5 * 40), k.cores(k.block_dim)
    left, right = (k.queue(name, 1024, dtype="float16") for name in "ab")
    sums = k.queue("sums", 120, dtype="float32")
    for start, depth, step in k.pieces(t.share, 8, core * t.stride):
        k.copy(left.at(0, [16, 1]), a.at(start, [40, 1]), [6, depth])
        k.copy(right.at(0, [16, 1]), b.at(start * 5, [5, 1]), [depth, 5])
        factors = [left.at(0, [16, 0, 1]), right.at(0, [0, 1, 16])]
        add = tt.Accumulate(sums.at(0, [5, 1, 0]), factors, [6, 5, depth], clear=step.first)
        k.vector({"mul": depth}, add, tt.Count(terms.at(start, [200, 40, 1]), [6, 5, depth]))
    k.copy(partial.at(), sums.at(), [30], add=core > 0)
    k.sync_all()
    k.cores(1)
    wide = k.queue("wide", 120, dtype="float32").at()
    k.copy(wide, partial.at(), [30])
    k.copy(y.at(), wide, [30])


@pytest.mark.parametrize(
    ("share", "stride", "complaint"), [(20, 20, None), (19, 20, "never counted"), (21, 19, "counted twice")]
)
def test_a_product_meets_each_term_once(sketch, share, stride, complaint):
    tensors = [("a", 240, "float16"), ("b", 200, "float16"), ("y", 30, "float16", "output")]
    case, tiling = sketch(
        product,
        [*tensors, ("partial", 30, "float32", "workspace")],
        2,
        reference=lambda inputs: numbers(inputs[0]).reshape(6, 40) @ numbers(inputs[1]).reshape(40, 5),
        share=share,
        stride=stride,
    )
    found = evaluator(case).violation(tiling, "data")
    assert complaint in found if complaint else found is None
    assert sum(model_for(case.platform).explain(case, tiling).values()) == pytest.approx(
        evaluator(case).time_us(tiling), rel=0.03
    )


@pytest.mark.parametrize(("clear", "safe"), [(True, True), (False, False)])
def test_a_maximum_must_start_afresh(sketch, clear, safe):
    def run(k, t):
        k.cores(1)
        rows, most = k.queue("rows", 256).at(), k.queue("most", 16)
        k.copy(rows, k.inputs[0].at(), [64])
        k.vector({"reduce": 4}, tt.Accumulate(most.at(0, [1, 0]), [rows], [4, 16], clear, "max"))
        k.copy(k.output.at(), most.at(), [4])

    tensors = [PAIR[0], ("y", 4, "float32", "output")]
    case, tiling = sketch(run, tensors, reference=lambda x: numbers(x[0], "float32").reshape(4, 16).max(axis=1))
    assert (evaluator(case).violation(tiling, "data") is None) == safe


def leaves_a_loop(k):
    for _ in k.loop(3):
        break


def uses_a_value_after_its_loop(k):
    (index,) = [step.index for step in k.loop(3)]
    k.vector({"add": index})


def branches_on_a_step(k):
    for step in k.loop(3):
        if step.last:
            k.vector({"add": 1})


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda k: k.vector({"reduction": 1}), "'reduction' is unknown; known: load_kib"),
        (lambda k: k.compute("cube", {}), "no pipe 'cube'; it has load, vector, store, scalar"),
        (lambda k: k.vector({}, wait=True), "no option 'wait'"),
        (lambda k: k.copy(k.output.at(), k.inputs[0].at(), [64]), "no transfer leads from GM to GM"),
        (lambda k: k.copy(k.queue("a", 256).at(), k.inputs[0].at(), [64], "nddma"), "the engines are burst, expand"),
        (lambda k: k.copy(k.queue("a", 256, dtype="int8").at(), k.inputs[0].at(), [8]), "cannot turn float32 into"),
        (lambda k: k.copy(k.inputs[0].at(), k.queue("a", 256).at(), [64]), "x is an input"),
        (lambda k: k.copy(k.queue("a", 256).at(0, [1]), k.inputs[0].at(), [8, 8]), "1 strides for 2 axes"),
        (lambda k: k.queue("a", 256, depth=2), "k.turn never takes the next"),
        (lambda k: k.queue("a", 256, memory="L9"), "no memory 'L9'"),
        (lambda k: k.cores(2), "end the first phase"),
        (leaves_a_loop, "takes no break"),
        (uses_a_value_after_its_loop, "used outside it"),
        (branches_on_a_step, "use where"),
    ],
)
def test_what_the_language_cannot_express_is_refused(sketch, misuse, message):
    with pytest.raises(tiletune.ProblemError, match=re.escape(message)):
        case, tiling = sketch(lambda k, t: (k.cores(1), misuse(k)), PAIR)
        evaluator(case).violation(tiling)


@pytest.fixture
def released(root, monkeypatch):
    """The example plug-in as it was last released."""
    module = type(sys)("flip_rows")
    monkeypatch.setitem(sys.modules, "flip_rows", module)
    exec((root / "tests/data/released_flip_rows.py").read_text(), vars(module))
    return module.OPERATOR


def test_a_released_plug_in_passes_the_contract_unchanged(released):
    contract = type("Contract", (OperatorContract,), {"operator": released, "problems": 8})()
    for name in (name for name in dir(contract) if name.startswith("test_")):
        getattr(contract, name)()
    chip = tiletune.tiling.chips.find_platform("Ascend910B2")
    case = resolve_on(released, chip, {"shapes": [[999, 130]], "dtype": "float16"})
    assert evaluator(case).violation(case.rule, "data") is None
