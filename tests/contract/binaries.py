"""The programs that the contract tests share."""

from support.cases import Program

CONTRACT = Program(__file__, "family.c", "too_large.c", "faults.c", "effects.c")
