"""usage: repeat.py CLINGCTL ARGUMENT... -- WORD...: runs clingctl with {} as each word in turn."""

import contextlib
import runpy
import sys

split = sys.argv.index("--")
command, words = sys.argv[1:split], sys.argv[split + 1 :]
for word in words:
    sys.argv = [word if argument == "{}" else argument for argument in command]
    with contextlib.suppress(SystemExit):
        runpy.run_path(command[0])
