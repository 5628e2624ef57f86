"""Which records get a place in the C++ table."""

import pytest

from tiletune.autotune.deploy import export


def exported(shelf, cases, **variants):
    out = shelf.db.with_name("t.h")
    return export(cases, shelf.db, "cpp", out, variants=variants), out.read_text()


def test_only_gains_and_repairs_get_an_entry(shelf):
    kept, repaired = shelf.case(), shelf.case(dtype="int32")
    shelf.put(kept, kept.rule)
    shelf.put(repaired, speedup=0.9, rule_harm="UB overflow")
    (first, second), header = exported(shelf, [kept, repaired])
    assert (first.included, first.path) == (False, None) and "vendor's tiling won" in first.note
    assert second.included and "Entries: 1 " in header and "unsafe: UB overflow" in header


@pytest.mark.parametrize(
    ("variants", "included"),
    [
        ({}, [True, False, False]),
        ({"exponent": "2.0"}, [False, True, False]),
        ({"exponent": "0.5"}, [False, False, True]),
    ],
)
def test_the_general_path_holds_the_slot_unless_another_is_chosen(shelf, variants, included):
    cases = [shelf.case(exponent=exponent) for exponent in (7, 2, 0.5)]
    records = [shelf.put(case, shelf.tiling(case, nth)) for nth, case in enumerate(cases)]
    outcomes, header = exported(shelf, cases, **variants)
    assert [outcome.included for outcome in outcomes] == included
    assert [record.data.hex()[:96] in header for record in records] == included
    assert all(outcome.included or "cannot tell it from" in outcome.note for outcome in outcomes)


def test_a_variant_that_a_dtype_cannot_take_leaves_it_general(shelf):
    shelf.put(shelf.case(dtype="int8"))
    (outcome,), _ = exported(shelf, None, exponent="0.5")
    assert (outcome.included, outcome.note) == (True, None)


@pytest.mark.parametrize(("evidence", "included"), [("simulated", [True, False]), ("measured", [False, True])])
def test_chips_that_look_alike_are_resolved_whatever_the_order(shelf, evidence, included):
    cases = [shelf.case(platform=chip) for chip in ("950PR_9599", "950DT_9591")]
    shelf.put(cases[0], speedup=3)
    shelf.put(cases[1], shelf.tiling(cases[1], 1), evidence=evidence)
    outcomes, header = exported(shelf, cases)
    assert [outcome.included for outcome in outcomes] == included
    assert exported(shelf, cases[::-1]) == (outcomes[::-1], header)


@pytest.mark.parametrize("other", [{"platform": "950DT_9591"}, {"exponent": 2}])
@pytest.mark.parametrize("verdict", ["failed on a device", "a device chose another"])
def test_a_devices_verdict_on_a_lookalike_counts_although_the_export_does_not_name_it(shelf, other, verdict):
    gains, lookalike = shelf.case(), shelf.case(**other)
    shelf.put(gains)
    if "failed" in verdict:
        shelf.fail(lookalike, shelf.tiling(gains))
    else:
        shelf.put(lookalike, lookalike.rule, evidence="measured")
    (outcome,), header = exported(shelf, [gains])
    assert not outcome.included and verdict in outcome.note and "Entries: 0 " in header


def test_chips_that_agree_share_an_entry(shelf):
    for chip in ("950PR_9599", "950DT_9591"):
        shelf.put(shelf.case(platform=chip))
    outcomes, header = exported(shelf, None)
    assert [(outcome.included, outcome.note) for outcome in outcomes] == [(True, None)] * 2 and "Entries: 1 " in header
