"""Distilled rules are served, merged, listed, exported and removed as records are."""

import json
from dataclasses import replace

import pytest

import tiletune
from tiletune.autotune.families.family import Family
from tiletune.autotune.families.rule import Recipe, Rule
from tiletune.autotune.families.stored import entry_of
from tiletune.autotune.options import Options
from tiletune.autotune.records import policy_of
from tiletune.db.store import Store


@pytest.fixture
def put_rule(problem):
    """Store a rule that gives every shape of a family the same knobs."""

    def put(sweep="n=299000..301000", cores=72, context="isolated"):
        family = Family.parse(problem | {"shapes": [[sweep], []], "context": context})
        recipe = Recipe("scalar", (("tile", 4288), ("cores", cores)))
        evidence = {"speedup": 1.2, "checked": "by a test", "forced": False}
        rule = Rule(family, recipe, (family.case.rule.key,), evidence=evidence)
        with Store() as store:
            return store.put(entry_of(rule, policy_of(Options(), "data")))

    return put


def test_a_lookup_takes_a_record_then_the_smallest_family_then_a_neighbour(put_rule, problem):
    put_rule(cores=72), put_rule("n=299990..300010", 60), put_rule("n=299990..300010", 50, "in model")
    tiletune.tune(problem | {"shapes": [[300001], []]})
    tiletune.tune(problem | {"shapes": [[70000], []]})
    found = [tiletune.lookup(problem | {"shapes": [[n], []]}) for n in (300001, 300000, 299500, 70001)]
    assert [each.source for each in found] == ["tuned", "distilled", "distilled", "nearest"]
    assert [each.tiling.knobs["cores"] for each in found[1:3]] == [50, 72]
    assert tiletune.lookup(problem, same_key=True).source != "distilled"


def test_a_rule_of_another_template_revision_is_stale_and_not_served(put_rule, problem, cli):
    rule = put_rule()
    with Store() as store:
        store.put(replace(rule, stamp=rule.stamp._replace(revision="0")), replacing=[rule])
    assert tiletune.lookup(problem).source == "rule"
    (line,) = cli("db", "prune", "--yes", "--json").lines
    assert (line["source"], line["state"], line["shapes"]) == ("distilled", "stale", [["n=299000..301000"], []])
    assert cli("db", "list", "--json").lines == []


def test_rules_travel_in_an_export_and_are_checked_on_arrival(put_rule, problem, cli, tmp_path):
    put_rule()
    assert "1 of 1 rules" in cli("export", "--format", "cpp", "--out", tmp_path / "t.h").out
    (outcome,) = tiletune.export([problem], format="cpp", out=tmp_path / "t.h")
    assert outcome.included and outcome.to_json()["source"] == "distilled"
    tiletune.export(format="json", out=tmp_path / "sent.json")
    assert cli("db", "remove", "--rules", "--yes").status == 0 and tiletune.lookup(problem).source == "rule"

    document = json.loads((tmp_path / "sent.json").read_text())
    document["rules"][0]["body"]["tree"]["template"] = "none"
    (tmp_path / "bad.json").write_text(json.dumps(document))
    assert cli("db", "merge", tmp_path / "bad.json").status == 1
    assert cli("db", "merge", tmp_path / "sent.json").status == 0
    assert tiletune.lookup(problem).source == "distilled" and "1 distilled rule" in cli("db", "list").out


def test_no_rule_gives_a_tiling_that_a_device_has_refuted(put_rule, measure, problem, cli, tmp_path):
    put_rule()
    tiletune.export(format="cpp", out=tmp_path / "before.h")
    refuted = tiletune.lookup(problem).tiling
    measure(6, 2, "--pin", "tile=4288", "--pin", "cores=72")
    measure(6, None, "--force")
    cli("db", "remove", "--evidence", "measured", "--yes")
    assert refuted != tiletune.lookup(problem).tiling == tiletune.rule(problem)
    tiletune.export(format="cpp", out=tmp_path / "after.h")
    assert [name for name in ("before.h", "after.h") if "|300000" in (tmp_path / name).read_text()] == ["after.h"]
