"""CPython's regression suite, with every object in malloc, fails nothing that passes on glibc."""

import os
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest
from software.offline import offline
from software.trial import GLIBC, PYTHON, PYTHON_ON_MALLOC, new_trial

SUITE = Path(sysconfig.get_path("stdlib")) / "test"
MODULE_SECONDS = 1500

QUICK = ["test_ctypes", "test_fork1", "test_thread"]
SLOWER = ["test_subprocess", "test_threading"]
# These resolve or contact other hosts, or use socket families that no namespace confines.
NETWORKED = {"test_nntplib", "test_smtpnet", "test_socket", "test_timeout"}
NETWORKED |= {"test_urllib2net", "test_urllibnet", "test_xmlrpc_net"}
MODULES = {path.stem for path in SUITE.glob("test_*") if path.suffix in ("", ".py")}
OTHERS = sorted(MODULES - NETWORKED - {*QUICK, *SLOWER})

pytestmark = pytest.mark.skipif(
    not (SUITE / "test_threading.py").exists(), reason="CPython's test suite is not installed"
)


def run_module(trial, module):
    """Returns the names of the cases that passed, and the explanation of each failure by name."""
    trial.drop_root()
    results = trial.directory / "results.xml"
    # A shell starts its background jobs with SIGINT ignored, which many cases do not expect.
    command = ["env", "--default-signal", PYTHON, "-m", "test", "-v", "--junit-xml", results]
    command += [f"--timeout={MODULE_SECONDS}", module]
    output = trial.run(
        offline(trial, command) if module in OTHERS else command,
        env=PYTHON_ON_MALLOC | {"HOME": trial.directory, "PATH": os.defpath, "DISPLAY": ""},
        timeout=MODULE_SECONDS + 60,
        check=False,
    )
    passed, failed = set(), {}
    if "Tests result: SUCCESS" not in output and "Result: SUCCESS" not in output:
        failed["the module as a whole"] = output[-3000:]
    if not results.exists():
        return passed, failed | {"the interpreter's survival": output[-3000:]}
    for case in ElementTree.parse(results).iter("testcase"):
        if problems := case.findall("failure") + case.findall("error"):
            failed[case.get("name")] = problems[0].text
        elif case.find("skipped") is None:
            passed.add(case.get("name"))
    return passed, failed


def check_module(module, policy, record_property):
    # The suite counts its descriptors, and the trial has a log_path.
    with new_trial(policy, "log_spare=0") as trial:
        passed, failed = run_module(trial, module)
        assert trial.messages() == []
        if passed:
            trial.assert_served(100_000)
    record_property("passed", len(passed))
    record_property("failed", sorted(failed))
    if failed:
        with new_trial(GLIBC) as trial:
            _, expected = run_module(trial, module)
        ours = [f"{name}:\n{why}" for name, why in failed.items() if name not in expected]
        assert not ours, "\n".join(ours)
    if not passed:
        assert module in OTHERS, f"no case of {module} passed: {failed}"
        pytest.skip(f"CPython runs no case of {module} here")


@pytest.mark.parametrize("module", QUICK)
def test_module_passes(module, policy, record_property):
    check_module(module, policy, record_property)


@pytest.mark.parametrize(
    "module", [*SLOWER, *(pytest.param(module, marks=pytest.mark.full) for module in OTHERS)]
)
def test_module_passes_under_the_default_policy(module, record_property):
    check_module(module, "site", record_property)


@pytest.mark.full
@pytest.mark.except_policy("site", reason="the default run covers it")
@pytest.mark.parametrize("module", SLOWER)
def test_module_passes_under_a_stricter_policy(module, policy, record_property):
    check_module(module, policy, record_property)
