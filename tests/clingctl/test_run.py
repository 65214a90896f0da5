"""clingctl run becomes the command, and changes nothing but the allocator."""

import signal
import subprocess

import pytest
from clingctl.tool import CLINGCTL, HOSTILE_NAME, PYTHON, assert_refused, build, clingctl, running
from harness import run, statistics


def test_the_command_runs_under_the_policy(policy):
    result = clingctl("run", "--policy", policy, "-o", "stats=1", "--", build("waits.c"))
    assert result.returncode == 0
    assert f"policy={policy}" in result.stderr
    assert statistics(result.stderr)["requests"] > 0


def test_flags_override_inherited_options_and_keep_the_rest():
    result = clingctl("run", "--policy", "once", build("waits.c"), options="stats=1,policy=context")
    assert "policy=once" in result.stderr


def test_the_exit_status_and_a_fatal_signal_are_the_commands():
    assert clingctl("run", "--", "sh", "-c", "exit 37").returncode == 37
    assert clingctl("run", "--", "sh", "-c", "kill -USR1 $$").returncode == -signal.SIGUSR1


def test_a_signal_to_clingctl_reaches_the_command():
    script = "trap 'exit 9' TERM; echo ready; read x"
    with running([CLINGCTL, "run", "--", "sh", "-c", script], preload=None) as child:
        child.terminate()
        assert child.wait(30) == 9


@pytest.mark.parametrize("name", ["run", "audit"])
@pytest.mark.parametrize("flags", [[], ["--ignore-signal=INT,HUP,CHLD", "--block-signal=TERM"]])
def test_ignored_and_blocked_signals_are_as_without_clingctl(name, flags):
    def signal_masks(*launcher):
        command = ["env", *flags, *launcher, "sed", "-n", "/^Sig[IB]/p", "/proc/self/status"]
        return run(command, preload=None).stdout.splitlines()[:2]

    assert signal_masks(CLINGCTL, name, "--") == signal_masks() != []


def test_the_manuals_way_to_keep_sigpipe_ignored():
    command = ["sh", "-c", "kill -PIPE $$"]
    assert clingctl("run", "--", *command).returncode == -signal.SIGPIPE
    assert clingctl("run", "--", "env", "--ignore-signal=PIPE", *command).returncode == 0


def test_only_the_preload_changes_in_the_environment():
    given = {"LD_PRELOAD": "libm.so.6 libdl.so.2", "PYTHONHOME": "/nowhere", "odd-name": "\xff"}
    output = subprocess.check_output([CLINGCTL, "run", "/usr/bin/env"], env=given, text=True)
    seen = dict(entry.split("=", 1) for entry in output.splitlines())
    library, *others = seen.pop("LD_PRELOAD").split(":")
    assert library.endswith("libcling.so.1")
    assert others == given.pop("LD_PRELOAD").split()
    assert seen == given


def test_arguments_arrive_untouched():
    words = [HOSTILE_NAME, "--", "--policy", "-o", ""]
    result = run([CLINGCTL, "run", "--", "printf", "%s|", *words], preload=None, text=False)
    assert result.stdout.decode(errors="surrogateescape") == "|".join(words) + "|"


@pytest.mark.parametrize(
    "flags, inherited, cause",
    [
        (["--policy", "onec"], "", "bad value 'onec' for policy (allowed: site"),
        (["-o", "stat=1"], "", "unknown option 'stat' (did you mean stats?"),
        (["-o", "unwind_depth=33"], "", "bad value '33' for unwind_depth"),
        (["-o", "zero"], "", "'zero' is not NAME=VALUE"),
        (["-o", "log_path=a':b\":c"], "", "both kinds of quote"),
        ([], "polcy=once", "CLING_OPTIONS: unknown option 'polcy'"),
    ],
)
def test_a_mistake_is_refused_before_the_command_starts(flags, inherited, cause):
    assert_refused(clingctl("run", *flags, "--", "echo", "started", options=inherited), cause)


def test_a_command_that_cannot_start_gets_the_shells_status(tmp_path):
    assert_refused(clingctl("run", "no-such-command"), "command not found", 127)
    script = tmp_path / "script"
    script.write_text("#!/no/such/interpreter\n")
    assert_refused(clingctl("run", script), "Permission denied", 126)
    script.chmod(0o755)
    assert_refused(clingctl("run", script), "interpreter is missing", 127)


def test_it_warns_and_goes_on_when_the_preload_cannot_work():
    result = clingctl("run", build("waits.c", "-static", "-DSTATIC"))
    assert (result.returncode, result.stdout) == (0, "ready\n")
    assert "warning" in result.stderr and "statically linked" in result.stderr


def test_it_warns_of_an_inner_allocator_only_while_that_is_on():
    command = ["run", PYTHON, "-S", "-c", ""]
    assert "PYTHONMALLOC=malloc" in clingctl(*command, env={"PYTHONMALLOC": ""}).stderr
    assert clingctl(*command, env={"PYTHONMALLOC": "malloc"}).stderr == ""
    assert "-I" in clingctl("run", "env", "PYTHONMALLOC=malloc", PYTHON, "-ISc", "").stderr


def test_it_warns_when_env_drops_the_preload():
    assert "true is not protected" in clingctl("run", "env", "-i", "true").stderr
