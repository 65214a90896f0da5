"""The observer of type tags counts rightly, and the shipped rule sets stop type changes."""

import re
from pathlib import Path

import pytest
from clingbench import contenders
from clingbench.meter import METRIC
from clingbench.session import Choices, Session
from clingbench.suites import rule_sets, types
from clingbench.workspace import Workspace
from harness import BUILD, LIBRARY, ROOT, compile_program, need, need_rule_set, run, statistics

SPACE = Workspace(BUILD)
INTERPRETERS = {"lua": "lua5.4", "python": "python3", "php": "php"}
# The built-in classes of which many_types.php makes copies, and its own subclasses of them.
COPIED = {"SplDoublyLinkedList", "SplQueue", "SplStack", "Stack", "DateTimeImmutable", "Deadline"}


def two_classes():
    return compile_program(Path(__file__).parent / "programs" / "two_classes.cpp")


def observe(workload, who):
    """The counts of a small run, and the names of the types that changed."""
    language = workload.partition("/")[0]
    need(INTERPRETERS[language])
    session = Session("test", SPACE, Choices(scale=0.03))
    is_ruled = who == rule_sets.RULES
    contender = (
        rule_sets.with_rules(session, workload) if is_ruled else contenders.parse(who, LIBRARY)
    )
    command = contender.apply(types.PROGRAMS[workload](SPACE, session.scale))
    outcome = session.run(types.observed(command, types.observer(SPACE, language)))
    assert outcome.failure is None and "cling:" not in outcome.errors, outcome.errors
    pairs = re.findall(r"(?m)^change (\S+) (\S+) ", outcome.errors)
    return outcome.sample, {name for pair in pairs for name in pair}


@pytest.mark.parametrize("allocator", [[], [LIBRARY]], ids=["glibc", "cling"])
def test_the_observer_finds_what_a_program_counts_for_itself(allocator):
    result = run(two_classes(), preload=[types.observer(SPACE, "cxx"), *allocator])
    expected = dict(line.split() for line in result.stdout.splitlines())
    assert dict(METRIC.findall(result.stderr)) == expected | {"types": "2"}
    assert int(expected["reuses"]) > 0 and (expected["changes"] == "0") == bool(allocator)


def test_the_observer_exports_nothing_and_leaves_the_sites_as_they_are():
    observer = types.observer(SPACE, "cxx")
    assert run([need("nm"), "-D", "--defined-only", observer], preload=None).stdout == ""
    alone, watched = (
        statistics(run(two_classes(), "stats=1", preload).stderr)
        for preload in (LIBRARY, [observer, LIBRARY])
    )
    for key in ("plain_sites", "wrappers", "unwound_sites", "pools"):
        assert watched[key] == alone[key]


def test_luas_types_change_under_glibc_and_not_under_the_default():
    assert {"table", "short_string"} <= observe("lua/text", "glibc")[1]
    counts, changed = observe("lua/text", "cling")
    assert counts["reuses"] > 1000 and not changed


def test_every_shipped_rule_set_is_measured():
    shipped = {path.stem for path in (ROOT / "src/rule_sets").glob("*.rules")}
    assert shipped == {name.partition("/")[0] for name in rule_sets.PROGRAMS}


@pytest.mark.parametrize(
    ("workload", "mixed_by_default", "mixed_still"),
    [
        ("python/orders", {"ModuleSpec"}, set()),
        ("python/many-types", {"Word", "Pair", "dict_keys", "dict_reversekeyiterator"}, set()),
        ("php/orders", {"Item", "Order"}, set()),
        ("php/many-types", {"Word", "TypeError", "ArrayObject", "LimitIterator"}, COPIED),
    ],
    ids=rule_sets.PROGRAMS,
)
def test_a_rule_set_stops_the_type_changes_that_the_default_allows(
    workload, mixed_by_default, mixed_still
):
    need_rule_set(workload.partition("/")[0])
    assert mixed_by_default <= observe(workload, "cling")[1]
    counts, changed = observe(workload, rule_sets.RULES)
    assert counts["reuses"] > 1000 and changed == mixed_still


def test_the_suite_reports_changes_and_names_the_types():
    need("php")
    session = Session("types", SPACE, Choices(["php/orders"], ["cling"], scale=0.05))
    rows = types.measure(session)
    assert list(rows["php/orders"].samples) == ["glibc", "cling", "rules"]
    assert re.search(r"\| php/orders +\| cling +\| `Item` and `Order` \(", types.tables(rows))
