"""clingctl audit --baseline fails on new weak spots, and on nothing else that a rebuild changes."""

import json

import pytest
from clingctl.tool import assert_refused, audit, build, clingctl, sites_of

WEAK_CALL = "    for (volatile int i = 0; i < 2000; i++) free(p = malloc({size} << i % 5));\n"
CLEAN_CALL = "    for (volatile int i = 0; i < 2000; i++) free(p = malloc(40));\n"


def program(folder, functions, *flags, padding=0):
    """`functions` gives each one's weak calls, by their smallest size."""
    text = "#include <stdlib.h>\nstatic void *volatile p;\n" + "\n" * padding
    for name, sizes in functions.items():
        calls = CLEAN_CALL * (1 + padding) + "".join(WEAK_CALL.format(size=n) for n in sizes)
        text += f"static void {name}(void)\n{{\n{calls}}}\n"
    text += f"int main(void)\n{{\n{''.join(f'{name}();' for name in functions)}\n}}\n"
    source = folder / f"version{len(list(folder.iterdir()))}.c"
    source.write_text(text)
    return build(source, "-O0", *flags)


def save(folder, *command):
    assert clingctl("audit", "--save", folder / "old.json", "--", *command).returncode == 0
    return ["--baseline", folder / "old.json"]


def new_sizes(report):
    spots = report["baseline"]["new_weak_spots"]
    return {report["sites"][index]["smallest"] for spot in spots for index in spot["sites"]}


@pytest.mark.parametrize("flags", [[], ["-g0"], ["-s"]], ids=" ".join)
def test_only_a_new_weak_call_fails(tmp_path, flags):
    old = {"parse": [16], "render": [24]}
    first = program(tmp_path, old, *flags)
    baseline = save(tmp_path, first)
    for same in (first, program(tmp_path, old, *flags, padding=3)):
        report = audit(same, flags=baseline)
        assert len(sites_of(report, "many_sizes")) == 2 and not new_sizes(report)
    for more in ({"parse": [20, 16]}, {"load": [20]}):
        report = audit(program(tmp_path, old | more, *flags, padding=1), flags=baseline, status=1)
        assert new_sizes(report) == {20}


def test_inlining_and_a_cure_are_not_news_but_a_cure_does_not_pay_for_a_new_one(tmp_path):
    baseline = save(tmp_path, program(tmp_path, {"parse": [16], "render": [24]}))
    inlined = program(tmp_path, {"parse": [16], "render": []}, "-O2")
    result = clingctl("audit", *baseline, inlined)
    assert result.returncode == 0 and "No weak spot is new since" in result.stdout
    result = clingctl("audit", *baseline, program(tmp_path, {"parse": [16], "load": [24]}))
    assert result.returncode == 1 and "1 new weak spot since" in result.stderr
    news = result.stdout.partition("New since")[2]
    assert "load at " in news and "parse at " not in news and "rule: --rule once:" in news


def test_a_run_that_shows_less_fails(tmp_path):
    shapes = build("shapes.c", "-O0")
    baseline = save(tmp_path, shapes, "wrappers")
    for words, cause in [
        (["-o", "pools=0", shapes, "wrappers"], "pools=0"),
        (["sh"], "too little"),
    ]:
        result = clingctl("audit", *baseline, *words)
        assert result.returncode == 1 and cause in result.stderr


def test_two_saved_audits_can_be_compared_and_a_baseline_replaced(tmp_path):
    shapes, new = build("shapes.c", "-O0"), tmp_path / "new.json"
    baseline = save(tmp_path, shapes, "wrappers")
    new.write_text(json.dumps(audit(shapes, "wrappers", "sizes")), "utf-8-sig", newline="\r\n")
    assert clingctl("audit", *baseline, "--load", new).returncode == 1
    assert clingctl("audit", "--baseline", new, "--save", new, shapes, "wrappers").returncode == 0
    assert clingctl("audit", "--baseline", new, "--save", new, shapes, "sizes").returncode == 1


def test_a_bad_baseline_is_refused_before_the_command_runs(tmp_path):
    arguments = ["audit", "--baseline", tmp_path / "old", "echo", "ran"]
    assert_refused(clingctl(*arguments), "No such file")
    for contents, cause in [("{}", "not an audit"), ("CLINGAUD", "convert this with --load")]:
        (tmp_path / "old").write_text(contents)
        assert_refused(clingctl(*arguments), cause)
