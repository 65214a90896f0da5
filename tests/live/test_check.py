"""clingctl check --pid goes by the library's own state."""

import pytest
from clingctl.tool import PYTHON, assert_refused, clingctl, prose
from live.subject import build, subject

# As setproctitle does: it keeps a copy of the environment, or none, and writes over the first.
SETS_ITS_TITLE = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))
start, end = map(int, open("/proc/self/stat").read().rpartition(")")[2].split()[47:49])
copy = dict(os.environ)
os.environ.clear()
ctypes.memset(start, 0, end - start)
os.environ.update(copy if sys.argv[1] == "keeps" else {})
print("ready", flush=True)
input()
"""


def assert_checked(process, status, verdict, *phrases):
    result = clingctl("check", "--pid", process.pid)
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    assert result.stdout.splitlines()[0].endswith(f"): {verdict}")
    for phrase in phrases:
        assert phrase in prose(result.stdout)


def test_it_names_the_policy(policy):
    with subject(f"policy={policy}") as process:
        assert_checked(process, 0, f"protected (policy={policy})")


def test_a_typo_is_not_taken_for_what_it_meant():
    with subject("policy=onse") as process:
        verdict = "only partly protected (policy=site)"
        assert_checked(process, 1, verdict, "bad value 'onse' for policy", "fix: ")


@pytest.mark.parametrize("policy", ["once", "trap"])
def test_a_budget_that_has_run_out(policy):
    with subject(f"policy={policy}:address_budget=16M") as process:
        assert_checked(process, 0, f"protected (policy={policy})")
        process.do("spend 2000 16384")
        verdict = f"only partly protected (policy={policy}, now policy=site for small objects)"
        assert_checked(process, 1, verdict, "small objects has run out")


def test_a_budget_that_fails_allocations_still_protects():
    with subject("policy=once:address_budget=16M:on_exhaustion=fail") as process:
        process.do("spend 2000 16384")
        assert_checked(process, 0, "protected (policy=once)", "allocations beyond it fail")


def test_a_budget_that_only_samples_spend_takes_no_protection_with_it():
    with subject("sample=1:address_budget=16M:on_exhaustion=fail") as process:
        process.do("spend 5000 100")
        assert_checked(process, 0, "protected (policy=site)", "sampling ends")


def test_an_object_that_was_too_large_for_the_budget():
    with subject("policy=once:address_budget=16M") as process:
        process.do("spend 1 0x4000000")
        assert_checked(process, 1, "only partly protected (policy=once)", "too large")


def test_rules_that_do_not_apply(tmp_path):
    with subject(f"rules={tmp_path}/missing") as process:
        assert_checked(process, 1, "only partly protected (policy=site)", f"{tmp_path}/missing")
    stale = f"once:keep_records\n  code {'ab' * 20} 0x1-0x2 {build().name}\n"
    with subject(env={"CLING_RULES": stale}) as process:
        process.do("records 1")
        verdict = "only partly protected (policy=site with 1 rule)"
        assert_checked(process, 1, verdict, "once:keep_records is for another build")


def test_an_overwritten_environment_is_never_guessed_at():
    def python(copy, allocator):
        return subject("", [PYTHON, "-Sc", SETS_ITS_TITLE, copy], env={"PYTHONMALLOC": allocator})

    with python("keeps", "malloc") as process:
        assert_checked(process, 0, "protected (policy=site)")
    with python("keeps", "pymalloc") as process:
        assert_checked(process, 1, "only partly protected (policy=site)", "PYTHONMALLOC")
    with python("clears", "malloc") as process:
        assert_refused(clingctl("check", "--pid", process.pid), "whether it had PYTHONMALLOC")
