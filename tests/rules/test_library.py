"""Rules as the library applies them, with no help from clingctl."""

import re
import shutil
import signal

import pytest
from harness import run
from support.cases import SHARED, Binary, Heap, Program, figures

OBJECTS = 3000
RULED = Program(__file__, "ruled.c", flags=["-rdynamic", "-Wl,--build-id"])
PLUGIN = Binary(__file__, "plugin.c", flags=[*SHARED, "-Wl,--build-id"])
MAKERS = ["session_direct", "session_wrapped", "session_tail"]
SIZES = [48, 5000, 100_000]


def under(rules, *case, policy="site"):
    """The case's figures, the objects of each rule, and the library's other messages."""
    result = Heap(policy).run(RULED, *case, options="stats=1", env={"CLING_RULES": rules})
    assert result.returncode == 0, result.stderr
    counts = re.findall(r"^cling:   rule (.*) objects=(\d+)$", result.stderr, re.M)
    messages = result.stderr.split("cling: statistics")[0].splitlines()
    return figures(result), {rule: int(count) for rule, count in counts}, messages


def code_of(function):
    """The build id and the offsets of a function of the program."""
    notes = run(["readelf", "-n", RULED], preload=None).stdout
    symbols = run(["nm", "-S", RULED], preload=None).stdout
    start, size = (int(n, 16) for n in re.search(rf"(\w+) (\w+) T {function}\n", symbols).groups())
    return re.search(r"Build ID: (\w+)", notes)[1], f"{start:#x}-{start + size:#x},{start:#x}"


@pytest.mark.parametrize("case", ["churn", "churn_after_others"])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("maker", MAKERS)
def test_once_holds_from_the_first_object_and_for_no_other_site(maker, size, case):
    assert under("", case, maker, size)[0]["reuses"] > OBJECTS / 2
    seen, counts, messages = under(f"once:{maker}\nonce:absent", case, maker, size)
    assert (seen["reuses"], messages) == (0, [])
    assert seen["bystander_reuses"] > OBJECTS / 2
    assert counts == {f"once:{maker}": OBJECTS, "once:absent": 0}


@pytest.mark.parametrize("rule", ["once", "trap", "context"])
def test_objects_are_counted_exactly_on_threads_under_any_policy(rule, policy):
    text = f"{rule}:session_wrapped"
    seen, counts, _ = under(text, "churn_on_threads", "session_wrapped", 48, policy=policy)
    assert counts == {text: 4 * OBJECTS}
    assert (seen["reuses"] == 0) == bool({rule, policy} & {"once", "trap"})


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("rule", ["once", "trap"])
def test_an_object_that_realloc_moves_keeps_its_rule_and_counts_once(rule, size):
    seen, counts, _ = under(f"{rule}:session_wrapped", "grow", "session_wrapped", size)
    assert (seen["reuses"], *counts.values()) == (0, OBJECTS)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("maker", MAKERS)
def test_the_strictest_rule_wins_and_traps_the_first_object(maker, size):
    rules = {"CLING_RULES": f"once:{maker}\ntrap:{maker}\ncontext:{maker}"}
    assert run([RULED, "touch_the_first_after_free", maker, size]).returncode == 0
    result = run([RULED, "touch_the_first_after_free", maker, size], env=rules)
    assert result.returncode in (-signal.SIGSEGV, -signal.SIGABRT)
    assert "read of freed memory" in result.stderr


def test_a_rule_for_a_wrapper_covers_all_its_callers_and_each_rule_counts():
    seen, counts, _ = under("once:xmalloc\ncontext:bystander", "churn", "session_wrapped", 48)
    assert seen == {"reuses": 0, "bystander_reuses": 0}
    assert counts == {"once:xmalloc": 2 * OBJECTS, "context:bystander": OBJECTS}


def test_a_caller_beyond_the_path_counts_nothing():
    seen, counts, _ = under("once:above_keeper", "churn", "above_keeper", 48)
    assert seen["reuses"] > 0
    assert counts == {"once:above_keeper": 0}


def test_context_tells_the_callers_of_one_site_apart():
    assert under("", "two_callers")[0]["shared"] > 0
    assert under("context:keeper", "two_callers")[0]["shared"] == 0


@pytest.mark.parametrize("target", ["plugin_make", "libplug.so", "libplug.so.2", "{path}"])
def test_a_plugin_is_named_by_export_name_or_path(target, tmp_path):
    path = shutil.copy(PLUGIN.path, tmp_path / "libplug.so.2")
    seen, counts, _ = under(f"once:{target.format(path=path)}\nonce:libplug", "churn", path, 48)
    assert (seen["reuses"], *counts.values()) == (0, OBJECTS, 0)


@pytest.mark.parametrize("named", ["first", "second"])
def test_copies_of_a_plugin_are_told_apart(named, tmp_path):
    paths = [shutil.copy(PLUGIN.path, tmp_path / f"{name}.so") for name in ("first", "second")]
    seen = under(f"once:{named}.so", "two_copies", *paths)[0]
    assert [name for name in seen if seen[name] == 0] == [named]


@pytest.mark.parametrize("maker", MAKERS)
def test_offsets_apply_to_their_own_build_alone(maker):
    build_id, offsets = code_of(maker)
    rule = "once:session.c:12\n  code {} " + f"{offsets} ruled"
    seen, counts, messages = under(rule.format(build_id), "churn", maker, 48)
    assert (seen["reuses"], *counts.values(), messages) == (0, OBJECTS, [])

    seen, counts, messages = under(rule.format(build_id[::-1]), "churn", maker, 48)
    assert seen["reuses"] > 0
    assert counts == {"once:session.c:12": 0}
    assert len(messages) == 1 and "once:session.c:12 is for another build of ruled" in messages[0]
