"""Records carry the user's own files, and operators that share a name or a kernel keep their records apart."""

import pytest

import tiletune
from tiletune.costmodel.library import model_for
from tiletune.tiling import registry
from tiletune.tiling.chips import find_platform

KERNEL = 'name = "{}"\ninputs = 1\ndtypes = ["float16"]\ninstructions = ["abs", "exp"]\ntemporaries = {}\n'
ROW = {"shapes": [[100000]], "dtype": "float16", "platform": "Ascend910B2"}


@pytest.fixture(autouse=True)
def no_declarations(monkeypatch):
    monkeypatch.setattr(registry, "_declared", {})


def test_a_record_works_where_its_files_are_not(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tiletune.costmodel.library.model_for", lambda _: model_for(find_platform("910B2")))  # no fit
    (home := tmp_path / "home").mkdir()
    (home / "mine.toml").write_text(KERNEL.format("Mine", 1))
    (home / "chip.toml").write_text('base = "Ascend910B2"\nvector_cores = 24\n')
    monkeypatch.chdir(home)
    best = tiletune.tune(ROW | {"op": "mine.toml", "platform": "chip.toml"}).best

    monkeypatch.chdir(tmp_path)
    tiletune.export(format="json", out="sent.json")
    assert cli("db", "merge", "sent.json", "--db", "colleague.db").status == 0
    (exported,) = tiletune.export(None, "colleague.db", format="csv", out="t.csv")
    assert (exported.tiling, exported.stale, exported.verified) == (best, False, "data")

    monkeypatch.chdir(home)
    (home / "mine.toml").write_text(KERNEL.format("Mine", 2))
    assert [line["state"] for line in cli("db", "list", "--json").lines] == ["stale"]


def test_a_declaration_that_shadows_a_typical_kernel_has_its_own_records(cli, tmp_path):
    (tmp_path / "gelu.toml").write_text(KERNEL.format("Gelu", 1))
    own, typical = ROW | {"op": tmp_path / "gelu.toml"}, ROW | {"op": "Gelu"}
    tiletune.tune(own, tmp_path / "own.db")
    assert tiletune.lookup(typical, tmp_path / "own.db").source == "rule"
    tiletune.tune(typical)
    assert tiletune.lookup(own).source == "rule"
    tiletune.declare(own["op"])
    assert not tiletune.tune(typical).cached
    for _ in ("with the declaration at hand", "without it"):
        assert [line["state"] for line in cli("db", "list", "--json").lines] == ["current"] * 2
        assert [each.stale for each in tiletune.export(format="csv", out=tmp_path / "t.csv")] == [False] * 2
        registry._declared.clear()


def test_a_released_declaration_keeps_its_records_beside_the_built_in_of_its_name(data):
    db, row = data / "first_format.db", ROW | {"op": "SwiGlu", "shapes": [[48, 4096]]}
    assert tiletune.lookup(row, db).source == "rule"
    tiletune.declare(data / "swiglu.toml")
    assert tiletune.lookup(row | {"shapes": [[48, 4096]] * 2}, db).source == "tuned"


def test_key_34_is_served_only_on_request_and_never_to_the_in_place_operator():
    def row(op, rows):
        return ROW | {"op": op, "shapes": [[rows, 2048], [rows, 2048], [2048]], "dtype": "bfloat16"}

    assert tiletune.tune(row("AddRmsNorm", 512), verify="addresses", same_bits=False).best.key == 34
    for rows in (512, 520):
        found = tiletune.lookup(row("AddRmsNorm", rows), same_bits=False)
        assert found.tiling.key == 34 and found.bit_change
        assert tiletune.lookup(row("AddRmsNorm", rows)).tiling.key != 34
        assert tiletune.lookup(row("InplaceAddRmsNorm", rows), same_bits=False).source == "rule"


def test_a_limited_winner_that_is_slower_is_served_only_on_request(problem):
    few = tiletune.tune(problem, max_cores=2)
    assert few.speedup < 1 and tiletune.lookup(problem).tiling == tiletune.rule(problem)
    free = tiletune.tune(problem)
    assert (tiletune.lookup(problem).tiling, tiletune.lookup(problem, max_cores=2).tiling) == (free.best, few.best)
    assert tiletune.lookup(problem, max_cores=1).tiling.block_dim == 1
