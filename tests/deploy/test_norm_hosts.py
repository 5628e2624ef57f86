"""The norms' lookup functions, which must tell apart all that their operators keep apart."""

from dataclasses import replace

from tiletune.autotune.deploy import export
from tiletune.autotune.families.family import Family
from tiletune.autotune.families.rule import Recipe, Rule
from tiletune.tiling.case import resolve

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
    assert all(outcome.included for outcome in export(held, shelf.db, "cpp", tmp_path / "tilings.h", same_bits=False))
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


def test_no_rule_gives_key_34_to_the_in_place_kernel(host_type, tmp_path):
    """Neither AddRmsNorm's rule, nor one of its own that names the template."""
    recipe, rules = Recipe("multi_row", (("tile_rows", 1), ("cores", 48))), []
    for op, width in (("AddRmsNorm", 4096), ("InplaceAddRmsNorm", 5120)):
        shapes = [["n=100..900", width], ["n", width], [width]]
        family = Family.parse({"op": op, "shapes": shapes, "dtype": "bfloat16", "platform": CHIP})
        rules.append(Rule(family, recipe, (family.case.rule.key,), evidence={"speedup": 1.2, "checked": "made up"}))
    plain, in_place = (rule.family.case_at({"n": 512}) for rule in rules)
    namesake = resolve(replace(plain.problem, op="InplaceAddRmsNorm"))
    tiling = rules[0].tiling(plain)
    assert (tiling.key, rules[0].tiling(namesake), rules[1].tiling(in_place)) == (34, None, in_place.rule)

    host = host_type(tmp_path, rules)
    launched = host.run([host.call(case) for case in (plain, namesake, in_place)])
    assert launched == [host.launch(plain, tiling), "vendor", "vendor"]
