"""libcling's benchmark: workloads, their measurement, and reports."""
