"""The edit that wraps a registered host function."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiletune.autotune.deploy.patch.source import Source
from tiletune.autotune.deploy.source import site
from tiletune.tiling.source import patch_marks

REGISTRATIONS = [
    ("IMPL_OP_OPTILING(A).Tiling(@).TilingParse<Info>(Parse);\nIMPL_OP_OPTILING(AB).Tiling(Other);", "Tile"),
    ("IMPL_OP(A)\n    .InferShape(Infer)\n    .Tiling( @ /* why */, sizeof(Plan));", "ns::Tile<Pair<1, 2>, 3>"),
    ("IMPL_OP_OPTILING(A).Tiling(@);", "[](Context* c) -> int { return Run(c, 1 < 2); }"),
    ("DEVICE_IMPL_OP_OPTILING(A).Tiling(Sunk);\n// SetTiling(No)\nvoid f() { core.SetTiling(@); }", "&Tile"),
    ("class B { B() { AICore().SetTiling(Other); } };\nclass A : OpDef { A() { AICore().SetTiling(@); } };", "Tile"),
]


@pytest.mark.parametrize(("text", "function"), REGISTRATIONS)
def test_the_registered_function_is_wrapped_and_no_other(text, function):
    plain = f'#include "a.h"\n{text.replace("@", function)}\n'
    include = f'#include "tiletune_A_table.h"{patch_marks.ADDED}\n'
    wrapped = site.wrapped(Source("a.cpp", plain), "A", "A")
    assert wrapped == f'#include "a.h"\n{include}{text.replace("@", f"TILETUNE_PATCH(A, {function})")}\n'
    assert patch_marks.without_patch(wrapped) == plain


@given(st.permutations("ABC"), st.sampled_from("ABC"), st.sampled_from(["\n", "\r\n"]))
def test_patches_of_one_file_do_not_disturb_each_other(order, renewed, newline):
    plain = newline.join(["#include <a>", *(f"IMPL_OP_OPTILING({op}).Tiling(Shared);" for op in "ABC"), ""])
    text = plain
    for op in order:
        text = site.wrapped(Source("a.cpp", text), op, op)
    assert site.wrapped(Source("a.cpp", patch_marks.without_wrapper(text, renewed)), renewed, renewed) == text
    assert patch_marks.without_patch(text) == plain
