"""usage: tear.py SOURCES PID. Leaves a process as if it had stopped while merging two spans: the
head of its first long span is cleared, and nothing has taken its place."""

import sys

sys.path.insert(0, sys.argv[1])

from clingctl.live.library import find_library  # noqa: E402
from clingctl.live.process import Process  # noqa: E402

library = find_library(Process(int(sys.argv[2])))
layout, head = library.structs["descriptor"], library.value("descriptors")
while (length := library.members("descriptor", head, "blocks")[0]) < 1000:
    head += length * layout.size
with open(f"/proc/{sys.argv[2]}/mem", "wb", buffering=0) as memory:
    memory.seek(head)
    memory.write(bytes(layout.size))
