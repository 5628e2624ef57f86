"""The 23 numbers of a knowledge-bank record. They say all that can be chosen about a tiling of MatMulV3."""

from collections.abc import Mapping
from reprlib import repr as brief
from typing import NamedTuple

from ...digest import digest
from ...errors import ProblemError
from ...problem import whole
from ...splits import Ints

BLOCK, CHUNK, SHIFTED = 0, 2, 10_000  # values of `tilingEnable`
SIMULATED = BLOCK, 1, SHIFTED, CHUNK
SCHEDULED_CHUNK = 6  # the chunk kernel's hand-scheduled twin, which the rule can choose and a record cannot
CHUNK_BLOCK = 128  # the chunk kernel's base block along M, N and K


class BankRecord(NamedTuple):
    """Spelled as in the bank. In a batch, any field but `tilingEnable` may be an array."""

    usedCoreNum: Ints
    singleCoreM: Ints
    singleCoreN: Ints
    singleCoreK: Ints
    baseM: Ints
    baseN: Ints
    baseK: Ints
    depthA1: Ints
    depthB1: Ints
    stepM: Ints
    stepN: Ints
    iterateOrder: Ints
    stepKa: Ints
    stepKb: Ints
    dbL0A: Ints
    dbL0B: Ints
    dbL0C: Ints
    l2MTileCnt: Ints
    l2NTileCnt: Ints
    l2MTileBlock: Ints
    l2NTileBlock: Ints
    l2IterateOrder: Ints
    tilingEnable: int

    @property
    def split(self) -> int:
        """How K is divided: the last digit of `tilingEnable`. The host reads a plain 1 as 0."""
        return 0 if self.tilingEnable == 1 else self.tilingEnable % 10

    @property
    def ignored(self) -> bool:
        """Whether a digit of `tilingEnable` is out of range, so that the host falls back on its rule."""
        loading, output, shift = (self.tilingEnable // place % 10 for place in (10, 1000, 10_000))
        return self.split not in (0, 2, 3, 4) or max(loading, output) > 2 or shift > 1

    @property
    def digest(self) -> str:
        return digest(list(self))

    def unsimulated(self) -> str | None:
        """What it asks for that the simulated kernels do not do."""
        if self.tilingEnable not in SIMULATED:
            return f"tilingEnable {self.tilingEnable} selects a kernel that is not simulated"
        if self.split == CHUNK:
            if self.l2IterateOrder or not any(recipe.fields().items() <= self._asdict().items() for recipe in RECIPES):
                return "it gives the chunk kernel loops or buffers that the vendor's rule never does"
        elif self.depthA1 not in (self.stepKa, 2 * self.stepKa) or self.depthB1 not in (self.stepKb, 2 * self.stepKb):
            return "an L1 depth is neither the step nor twice the step"
        return None


class Recipe(NamedTuple):
    """How the chunk kernel fills L1, in base blocks: a strip of x1 has `rows`, and a chunk of K has `steps`."""

    rows: int
    steps: int
    x1_depth: int
    x2_depth: int

    def fields(self) -> dict[str, int]:
        return {
            "singleCoreK": self.steps * CHUNK_BLOCK,
            **dict.fromkeys(("baseM", "baseN", "baseK"), CHUNK_BLOCK),
            **{"depthA1": self.x1_depth, "depthB1": self.x2_depth, "stepM": self.rows, "stepN": 1},
            **{"iterateOrder": 1, "stepKa": self.steps, "stepKb": self.steps, "dbL0A": 2, "dbL0B": 2, "dbL0C": 2},
        }


RECIPES = Recipe(1, 4, 8, 8), Recipe(2, 4, 8, 8), Recipe(3, 3, 9, 6)  # only the last leaves room for a bias


def block_record(
    cores: Ints, block: tuple[Ints, ...], k: int, steps: tuple[Ints, ...], tiles: tuple[Ints, ...]
) -> BankRecord:
    """The block kernel with every buffer doubled. `tiles` has the five L2 fields."""
    return BankRecord._make(
        (cores, *block[:2], k, *block, 2 * steps[0], 2 * steps[1], 1, 1, 0, *steps, 2, 2, 1, *tiles, BLOCK)
    )


def parse_record(given: object) -> BankRecord:
    """From the `knowledge` object of a bank's line, or from its values in order."""
    names = BankRecord._fields
    if isinstance(given, list | tuple) and len(given) == len(names):
        given = dict(zip(names, given))
    if not isinstance(given, Mapping):
        raise ProblemError(f"a bank record has the {len(names)} fields of `knowledge`, not {brief(given)}")
    if missing := [name for name in names if name not in given]:
        raise ProblemError(f"the bank record lacks {', '.join(missing)}")
    record = BankRecord._make(whole(given[name], name, least=0) for name in names)
    if max(record) >= 2**31:
        raise ProblemError(f"the bank record's {names[record.index(max(record))]} does not fit in 32 bits")
    return record
