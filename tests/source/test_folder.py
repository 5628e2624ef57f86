"""Finding an operator's files, their digest, and the index of a checkout. None of it may need a compiler."""

import os
import shutil

import pytest

from tiletune.tiling.errors import InputError, ProblemError
from tiletune.tiling.source import patch_marks
from tiletune.tiling.source.folder import read_folder
from tiletune.tiling.source.index import index

KERNEL = 'extern "C" __global__ __aicore__ void entry(GM_ADDR x) {}\n'
TILING = """\
#include "op_host/split.h"
#include "register/op_impl_registry.h"
static ge::graphStatus Tiling(gert::TilingContext* context)
{
    return Split(context);
}
IMPL_OP_OPTILING(RowSum).Tiling(Tiling);
IMPL_OP_OPTILING(InplaceRowSum).Tiling(Tiling);
"""


def definition(name, *chips):
    configs = "".join(f'this->AICore().AddConfig("{chip}");' for chip in chips or ["ascend910b"])
    return f"class {name} : public OpDef {{ {configs} }};\nOP_ADD({name});\n"


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return top


@pytest.fixture(autouse=True)
def no_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")


@pytest.fixture
def checkout(tmp_path):
    return write(
        tmp_path / "checkout",
        {
            "CMakeLists.txt": "",
            "common/inc/op_host/split.h": "int Split(void*);\n",
            "common/src/host/split.cpp": '#include "op_host/split.h"\nint Split(void*) { return 0; }\n',
            "include/kernel_operator.h": "#error the toolkit's own\n",
            "tests/inc/op_host/split.h": "#error an imitation\n",
            "norm/CMakeLists.txt": "",
            "norm/row_sum/op_host/row_sum_def.cpp": definition("RowSum", "ascend910b", "ascend950"),
            "norm/row_sum/op_host/row_sum_tiling.cpp": TILING,
            "norm/row_sum/op_host/row_sum_tiling_arch35.cpp": "950",
            "norm/row_sum/op_host/arch35/more.cpp": "950",
            "norm/row_sum/op_host/op_api/aclnn_row_sum.cpp": "framework",
            "norm/row_sum/op_kernel/row_sum.cpp": (
                '#include "kernel_operator.h"\n#include "../sums/tree.h"\n#include "arch35/fast.h"\n'
                f'// #include "old.h"\n{KERNEL}'
            ),
            "norm/row_sum/op_kernel/old.h": "",
            "norm/row_sum/op_kernel/row_sum_apt.cpp": KERNEL,
            "norm/row_sum/op_kernel/arch35/fast.h": "Mmad(a, b, c);\n",
            "norm/sums/op_kernel/tree.h": "// shared\n",
            "norm/inplace_row_sum/op_host/def.cpp": definition("InplaceRowSum"),
            "norm/inplace_row_sum/op_kernel/inplace_row_sum.cpp": KERNEL,
        },
    )


def test_an_operators_files_are_found_across_its_checkout(checkout):
    folder = read_folder(checkout / "norm/row_sum")
    assert (folder.type, folder.refusal) == ("RowSum", None)
    assert folder.host_units == ("op_host/row_sum_def.cpp", "op_host/row_sum_tiling.cpp")
    assert folder.host.closure(folder.tiling_unit) == ["op_host/row_sum_tiling.cpp", "../../common/inc/op_host/split.h"]
    assert folder.host_helpers == ("../../common/src/host/split.cpp",)
    assert folder.kernel.closure(folder.kernel_entry) == ["op_kernel/row_sum.cpp", "../sums/op_kernel/tree.h"]


def test_a_tiling_function_is_found_in_the_folder_beside(checkout):
    assert read_folder(checkout / "norm/inplace_row_sum").tiling_unit == "../row_sum/op_host/row_sum_tiling.cpp"


