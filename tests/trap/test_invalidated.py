"""The report of -fcling=nullify names the site, also once the object's descriptor is gone."""

from pathlib import Path

import pytest
from compiler.rebuild import NULLIFY, PLUGIN, driver
from harness import BUILD, compile_program, run
from support.cases import KIB, MIB

SOURCE = Path(__file__).parent / "programs" / "invalidated.c"


@pytest.mark.parametrize("policy", ["site", "once"])
@pytest.mark.parametrize("use", ["read", "free"])
def test_the_site_is_named(policy, use):
    program = compile_program(SOURCE, cc=driver(), flags=[NULLIFY, "-O0"], depends=[PLUGIN])
    shapes = [(16, 1), (16, 100_000), (5000, 1), (100 * KIB, 100), (100 * MIB, 1)]
    reports = [run([program, *shape, use], f"policy={policy}", preload=None) for shape in shapes]
    text = "".join(report.stderr for report in reports)
    resolved = run([BUILD / "clingctl", "symbolize"], input=text, preload=None).stdout
    line = SOURCE.read_text().split("// the site")[0].count("\n") + 1
    assert resolved.count(f"(site main at {SOURCE}:{line}, ") == len(shapes), resolved
