"""Rules under the audit: their counts, and the ones that it proposes."""

import json
import re
import shlex

import pytest
from clingctl.tool import assert_refused, audit, build, clingctl, sites_in, total, weak_spots


def proposed(text):
    """The arguments on the lines of the text that give a rule, as a shell would split them."""
    return [word for line in re.findall(r"rule: (--rule .*)", text) for word in shlex.split(line)]


def test_it_counts_what_each_rule_matched_as_the_statistics_do():
    rules = ["once:make_label", "trap:steady", "context:xmalloc", "once:grows", "once:main"]
    rules.append("once:arena_refill")
    flags = [word for rule in rules for word in ("--rule", rule)]
    command = [build("shapes.c", "-O0"), "wrappers", "steady", "grows"]
    result = clingctl("audit", "--json", "-o", "stats=1", *flags, "--", *command)
    report = json.loads(result.stdout)
    counts = {rule["text"]: rule["objects"] for rule in report["rules"]}
    printed = re.findall(r"cling:   rule (.*) objects=(\d+)", result.stderr)
    assert counts == {text: int(objects) for text, objects in printed}
    # grows() asks for many sizes, so it counts as a wrapper and main() is on its path.
    assert list(counts.values()) == [2000, 1000, 3000, 1000, 1000, 0]
    assert sites_in(report, "steady")[0]["rules"] == ["trap:steady"]
    text = clingctl("audit", *flags, "--", *command).stdout
    assert "once:make_label matched 2,000 objects" in text
    assert "once:arena_refill matched 0 objects" in text


def test_a_rule_counts_in_every_process():
    command = [build("shapes.c", "-O0"), "steady", "fork", "steady", "exec", "steady"]
    report = audit(*command, flags=["--rule", "once:steady"])
    assert report["rules"] == [{"text": "once:steady", "objects": 3000}]
    assert total(sites_in(report, "steady"), "one_time") == 3000


@pytest.mark.parametrize("policy, is_weak", [("once", False), ("trap", False), ("context", True)])
def test_a_site_with_one_time_memory_is_no_weak_spot(policy, is_weak):
    report = audit(build("records.c"), "descriptors", flags=["--rule", f"{policy}:descriptors"])
    assert bool(weak_spots(report)) == is_weak


@pytest.mark.parametrize(
    "source, flags, words",
    [
        ("records.c", [], "descriptors tail_calls wrapped_tail_calls"),
        ("records.c", ["-s"], "descriptors tail_calls wrapped_tail_calls"),
        ("classes.cpp", ["-O0"], "kept"),
        ("classes.cpp", ["-O0", "-g0"], "kept"),
        ("shapes.c", ["-O0"], "sizes"),
        ("shapes.c", ["-O0", "-fno-asynchronous-unwind-tables"], "wrappers"),
    ],
    ids=str,
)
def test_the_printed_rules_cure_the_weak_spots(source, flags, words):
    command = [build(source, *flags), *words.split()]
    before = clingctl("audit", "--top", "0", "--fail-under", "100", "--", *command)
    after = clingctl("audit", "--fail-under", "100", *proposed(before.stdout), "--", *command)
    assert (before.returncode, after.returncode, after.stderr) == (1, 0, ""), before.stdout


def test_the_rule_for_a_child_program_says_where_its_code_is():
    command = ["sh", "-c", '"$0" descriptors; :', build("records.c")]
    flags = proposed(clingctl("audit", "--", *command).stdout)
    assert flags[2:4] == ["--module", str(command[-1])]
    assert "several_types" not in weak_spots(audit(*command, flags=flags))


def test_rules_cannot_be_added_to_what_has_run():
    assert_refused(clingctl("audit", "--rule", "once:f", "--load", "file"), "--load runs nothing")


@pytest.mark.parametrize("word, depth", [("wrappers", 2), ("layers", 6)])
def test_a_rule_changes_no_site_that_it_does_not_match(word, depth):
    def sites(*flags):
        program = build("shapes.c", "-O0")
        report = audit(program, word, flags=["-o", f"unwind_depth={depth}", *flags])
        return [(site["path"], site["end"], site["allocations"]) for site in report["sites"]]

    assert sites("--rule", "once:arena_refill") == sites()
