"""The project's own scripts. scripts/setup is given stand-ins for the package tools."""

import os
import shutil
import sys

import pytest
from harness import BUILD, ROOT, run

SCRIPTS = ROOT / "scripts"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def script(name, *arguments, **env):
    return run([SCRIPTS / name, *arguments], preload=None, env={"CLING_BUILD": BUILD} | env)


def test_run_shows_the_demonstration_on_glibc_and_under_the_library():
    result = script("run")
    assert result.returncode == 0, result.stderr
    on_glibc, under_cling = result.stdout.split("under libcling")
    assert "secret password" in on_glibc
    assert "secret password" not in under_cling
    assert "no Login took" in under_cling


def test_run_passes_on_the_arguments_and_the_exit_status_and_adds_no_output():
    result = script(
        "run", "sh", "-c", 'grep -c -m1 libcling /proc/$$/maps; echo "$0"; exit 7', "a b"
    )
    assert (result.returncode, result.stdout, result.stderr) == (7, "1\na b\n", "")


def test_run_names_a_missing_program():
    result = script("run", "./not-there")
    assert (result.returncode, result.stderr) == (127, "run: no such program: ./not-there\n")


@pytest.fixture
def setup(tmp_path):
    """Runs a copy of scripts/setup on a system that has `present` and does not offer `unknown`."""
    tools = tmp_path / "bin"
    write_files(
        tmp_path,
        {
            "packages/build.txt": "# A comment.\npresent\nwanted  # why\n",
            "packages/odd.txt": "unknown\n",
            "packages/renamed.txt": "unknown | older\nnewer | present\n",
            "packages/clash.txt": "conflicting\nwanted\n",
            "packages/done.txt": "present\n",
            "packages/web-servers.txt": "daemon\n",
            "packages/web-full.txt": "browser\n",
            "bin/dpkg-query": '#!/bin/sh\n[ "$4" = present ] && echo installed\n',
            "bin/apt-cache": '#!/bin/sh\n[ "$2" = unknown ] || echo "  Candidate: 1.0"\n',
            "bin/apt-get": '#!/bin/sh\ncase $* in *conflicting*) exit 1; esac\necho "APT $*"\n',
            "bin/sudo": '#!/bin/sh\nexec "$@"\n',
        },
    )
    for tool in tools.iterdir():
        tool.chmod(0o755)
    for name in ("basename", "dirname", "env", "grep", "readlink", "sed", "sort"):
        (tools / name).symlink_to(shutil.which(name))
    copy = shutil.copy(SCRIPTS / "setup", tmp_path)
    return lambda *arguments: run([copy, *arguments], preload=None, env={"PATH": tools})


def test_setup_says_what_is_missing_and_then_installs_only_that(setup):
    result = setup()
    first, *_, last = result.stderr.splitlines()
    assert first == f"setup: installing with {'sudo ' if os.geteuid() else ''}apt-get: wanted"
    assert last.endswith("install -y --no-install-recommends --no-remove wanted")
    assert (result.returncode, result.stdout) == (0, "")


def test_setup_is_silent_when_nothing_is_missing(setup):
    result = setup("done")
    assert (result.returncode, result.stderr) == (0, "")


def test_setup_fails_on_a_package_that_is_not_offered_unless_it_is_optional(setup):
    for arguments, status in ((["odd"], 1), (["--optional", "odd"], 0)):
        result = setup(*arguments)
        assert result.returncode == status
        assert "apt does not offer: unknown" in result.stderr


def test_setup_takes_the_name_that_this_release_has_for_a_package(setup):
    result = setup("renamed")
    assert result.returncode == 0 and result.stderr.endswith(" --no-remove older\n")


def test_setup_installs_the_other_packages_when_one_conflicts(setup):
    result = setup("--optional", "clash")
    assert result.returncode == 0 and " --no-remove wanted\n" in result.stderr
    assert "without removing others: conflicting;" in result.stderr


def test_setup_installs_servers_and_large_packages_only_on_request(setup):
    assert "apt-get: conflicting unknown unknown|older wanted\n" in setup("--tests").stderr
    assert "apt-get: browser daemon\n" in setup("--servers", "--full").stderr


def test_setup_names_the_packages_on_other_systems(setup, tmp_path):
    (tmp_path / "bin" / "apt-get").unlink()
    result = setup()
    assert result.returncode == 0
    assert result.stderr.endswith("equivalents of: present wanted\n")


@pytest.mark.parametrize(
    ("source", "header", "complaint"),
    [
        ("pool/a.c", "base/b.h", ""),
        ("pool/a.c", "pool/b.h", ""),
        ("policy/trap/a.c", "policy/trap/b.h", ""),
        ("policy/once.c", "policy/once.h", ""),
        ("base/a.c", "pool/b.h", "base/ may not depend on pool/"),
        ("base/a.c", "../pool/b.h", "base/ may not depend on pool/"),
        ("compiler/a.cpp", "base/b.h", "compiler/ may not depend on base/"),
        ("policy/once.c", "policy/trap/b.h", "policies never include each other"),
        ("stray/a.c", "base/b.h", "its folder has no place"),
    ],
)
def test_the_layer_check(tmp_path, source, header, complaint):
    files = {source: f'#include "{header}"\n', header.removeprefix("../"): ""}
    write_files(tmp_path / "src", files)
    result = run([sys.executable, SCRIPTS / "check_layers.py", tmp_path], preload=None)
    assert result.returncode == bool(complaint)
    assert complaint in result.stdout


def test_the_tally_counts_every_outcome_and_a_missing_report_as_a_failure(tmp_path):
    cases = ["", "<system-out/>", "<skipped/>", "<failure/>", "<error/>"]
    report = "".join(f"<testcase>{case}</testcase>" for case in cases)
    write_files(tmp_path, {"a.xml": f"<testsuite>{report}</testsuite>"})
    command = [sys.executable, SCRIPTS / "tally.py", tmp_path / "a.xml", tmp_path / "missing.xml"]
    result = run(command, preload=None)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (
        1,
        "2 passed, 3 failed, 1 skipped",
    )


@pytest.mark.parametrize(
    ("reason", "status"), [("not under policy=trap: why", 0), ("gdb is not installed", 1)]
)
def test_in_ci_a_skip_fails_unless_it_is_expected(tmp_path, reason, status):
    cases = f'<testcase/><testcase name="test_it"><skipped message="{reason}"/></testcase>'
    write_files(tmp_path, {"a.xml": f"<testsuite>{cases}</testsuite>"})
    expected = ["--expected-skips", ROOT / ".ci/expected-skips.txt"]
    command = [sys.executable, SCRIPTS / "tally.py", *expected, tmp_path / "a.xml"]
    result = run(command, preload=None)
    assert (result.returncode, "test_it" in result.stdout) == (status, bool(status))


def test_a_root_must_be_named_by_a_release_and_not_a_path():
    result = script("test", "tests/scripts", "--root", "../..")
    assert result.returncode == 2 and "needs a Debian release" in result.stderr
