"""`python -m tiletune` is the `tiletune` command."""

from .autotune.cli import main

if __name__ == "__main__":
    main()
