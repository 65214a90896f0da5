"""Builds test programs, and runs commands with or without the library preloaded."""

import contextlib
import fcntl
import hashlib
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import emulator
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("CLING_BUILD", "build")).resolve()
LIBRARY = BUILD / "libcling.so"
INCLUDE = ROOT / "include"
SUPPORT = ROOT / "tests" / "support"


def machine_of(path):
    """The processor that a file is built for, or None."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        header = file.read(20)
        if header.startswith(b"\x7fELF"):
            return {62: "x86_64", 183: "aarch64"}.get(header[18])
    return None


# scripts/test --target builds for another processor, and unpacks a system for it.
MACHINE = machine_of(LIBRARY) or platform.machine()
EMULATED = platform.machine() != MACHINE
SYSTEM = BUILD / "root" if EMULATED else Path("/")
LOADER = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}[MACHINE]
LANDING_PADS = {"x86_64": "-fcf-protection", "aarch64": "-mbranch-protection=standard"}[MACHINE]

# Without -fno-builtin the compiler deletes the very calls that are under test.
COMMON_FLAGS = ["-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-fno-builtin"]
COMMON_FLAGS += ["-pthread", f"-I{INCLUDE}", f"-I{SUPPORT}"]
if MACHINE == "aarch64":
    COMMON_FLAGS += [f"-mbranch-protection={emulator.BRANCH_PROTECTION}"]

# What the command line adds to the options of every run.
EXTRA_OPTIONS = []

# A program that does not compile is tried once, not once for each of its tests.
_failed = {}


def need(tool):
    """Returns the path of an installed program, or skips the test."""
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
    path = shutil.which(str(tool), path=search)
    if path is None:
        pytest.skip(f"{tool} is not installed")
    return path


def need_for_target(tool):
    """Like need, for a program that is to run under the library."""
    return need(SYSTEM / "usr/bin" / tool)


def _compiler(name):
    if not EMULATED:
        return [need(name)]
    target = f"{MACHINE}-linux-gnu"
    if name in ("gcc", "g++"):
        return [need(f"{target}-{name}")]
    return [need(name), f"--target={target}"]


def need_rule_set(name):
    """Skips the test unless the shipped rule set is for the installed program."""
    if name == "python" and sys.version_info[:2] != (3, 11):
        pytest.skip("the Python rule set is for version 3.11")


def unwinder():
    """The build's libunwind: its `kind`, our `source` file for it, and the compiler's `flags`."""
    return json.loads((BUILD / "src/site/libunwind/choice.json").read_text())


def _fingerprint(command, sources, depends):
    folders = {source.parent for source in sources} | {INCLUDE, SUPPORT}
    folders |= {Path(word[2:]) for word in command if word.startswith("-I")}
    headers = sorted(header for folder in folders for header in folder.glob("*.h*"))
    digest = hashlib.sha256(repr((command, os.stat(command[0]).st_mtime_ns)).encode())
    for path in [*sources, *headers, *depends]:
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()[:16]


def compile_program(sources, cc=None, flags=(), name=None, depends=()):
    """Compiles and links one source file or several, and returns the path of the result.

    `flags` come last, so they may name libraries, override COMMON_FLAGS or ask for -shared.
    The result is cached until the command, a source, a header near one, or a file in `depends`
    changes. Parallel test workers wait for one another rather than build the same thing twice.
    """
    if isinstance(sources, str | Path):
        sources = [sources]
    sources = [Path(source).resolve() for source in sources]
    is_cxx = any(source.suffix in (".cc", ".cpp") for source in sources)
    compiler = _compiler(cc or ("g++" if is_cxx else "gcc"))
    command = [str(word) for word in (*compiler, *COMMON_FLAGS, *sources, *flags)]

    name = name or sources[0].stem
    folder = BUILD / "test-programs" / f"{name}-{_fingerprint(command, sources, depends)}"
    folder.mkdir(parents=True, exist_ok=True)
    output, finished = folder / name, folder / ".finished"
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            result = _failed.get(output) or run([*command, "-o", output], preload=None, timeout=300)
            if result.returncode != 0:
                _failed[output] = result
                pytest.fail(f"{' '.join(command)}\n{result.stderr}", pytrace=False)
            finished.touch()
    return output


def environment(options="", preload=LIBRARY, env=None):
    """The environment for a child. `preload` is a library, a list of them, or None for glibc."""
    ours = ("LD_PRELOAD", "CLING_OPTIONS", "CLING_RULES")
    result = {k: v for k, v in os.environ.items() if k not in ours}
    libraries = [preload] if isinstance(preload, str | Path) else list(preload or ())
    for library in libraries:
        # The loader only warns about a missing preload, and the test would then pass on glibc.
        assert "/" not in str(library) or Path(library).exists(), f"{library} is not built"
    if libraries:
        result["LD_PRELOAD"] = ":".join(map(str, libraries))
    if options := ":".join(filter(None, [*EXTRA_OPTIONS, options])):
        result["CLING_OPTIONS"] = options
    return result | {key: str(value) for key, value in (env or {}).items()}


def run(cmd, options="", preload=LIBRARY, env=None, timeout=120, input=None, text=True, **popen):
    """Runs a command to its end and returns a CompletedProcess with its output.

    `options` becomes CLING_OPTIONS and `env` adds variables. A command that hangs is killed
    together with its children, and the test fails.
    """
    cmd = [str(word) for word in ([cmd] if isinstance(cmd, str | Path) else cmd)]
    variables = environment(options, preload, env)
    if EMULATED and machine_of(cmd[0]) == MACHINE:
        cmd = [*emulator.command(SYSTEM, variables.pop("LD_PRELOAD", None)), *cmd]
    popen.setdefault("stdin", subprocess.DEVNULL if input is None else subprocess.PIPE)
    popen.setdefault("stdout", subprocess.PIPE)
    popen.setdefault("stderr", subprocess.PIPE)
    with subprocess.Popen(
        cmd,
        env=variables,
        errors="replace" if text else None,
        start_new_session=True,
        **popen,
    ) as child:
        try:
            stdout, stderr = child.communicate(input, timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise
    if EMULATED and isinstance(stderr, str):
        stderr = emulator.LAST_WORDS.sub("", stderr)
    return subprocess.CompletedProcess(cmd, child.returncode, stdout, stderr)


def statistics(report):
    """The counters that stats=1 printed, by name. Of several processes, the last one's."""
    assert "cling: statistics version=1 " in report, f"no statistics in: {report}"
    return {name: int(value) for name, value in re.findall(r"cling:   (\w+)=(\d+)\n", report)}
