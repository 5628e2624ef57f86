"""A command for `tiletune tune --measure` that times one tiling with `msprof op`. NOT RUN ON A DEVICE.

    tiletune tune problems.jsonl --measure "python measure_msprof.py --kernel-path kernel.o"

It hands its arguments to msprof.sh, the launcher that every kit holds. docs/measure.md lists the options.
"""

import os
import sys
from importlib.resources import files

if __name__ == "__main__":
    os.execvp("sh", ["sh", str(files("tiletune.autotune.device") / "msprof.sh"), *sys.argv[1:]])
