"""usage: man_options.py TEMPLATE TABLE. Prints a man page with the options table filled in."""

import sys
from pathlib import Path

from clingctl.options import Option, read_table


def entry(option: Option) -> str:
    value = {"PATH": "FILE", "SIZE": "SIZE"}.get(option.kind, option.allowed)
    default = f"\nThe default is {option.default}." if option.default else ""
    sentence = option.help[0].upper() + option.help[1:]
    return f".TP\n.BI {option.name}= {value}\n{sentence}.{default}"


def main(template: str, table: str) -> None:
    entries = "\n".join(map(entry, read_table(Path(table)).values()))
    sys.stdout.write(Path(template).read_text().replace("@OPTIONS@", entries))


if __name__ == "__main__":
    main(*sys.argv[1:])
