"""Deploy to operators that are given as source, and prove a patch by running it.

`finding` finds the hosts, `site` edits one, `entries` picks the records, and `table` writes them into lookup.h.
`drafts` runs a patched host that is not written yet, and `ports` holds a port's tilings to the kernel of a checkout.
"""
