"""How aarch64 programs are run on another processor. As a program: emulator.py ROOT COMMAND...

CLING_BRANCH_PROTECTION is what the test programs are compiled with. With `none` the processor is
an Armv8.0, and otherwise one that checks signatures and landing pads.
"""

import os
import re
import sys

import pytest

BRANCH_PROTECTION = os.environ.get("CLING_BRANCH_PROTECTION", "standard")

# The standard cipher for signatures is very slow to emulate, and so are long vectors.
PROCESSOR = "cortex-a53" if BRANCH_PROTECTION == "none" else "max,pauth-impdef=on,sve=off,sme=off"

# The library counts on the room that the kernel leaves below the top of the first stack.
STACK = "128M"

# What it adds when a signal ends the program.
LAST_WORDS = re.compile(r"qemu: uncaught target signal .*\n")

measures_memory = pytest.mark.not_emulated("its own memory and mappings would be counted")
shares_pages = pytest.mark.not_emulated("it cannot map a page twice, so no objects share one")
runs_a_tool = pytest.mark.not_emulated("the tool or the child is for another processor")


def command(root, preload=None):
    """What goes before an aarch64 program. `root` has its libraries."""
    words = ["qemu-aarch64", "-L", str(root), "-cpu", PROCESSOR, "-s", STACK]
    # So that reports name each library by a path that exists here.
    words += ["-E", f"LD_LIBRARY_PATH={root}/usr/lib/aarch64-linux-gnu"]
    return words + (["-E", f"LD_PRELOAD={preload}"] if preload else [])


if __name__ == "__main__":
    line = [*command(sys.argv[1]), *sys.argv[2:]]
    os.execvp(line[0], line)
