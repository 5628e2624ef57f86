"""Search, jobs, workload readers, reports, export and the command line."""
