"""The programs that the drop-in tests share."""

from support.cases import Program

SOURCES = ("lifecycle.c", "forking.c", "plugin_host.c", "limits.c", "memory.c", "threads.c")
DROPIN = Program(__file__, *SOURCES, "policies.c")

BUDGET_NOTICE = "cling: the address budget is used up; continuing under policy=site\n"
