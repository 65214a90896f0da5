"""The library, clingctl and the manual agree on every option."""

import re

import pytest
from clingctl.tool import clingctl, clingctl_on_each
from harness import ROOT, run, statistics

VALUES = ["", "0", "1", "2", "007", "yes", "TRUE", "-1", "+1", " 1", "1 ", "1.5", "0x10", "\u0663"]
VALUES += ["4k", "4T", "4KB", "K", "16777215T", "16777216T", str(2**64 - 1), str(2**64), "9" * 5000]


@pytest.fixture(scope="module")
def table():
    """Each option's default and allowed values, as the library prints them from its table."""
    listing = run(["true"], "help=1").stderr
    rows = re.findall(r"^cling:   (\w+)=(\S*)  .* \((.*)\)$", listing, re.M)
    declared = re.findall(r"^[A-Z]+\((\w+),", (ROOT / "src/os/options.def").read_text(), re.M)
    assert [row[0] for row in rows] == declared != []
    return {name: (default, allowed) for name, default, allowed in rows}


def test_the_manual_has_every_option_with_its_default_and_values(table):
    row = r"^\| `(\w+)` \| (?:`(\S+)` )?\| `(\S+)` \| \S.* \|$"
    rows = re.findall(row, (ROOT / "docs/options.md").read_text(), re.M)

    def short(allowed):
        return re.sub("a file name.*", "FILE", re.sub("a number of bytes.*", "SIZE", allowed))

    expected = [(name, default, short(allowed)) for name, (default, allowed) in table.items()]
    assert sorted((n, d, a.replace("\\|", "|")) for n, d, a in rows) == sorted(expected)


def test_clingctl_refuses_exactly_what_the_library_does(table, tmp_path):
    settings, kinds_seen = [], set()
    for name, (_, allowed) in table.items():
        edges = [int(bound) + step for bound in re.findall(r"\d+", allowed) for step in (-1, 0, 1)]
        kind = re.sub(r"\d+", "N", allowed)
        values = [*([] if kind in kinds_seen else VALUES), *edges, *allowed.split("|")]
        kinds_seen.add(kind)
        if allowed.startswith("a file name"):
            values = ["", *("/" * length for length in edges)]
        settings += [f"{name}={value}" for value in values if "," not in str(value)]

    def complaints(stderr):
        return re.findall(r"bad value '(.{0,80}).*' for (\w+) \((allowed: .*)\)", stderr)

    # What is accepted must not take effect, so each option ends on a harmless value.
    resets = [f"{name}={default or tmp_path / name}" for name, (default, _) in table.items()]
    library = run(["true"], ":".join(settings + resets))
    ours = clingctl_on_each(["run", "-o", "{}", "/no/such/command"], settings)
    assert complaints(ours.stderr) == complaints(library.stderr) != []


@pytest.mark.parametrize("name", ["a:b", "a,b'", 'a":b', "'a'", " a b "])
def test_a_file_name_with_separators_reaches_the_library(tmp_path, name):
    clingctl("run", "-o", f"log_path={name}", "-o", "stats=1", "true", cwd=tmp_path)
    assert "requests" in statistics((tmp_path / name).read_text())


@pytest.mark.parametrize(
    "options", ["::zero=1,, stats=0", "zero", "=1", "zero='1'", "zero='1'x", "zero =1", "zero=1;x"]
)
def test_inherited_options_are_split_as_the_library_splits_them(options):
    is_refused = "cling: CLING_OPTIONS" in run(["true"], options).stderr
    assert clingctl("run", "true", options=options).returncode == (2 if is_refused else 0)
