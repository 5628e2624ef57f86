"""Patch a checkout of the vendor's operators, so that their host functions ask an exported header.

Start at `checkout.patch`. `source` reads C++ as far as is needed, `kernel` decides whether the checkout takes our
tilings, `structs` compares its tiling data with ours, and `edit` makes and undoes the change to one file.
"""