def test_the_digest_follows_content_not_place(checkout, tmp_path):
    moved = shutil.copytree(checkout, tmp_path / "a b" / "另一个")
    os.utime(moved / "norm/sums/op_kernel/tree.h", (0, 0))
    (moved / "norm/row_sum").rename(moved / "norm/renamed")
    assert read_folder(moved / "norm/renamed").digest == read_folder(checkout / "norm/row_sum").digest


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("norm/row_sum/op_host/row_sum_def.cpp", True),
        ("norm/row_sum/op_host/new_file.cpp", True),
        ("norm/row_sum/op_kernel/row_sum.cpp", True),
        ("norm/sums/op_kernel/tree.h", True),
        ("common/inc/op_host/split.h", True),
        ("common/src/host/split.cpp", True),
        ("norm/row_sum/op_kernel/arch35/fast.h", False),
        ("norm/row_sum/op_kernel/old.h", False),
        ("norm/row_sum/README.md", False),
    ],
)
def test_an_edit_changes_the_digest_if_the_file_is_compiled(checkout, name, counts):
    before = read_folder(checkout / "norm/row_sum").digest
    with (checkout / name).open("a") as file:
        file.write("int added;\n")
    assert (read_folder(checkout / "norm/row_sum").digest != before) == counts


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
)
def test_line_ends_and_byte_order_marks_do_not_count(checkout, saved):
    before = read_folder(checkout / "norm/row_sum").digest
    write(checkout, {"norm/row_sum/op_host/row_sum_tiling.cpp": saved(TILING)})
    assert read_folder(checkout / "norm/row_sum").digest == before


def test_comments_in_gbk_are_read(checkout):
    write(checkout, {"norm/row_sum/op_host/row_sum_tiling.cpp": "// 切分\n".encode("gbk") + TILING.encode()})
    assert read_folder(checkout / "norm/row_sum").tiling_unit == "op_host/row_sum_tiling.cpp"


@pytest.mark.parametrize(
    "lines",
    [
        "    Look(context);\n{end}\n    return Split(context);\n",
        "    {kept} Split(context);\n    if (tiletune_status != 0) {{}}\n    return tiletune_status;\n{end}\n",
    ],
)
def test_our_own_patch_is_left_out_unless_it_is_asked_for(checkout, lines):
    path = checkout / "norm/row_sum"
    before = read_folder(path).digest
    patch = f"{patch_marks.BEGIN}\n" + lines.format(end=patch_marks.END, kept=patch_marks.KEPT)
    text = f"{patch_marks.INCLUDE}\n" + TILING.replace("    return Split(context);\n", patch)
    write(path / "op_host", {"row_sum_tiling.cpp": text, patch_marks.HEADER: "// the table\n"})
    assert read_folder(path).digest == before
    assert read_folder(path, patched=True).host.texts[f"op_host/{patch_marks.HEADER}"] == "// the table\n"


def test_the_index_says_why_an_operator_is_refused(checkout):
    write(
        checkout,
        {
            "mm/op_host/mm.cpp": definition("Mm"),
            "mm/op_kernel/mm.cpp": f"{KERNEL}REGIST_MATMUL_OBJ(&pipe, workspace, mm);",
            "send/op_host/send.cpp": definition("Send"),
            "send/op_kernel/send.cpp": f"{KERNEL}Hccl<HCCL_SERVER_TYPE_AICPU> hccl;",
            "new/op_host/new.cpp": definition("New", "ascend950"),
            "new/op_kernel/new.cpp": KERNEL,
            "pick/op_host/pick.cpp": f'{definition("Pick")}Output("y").OutputShapeDependOnCompute();',
            "pick/op_kernel/pick.cpp": KERNEL,
            "closed/op_host/closed.cpp": definition("Closed"),
            "talk/op_host/talk.cpp": f"// OP_ADD(Gone);\n{definition('Talk')}",
            "talk/op_kernel/talk.asc": f"// faster than Mmad(a, b, c)\n{KERNEL}",
        },
    )
    refusals = {each.type: each.refusal for each in index(checkout)}
    assert [name for name, refusal in refusals.items() if not refusal] == ["InplaceRowSum", "RowSum", "Talk"]
    words = {"Mm": "cube", "Send": "communication", "New": "950 only", "Closed": "op_kernel/closed.cpp is missing"}
    words["Pick"] = "computes an output's shape"
    assert refusals.keys() - words.keys() == {"InplaceRowSum", "RowSum", "Talk"}
    assert all(word in refusals[name] for name, word in words.items())


