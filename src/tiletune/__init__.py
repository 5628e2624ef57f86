"""tiletune: a tiling autotuner for Ascend NPU operators that needs no chip."""
