"""Core dumps, from the kernel and from gdb."""

import random
import resource
import shutil
from pathlib import Path

import pytest
from clingctl.tool import assert_refused, clingctl, clingctl_on_each
from harness import LIBRARY
from live.subject import (
    assert_same_statistics,
    build,
    by_gdb,
    held_at,
    place,
    pprof,
    stats,
    subject,
    top,
)


def by_the_kernel(process, folder):
    if "/" in (pattern := Path("/proc/sys/kernel/core_pattern").read_text()) or "|" in pattern:
        pytest.skip("this system sends core dumps elsewhere")
    _, most = resource.prlimit(process.pid, resource.RLIMIT_CORE)
    if most != resource.RLIM_INFINITY:
        pytest.skip("this user's core dumps are limited")
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (most, most))
    before = set(folder.iterdir())
    process.send("abort")
    process.child.wait()
    (core,) = set(folder.iterdir()) - before
    return core


@pytest.mark.parametrize(
    "dump, options",
    [
        (by_the_kernel, "policy=site"),
        (by_the_kernel, "policy=once"),
        (by_the_kernel, "policy=trap"),
        (by_gdb, "policy=context"),
        (by_gdb, "policy=once:sample=50"),
    ],
)
def test_a_core_dump_says_what_the_process_did(dump, options, tmp_path):
    library = Path(shutil.copy(LIBRARY, tmp_path))
    variables = {"CLING_RULES": "once:libc.so.6"}
    with subject(f"{options}:typo=1", preload=library, env=variables, cwd=tmp_path) as process:
        process.do("records 2000", "buffers 3")
        expected, running, sites = process.own_statistics(), stats(process), top(process)
        core = dump(process, tmp_path)
    library.unlink()
    report = stats(core)
    assert_same_statistics(report, expected)
    for name in ("pid", "program", "policy", "options", "rejected"):
        assert report[name] == running[name]
    assert top(core) == sites and held_at(sites, place("wrapper")) == 2000
    assert "keep_buffers" in pprof(core, tmp_path, "-top")


def test_a_program_that_was_rebuilt_since_gets_no_wrong_names(tmp_path):
    program = Path(shutil.copy(build(), tmp_path))
    with subject(command=[program], cwd=tmp_path) as process:
        process.do("buffers 1")
        core = by_the_kernel(process, tmp_path)
    shutil.copy(build("subject.c", "-O0"), program)
    result = clingctl("top", "--core", core)
    assert result.returncode == 0 and "not the build that ran" in result.stderr
    assert " subject+0x" in result.stdout and "subject.c" not in result.stdout


@pytest.mark.parametrize("bits", ["0x23", "0x30"], ids=["no ELF headers", "no anonymous memory"])
def test_a_filtered_core_dump_gets_one_line(bits, tmp_path):
    with subject(cwd=tmp_path) as process:
        Path(f"/proc/{process.pid}/coredump_filter").write_text(bits)
        core = by_the_kernel(process, tmp_path)
    assert_refused(clingctl("stats", "--core", core), "coredump_filter")


def test_what_is_no_whole_core_dump_gets_one_line(tmp_path):
    with subject(cwd=tmp_path) as process:
        core = by_the_kernel(process, tmp_path)
    assert_refused(clingctl("profile", "--core", core, "-o", core), "that is the core dump")
    image = core.read_bytes()
    for contents, cause in {
        b"": "not a core dump",
        b"\x28\xb5\x2f\xfd": "unpack it first",
        build().read_bytes(): "not a core dump",
        image[:100]: "truncated",
        image[:40000]: "cut short; raise `ulimit -c`",
    }.items():
        core.write_bytes(contents)
        assert_refused(clingctl("stats", "--core", core), cause)
    assert_refused(clingctl("top", "--core", tmp_path), "is a directory")


@pytest.mark.parametrize("command", ["stats", "top"])
def test_a_damaged_core_dump_never_gives_a_traceback(command, tmp_path):
    variables = {"CLING_RULES": "once:subject"}
    with subject("sample=50", [build("subject.c", "-s")], env=variables, cwd=tmp_path) as process:
        process.do("records 300", "spend 5 100000")
        image = by_the_kernel(process, tmp_path).read_bytes()
    seeded, paths = random.Random(1), [tmp_path / f"damaged-{index}" for index in range(30)]
    pages = [at for at in range(0, len(image), 4096) if image[at : at + 4096].strip(b"\0")]
    for path in paths:
        with path.open("wb") as file:
            for at in pages:
                page = bytearray(image[at : at + 4096])
                for _ in range(seeded.choice([0, 0, 4, 40])):
                    page[seeded.randrange(len(page))] = seeded.choice([0, 1, 255])
                file.seek(at)
                file.write(page)
            file.truncate(len(image))
    result = clingctl_on_each([command, "--core", "{}"], paths)
    assert "clingctl: " in result.stderr and "(process " in result.stdout
