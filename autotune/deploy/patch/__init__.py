"""Patch a checkout of operators, so that their host functions use tuned tilings.

`finding` lists the sites, and `checkout.patch` changes them. For a site of `ports`, `structs` compares the tiling data
with ours, `kernel` knows the kernels that cannot be run, and `edit` makes the change. The sites of operators from
source are in `deploy/source`.
"""
