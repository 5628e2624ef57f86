"""What the vendor's host launches for a record: the tiling key, and the 280 bytes of tiling data."""

from functools import lru_cache

from ...operator import Launch
from ...splits import cdiv, up
from ...struct import Struct
from .form import FRACTAL, Product, Stored
from .record import SHIFTED, BankRecord

STRUCT = Struct(
    "int32 usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1 stepM stepN "
    "isBias transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize batchM batchN singleBatchM "
    "singleBatchN stepKa stepKb depthAL1CacheUB depthBL1CacheUB dbL0A dbL0B dbL0C "
    "ALayoutInfoB ALayoutInfoS ALayoutInfoN ALayoutInfoG ALayoutInfoD "
    "BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD "
    "CLayoutInfoB CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara "
    "uint32 mTileCntL2 nTileCntL2 mTileBlock nTileBlock calOrder _ "
    "transA transB nd2nzA nd2nzB isNzA isNzB isHf32 _ l2CacheFlag _ baseAN baseAD baseBN baseBD"
)
SPLIT_WEIGHT, PLAIN, SHIFT = 16, 2**16, 2**20  # the parts of a key. PLAIN: no operand is converted.
BANK_CONVERTERS = 2  # for a record, the host sizes the conversion's tiles as if for this many vector cores
HALF_UB_ELEMENTS = 49088
_RENAMED = {
    "l2MTileCnt": "mTileCntL2",
    "l2NTileCnt": "nTileCntL2",
    "l2MTileBlock": "mTileBlock",
    "l2NTileBlock": "nTileBlock",
    "l2IterateOrder": "calOrder",
}


def split_of(key: int) -> int:
    return key // SPLIT_WEIGHT % 16


def problem_fields(form: Product, cores: int) -> dict[str, int]:
    """The fields that the problem and the chip decide."""
    (m, n, k), converted = form.sizes, form.conversions(cores)
    flags = zip(
        ("isBias", "transA", "transB", "nd2nzA", "nd2nzB"),
        (form.bias, form.transpose_x1, form.transpose_x2, *converted),
    )
    return {"M": m, "N": n, "Ka": k, "Kb": k} | {name: int(flag) for name, flag in flags}


def launch(form: Product, cores: int, record: BankRecord, converters: int = BANK_CONVERTERS) -> Launch:
    fields = {_RENAMED.get(name, name): value for name, value in record._asdict().items()}
    fields |= problem_fields(form, cores) | dict.fromkeys(("batchM", "batchN", "singleBatchM", "singleBatchN"), 1)
    for name, stored in (("A", form.x1), ("B", form.x2)):
        if fields[f"nd2nz{name}"]:
            fields[f"base{name}N"], fields[f"base{name}D"] = conversion_tile(stored, cores, converters)
    plain = not any(form.conversions(cores))
    key = SPLIT_WEIGHT * record.split + PLAIN * plain + SHIFT * (record.tilingEnable == SHIFTED)
    return Launch(key, record.usedCoreNum, fields)


def record_of(key: int, fields: dict[str, int]) -> BankRecord:
    """The inverse of `launch`."""
    chosen = [fields[_RENAMED.get(name, name)] for name in BankRecord._fields[:-1]]
    return BankRecord._make([*chosen, SHIFTED if key & SHIFT else split_of(key)])


@lru_cache(maxsize=256)
def conversion_tile(stored: Stored, cores: int, converters: int) -> tuple[int, int]:
    """The rows and columns that a vector core converts at a time."""
    height, width = up(stored.outer, FRACTAL), up(stored.inner, FRACTAL)

    def spills(rows: int, columns: int) -> bool:
        """Whether the last tile, which also takes the padding, outgrows its buffer."""
        last = height - (stored.outer // rows - 1) * rows
        return bool(cdiv(height, rows) != cdiv(stored.outer, rows) and last * columns > HALF_UB_ELEMENTS)

    if cores == 24 and stored.inner % 16384 == 0 and stored.outer >= 7168:
        return 96, 512
    if width <= 1024:
        share = cdiv(height, converters)
        rows = max(FRACTAL, cdiv(share, cdiv(share, HALF_UB_ELEMENTS // width)))
        while rows > FRACTAL and spills(rows, width):
            rows -= 1
        return rows, width
    idle_cores = {}  # in the last round, by tile
    for widest in (3072, 2048, 1024):
        columns = min(width, widest)
        across = cdiv(width, columns)
        if 0 < width % columns < 256:
            if widest == 3072:
                continue
            across -= 1
            columns = up(cdiv(width, across), FRACTAL)
        most = HALF_UB_ELEMENTS // columns
        if most >= FRACTAL and not spills(most, columns):
            for rows in range(most, FRACTAL, -1):
                if not spills(rows, columns):
                    idle_cores[rows, columns] = -across * cdiv(height, rows) % converters
    return min(idle_cores, key=idle_cores.__getitem__, default=(16, 2048))
