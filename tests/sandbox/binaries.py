"""The program that these tests share."""

from support.cases import Program

SANDBOXED = Program(__file__, "filter.c", "landlock.c", "kernels.c", "report_beside_fork.c")
