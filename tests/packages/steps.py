"""Builds a small program against an installation, and sees whether it is protected."""

import shutil
from pathlib import Path

from harness import ROOT, need, run
from rules.steps import build

CONSUMER = Path(__file__).parent / "consumer"
LIBRARY_ONLY = ["-Dcompiler=disabled", "-Dtests=disabled"]


def step(tool, *arguments, **keywords):
    """Runs a command that must succeed, and returns its output."""
    result = run([need(tool), *arguments], preload=None, timeout=600, **keywords)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def only(folder, pattern):
    (path,) = folder.rglob(pattern)
    return path


def compile_consumer(output, *flags):
    step("gcc", "-D_GNU_SOURCE", "-Wl,--as-needed", CONSUMER / "main.c", *flags, "-o", output)
    return output


def assert_clingctl_protects(prefix, folder):
    program = compile_consumer(folder / "unlinked", f"-I{prefix}/include")
    assert step(program) == "reused\n"
    clingctl = prefix / "bin/clingctl"
    assert step(clingctl, "run", "--", program, cwd=folder) == "kept apart\n"
    assert str(prefix) in step(clingctl, "run", "--", "cat", "/proc/self/maps", cwd=folder)
    assert "well-separated" in step(clingctl, "audit", "--", program, cwd=folder)


def assert_rules_work(prefix, folder):
    clingctl, program = prefix / "bin/clingctl", build("logins.c")
    rule, contained = ["--rule", "once:session_open"], "not logged in as intruder\n"
    assert step(clingctl, "run", program) != contained
    assert step(clingctl, "run", *rule, program) == contained
    step(clingctl, "rules", *rule, "-o", folder / "my.rules", program)
    deployed = run(program, f"rules={folder}/my.rules", preload=only(prefix, "libcling.so.1"))
    assert deployed.stdout == contained
    assert f"{prefix}/share/libcling/rule_sets/php.rules" in step(clingctl, "rules", "--list")
    step(clingctl, "rules", "--check", "python")
    assert "once:" in step(clingctl, "run", "--rules", "python", "printenv", "CLING_RULES")
    assert not list(prefix.rglob("__pycache__"))


def commit_copy(folder):
    """A new repository that holds this source tree as it is now."""
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]

    def skipped(where, names):
        patterns = [".git", *ignored] if Path(where) == ROOT else ["__pycache__"]
        return shutil.ignore_patterns(*patterns)(where, names)

    shutil.copytree(ROOT, folder, symlinks=True, ignore=skipped)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "."]):
        step("git", *identity, *arguments, cwd=folder)
    return folder