def test_the_index_refuses_a_kernel_that_borrows_cube_code(checkout):
    files = {
        "mm/op_kernel/mm.h": "BlockMmadTla<Shape> block;",
        "mm/op_kernel/sizes.h": "",
        "mm_v2/op_host/def.cpp": definition("MmV2"),
        "mm_v2/op_kernel/mm_v2.cpp": f'#include "../mm/mm.h"\n{KERNEL}',
        "scale/op_host/def.cpp": definition("Scale"),
        "scale/op_kernel/scale.cpp": f'#include "../mm/sizes.h"\n{KERNEL}',
    }
    refusals = {each.type: each.refusal for each in index(write(checkout, files))}
    assert "cube" in refusals["MmV2"]
    assert refusals["Scale"] is None


@pytest.mark.parametrize(
    ("chips", "runs"), [(["ascend910b", "ascend950"], True), (["ascend950"], False)], ids=["both", "950"]
)
def test_a_kernel_with_a_950_name_runs_if_the_definition_gives_it_to_the_910b(tmp_path, chips, runs):
    host = definition("Bag", *chips) + 'SetTiling; config.ExtendCfgInfo("opFile.value", "bag_apt");'
    folder = read_folder(write(tmp_path, {"op_host/bag.cpp": host, "op_kernel/bag_apt.cpp": KERNEL}))
    assert (folder.refusal is None, folder.kernel_entry) == (runs, "op_kernel/bag_apt.cpp" if runs else None)


def test_a_kernel_file_of_any_name_is_found_by_its_function(tmp_path):
    for name, file in (("AddCustom", "add_custom"), ("SubCustom", "sub_custom")):
        kernel = KERNEL.replace("entry", file)
        write(tmp_path, {f"op_host/{file}.cpp": definition(name), f"op_kernel/{file}/{file}_kernel.cpp": kernel})
    assert read_folder(tmp_path, "SubCustom").kernel_entry == "op_kernel/sub_custom/sub_custom_kernel.cpp"


def test_a_project_may_hold_several_operators(tmp_path):
    for name, file in (("AddCustom", "add_custom.cpp"), ("SubCustom", "sub_custom.cpp")):
        write(tmp_path, {f"op_host/{file}": definition(name) + "SetTiling", f"op_kernel/{file}": KERNEL})
    assert [each.type for each in index(tmp_path)] == ["AddCustom", "SubCustom"]
    write(tmp_path, {"op_host/add_custom_split.cpp": "#error of no concern to SubCustom"})
    folder = read_folder(tmp_path, "sub_custom")
    assert (folder.host_units, folder.kernel_entry) == (("op_host/sub_custom.cpp",), "op_kernel/sub_custom.cpp")
    with pytest.raises(ProblemError, match="several operators: AddCustom, SubCustom"):
        read_folder(tmp_path)


def test_a_wrong_folder_is_named(checkout):
    for name, words in (("none", "no such folder"), ("norm", "no op_host"), ("norm/row_sum/op_host", "above it")):
        with pytest.raises(ProblemError, match=words):
            read_folder(checkout / name)
    with pytest.raises(InputError, match="not a folder"):
        index(checkout / "CMakeLists.txt")


def test_headers_that_include_each_other_are_read_once(tmp_path):
    files = {"k.cpp": f'#include "a.h"\n{KERNEL}', "a.h": '#include "b.h"', "b.h": '#include "./a.h"'}
    folder = read_folder(write(tmp_path / "op_kernel", files).parent)
    assert folder.kernel.closure(folder.kernel_entry) == ["op_kernel/k.cpp", "op_kernel/a.h", "op_kernel/b.h"]
