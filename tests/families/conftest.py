import pytest

from tiletune.autotune.distil import family as distilling
from tiletune.autotune.distil import learn
from tiletune.autotune.distil.spread import Setting, Spread
from tiletune.autotune.families.family import Family
from tiletune.autotune.jobs.workers import InProcess
from tiletune.autotune.options import Options
from tiletune.costmodel.library import model_for


@pytest.fixture
def quick(monkeypatch):
    """A fraction of the usual effort."""
    effort = {"_TUNED": 6, "_TYPICAL": 30, "_VARIED": 8, "_HUNTED": 15, "_ROUNDS": 1, "_HUNTS": 1, "_OFFSPRING": 40}
    for name, value in effort.items():
        monkeypatch.setattr(learn, name, value)
    monkeypatch.setattr(distilling, "_HELD_OUT", 3)


@pytest.fixture
def rope():
    """Decoding, where the vendor's rule is several times too slow just under 48 tokens."""

    def row(tokens):
        shapes = [[f"n={tokens}", 128, 1, 64], ["n", 1, 1, 64], ["n", 1, 1, 64]]
        return {"op": "InterleaveRope", "shapes": shapes, "dtype": "bfloat16", "platform": "Ascend910B2"}

    return row


@pytest.fixture
def spread():
    def build(row, **options):
        family = Family.parse(row)
        return Spread(Setting(family, Options(**options), model_for(family.case.platform)), InProcess())

    return build
