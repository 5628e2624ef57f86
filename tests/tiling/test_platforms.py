import pytest

import tiletune
from tiletune.tiling.case import resolve
from tiletune.tiling.chips import chip_names, find_platform
from tiletune.tiling.platform import architecture
from tiletune.tiling.platform_file import from_table

INI = """[version]
SoC_version={name}
CCEC_AIV_version=dav-{arch}-vec
[SoCInfo]
vector_core_cnt={cores}
l2_size={l2}
memory_type=
[AICoreSpec]
cube_freq=1800
ub_size={ub}
[AICoreMemoryRates]
ddr_rate={ddr}
"""
B2 = {"name": "Ascend910B2", "arch": "c220", "cores": 48, "l2": 192 * 2**20, "ub": 196608, "ddr": 32}
PR = {"name": "Ascend950PR_9599", "arch": "c310", "cores": 72, "l2": 128 * 2**20, "ub": 253952, "ddr": 31}


def load(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return find_platform(str(tmp_path / name))


@pytest.mark.parametrize("chip", [B2, PR], ids=lambda chip: chip["name"])
def test_the_vendors_ini_gives_the_shipped_chip(tmp_path, chip):
    assert load(tmp_path, "chip.ini", "\ufeff" + INI.format(**chip).replace("\n", "\r\n")) == find_platform(
        chip["name"]
    )


def test_a_toml_file_changes_only_what_it_names(tmp_path):
    chip, base = load(tmp_path, "half.toml", 'base = "910B2"\nvector_cores = 24'), find_platform("910B2")
    assert (chip.name, chip.vector_cores, chip.mhz, chip.timing) == ("half", 24, base.mhz, base.timing)
    assert chip.digest != base.digest


def test_new_constants_keep_the_chips_identity_and_change_its_calibration(tmp_path):
    chip, base = load(tmp_path, "a.toml", 'name = "Ascend910B2"\n[timing]\nlaunch_ns = 999'), find_platform("910B2")
    assert chip.digest == base.digest
    assert chip.calibration != base.calibration


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.ini", INI.format(**B2 | {"name": "Ascend910B", "cores": 0}), "no vector cores"),
        ("a.ini", INI.format(**B2 | {"name": "Ascend910B9"}), "HBM bandwidth"),
        ("a.ini", INI.format(**PR | {"ub": "big"}), "ub_size must be a whole number"),
        ("a.ini", INI.format(**PR | {"name": "../up"}), "soc"),
        ("a.ini", "cores = 3", "not a platform file"),
        ("a.toml", "base = ", "line 1|end of document"),
        ("a.toml", 'base = "910B2"\ncores = 3', "unknown key 'cores'"),
        ("a.toml", 'base = "910B2"\nvector_cores = 0', "vector_cores: Expected `int` >= 1"),
        ("a.toml", 'base = "910B2"\n[timing]\nlaunch_ns = -1', "launch_ns must be"),
        ("a.toml", 'arch = "c310"', "missing required field `vector_cores`"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, text, words):
    with pytest.raises(tiletune.InputError, match=f"{name}.*({words})"):
        load(tmp_path, name, text)


def test_shipped_constants_keep_to_their_documented_ranges():
    for chip in map(find_platform, chip_names()):
        for name in chip.timing:
            constant = architecture(chip.arch).constants[name]
            low, high = constant.fit or (constant.value, constant.value)
            assert low <= chip.timing[name] <= high or chip.timing[name] == constant.value, (chip.name, name)


def test_a_constant_stales_only_the_problems_that_use_it(tmp_path):
    def calibrations(timing):
        (tmp_path / "chip.toml").write_text(f'name = "Ascend910B2"\n[timing]\n{timing}')
        base = {"dtype": "float16", "platform": str(tmp_path / "chip.toml")}
        norm, gate = base | {"op": "RmsNorm", "shapes": [[8, 64], [64]]}, base | {"op": "SwiGlu", "shapes": [[8, 64]]}
        return [
            resolve(tiletune.Problem.parse(row)).calibration for row in (norm, gate, gate | {"context": "in model"})
        ]

    usual = calibrations("")
    changes = {"reduce = 6.5": [0], "large_code_cold = 5.25": [2], "launch_ns = 1234.5": [0, 1, 2]}
    for timing, moved in (changes | {"cold_code_SwiGlu = 5.25": []}).items():  # older files hold the last
        assert [place for place, pair in enumerate(zip(usual, calibrations(timing))) if len(set(pair)) > 1] == moved


@pytest.mark.parametrize(
    ("name", "text", "soc"),
    [
        ("a.toml", 'name = "my910"\nbase = "910b3"', "Ascend910B3"),
        ("a.toml", 'name = ".."\nbase = "910b3"', "Ascend910B3"),
        ("a.toml", 'name = "910b4"', "Ascend910B4"),
        ("a.ini", INI.format(**PR | {"name": "Ascend950PR_9999"}), "Ascend950PR_9999"),
        ("a.toml", 'arch = "c220"\nvector_cores = 8\nmhz = 1000\nl2_mib = 8\nhbm_gbps = 100', None),
    ],
)
def test_a_file_and_its_stored_copy_know_the_real_chip(tmp_path, name, text, soc):
    chip = load(tmp_path, name, text)
    assert chip.soc == from_table(chip.to_table()).soc == soc


def test_a_trade_name_leads_to_its_family():
    with pytest.raises(tiletune.ProblemError, match=r"910_93 family.*Ascend910_93"):
        find_platform("Ascend910C")
