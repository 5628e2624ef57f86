"""Fit the cost model for every shipped chip, and rewrite the shipped coefficients. Run it in a checkout."""

import json

from tiletune.costmodel.calibrate import accuracy, fit
from tiletune.costmodel.library import SHIPPED
from tiletune.tiling.chips import chip_names, find_platform


def main() -> None:
    chips = {chip.calibration: chip for chip in map(find_platform, reversed(chip_names()))}
    lines = []
    for calibration, chip in reversed(chips.items()):
        model = fit(chip)
        held_out = accuracy(model, chip)
        print(
            f"{chip.name:18} median {held_out.median_error:.1%}, 90th percentile {held_out.p90_error:.1%}, "
            f"rank correlation {held_out.rank_correlation:.3f}"
        )
        lines.append(f'"{calibration}": {json.dumps({"platform": chip.name, **model.to_json()})}')
    SHIPPED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
