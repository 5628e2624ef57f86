"""The norms' lookup functions, which must tell apart all that their operators keep apart."""

from tiletune.autotune.export import export

CHIP = "Ascend910B2"


def test_key_34_never_reaches_the_in_place_kernel_nor_an_entry_another_kind(shelf, host_type, tmp_path):
    def added(x, op="AddRmsNorm", gamma=None, **attrs):
        return shelf.case(op, [x, x, gamma or x[-1:]], "bfloat16", CHIP, **attrs)

    def plain(x, **attrs):
        return shelf.case("RmsNorm", [x, x[-1:]], "bfloat16", CHIP, **attrs)

    held = [added([512, 4096]), added([512, 2000]), added([64, 128], gamma=[1, 128], outputs="y"), plain([512, 5120])]
    tilings = [case.parse_knobs({"tile_rows": 1}, "multi_row") for case in held[:3]]
    tilings.append(held[3].parse_knobs({"cores": 8}))
    for case, tiling in zip(held, tilings):
        shelf.put(case, tiling)
    assert all(outcome.included for outcome in export(held, shelf.db, "cpp", tmp_path / "tilings.h"))
    assert [tiling.key for tiling in tilings] == [34, 34, 1034, 0]

    same = [added([4, 128, 4096]), added([64, 8, 2000]), added([8, 8, 128], gamma=[1, 128], outputs="y")]
    same.append(plain([64, 8, 5120]))
    others = [
        added([512, 4096], "InplaceAddRmsNorm"),  # the vendor's code leaves the same key and bytes for it
        added([32, 16, 2000]),
        added([64, 128], gamma=[1, 128], outputs="y_x"),
        plain([32, 16, 5120]),
        plain([512, 5120], gamma_dtype="float32"),
    ]
    host = host_type(tmp_path)
    launched = host.run([host.call(case) for case in (*held, *same, *others)])
    assert launched == [*map(host.launch, held, tilings)] * 2 + ["vendor"] * len(others)
