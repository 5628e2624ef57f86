"""Fit the cost model for each architecture, and rewrite the shipped coefficients. Run it in a checkout."""

import json

from tiletune.costmodel.calibrate import accuracy, fit
from tiletune.costmodel.library import SHIPPED
from tiletune.tiling.chips import find_platform

CHIPS = {"c220": ("Ascend910B2", "Ascend910B4"), "c310": ("Ascend950PR_9599", "Ascend950DT_9571")}  # fast and slow HBM


def main() -> None:
    fitted = {}
    for arch, names in CHIPS.items():
        model = fit(*map(find_platform, names))
        fitted[arch] = model.coefficients._asdict()
        for name in names:
            held_out = accuracy(model, find_platform(name))
            print(
                f"{name:18} median {held_out.median_error:.1%}, 90th percentile {held_out.p90_error:.1%}, "
                f"rank correlation {held_out.rank_correlation:.3f}"
            )
    SHIPPED.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
