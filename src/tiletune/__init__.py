"""tiletune: a tiling autotuner for Ascend NPU operators that needs no chip.

>>> import tiletune
>>> problem = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
>>> tiletune.rule(problem).block_dim
37

The names in `__init__.pyi`, and those of `tiletune.plugin`, are the public interface. They load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
