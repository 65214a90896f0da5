"""The two ways in which a benchmark does not run."""


class BenchError(Exception):
    """The run cannot go on; the message says why."""


class Unavailable(Exception):
    """One workload or suite needs something that this machine lacks, and is skipped."""
