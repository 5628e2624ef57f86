"""Show results to people: `report` for a comparison of many problems, `explain` for one."""
