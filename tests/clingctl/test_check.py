"""clingctl check, held against what the loader really does wherever the program can run."""

import os
import random
import shutil
from pathlib import Path

import pytest
from clingctl.tool import (
    HOSTILE_NAME,
    PROGRAMS,
    PYTHON,
    assert_refused,
    build,
    clingctl,
    clingctl_on_each,
    prose,
    running,
)
from harness import BUILD, LIBRARY, LOADER, need

ALLOCATOR = PROGRAMS / "allocator.c"
LINK_LIBCLING = ["-Wl,--no-as-needed", LIBRARY, f"-Wl,-rpath,{BUILD}"]


def library(symbol, *flags):
    flags = ["-shared", "-fPIC", f"-DNAME={symbol}", *flags]
    return build("allocator.c", *flags, name=f"lib{symbol}.so")


def linked_with(needed):
    folder = needed.parent
    return ["-Wl,--no-as-needed", f"-L{folder}", f"-l:{needed.name}", f"-Wl,-rpath,{folder}"]


def assert_verdict(result, status, *phrases):
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    for phrase in phrases:
        assert phrase in prose(result.stdout)
    assert ("why: " in result.stdout and "fix: " in result.stdout) == bool(status)


@pytest.mark.parametrize(
    "flags", [[], ["-no-pie"], ["-s", "-Wl,--hash-style=sysv"], ["-fsanitize=undefined"]], ids=str
)
def test_an_ordinary_program_will_be_protected_and_then_is(flags):
    program = build("waits.c", *flags)
    assert_verdict(clingctl("check", program), 0, "will be protected")
    with running([program]) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 0, "(waits): protected")


@pytest.mark.parametrize(
    "flags, reason",
    [
        (["-static", "-DSTATIC"], "statically linked"),
        (["-static-pie", "-DSTATIC"], "statically linked"),
        ([ALLOCATOR, "-DNAME=malloc", "-s"], "its own malloc"),
        ([ALLOCATOR, "-DNAME=malloc", "-s", "-Wl,--hash-style=sysv"], "its own malloc"),
        ([ALLOCATOR, "-DNAME=malloc", "-fvisibility=hidden"], "its own malloc"),
        ([ALLOCATOR, "-DNAME=_rjem_malloc"], "calls jemalloc directly"),
    ],
)
def test_file_and_process_get_the_same_reason(flags, reason):
    program = build("waits.c", *flags)
    assert_verdict(clingctl("check", program), 1, reason)
    with running([program]) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 1, reason)


@pytest.mark.parametrize(
    "source, flags, reason",
    [
        ("freestanding.c", ["-m32", "-nostdlib"], "32-bit"),
        ("freestanding.c", ["-nostdlib", "-Wl,-I/lib/ld-musl-x86_64.so.1"], "not use glibc"),
        ("waits.c", ["-fsanitize=address"], "AddressSanitizer"),
        ("waits.c", ["-fsanitize=thread"], "ThreadSanitizer"),
    ],
)
def test_a_program_that_cannot_take_the_library(source, flags, reason):
    assert_verdict(clingctl("check", build(source, *flags)), 1, "will not be protected", reason)


def test_another_processor(tmp_path):
    image = bytearray(build("waits.c").read_bytes())
    image[18] = {62: 183, 183: 62}[image[18]]
    (tmp_path / "arm").write_bytes(image)
    assert_verdict(clingctl("check", tmp_path / "arm"), 1, "a processor other than")


@pytest.mark.parametrize("mode, word", [(0o4755, "setuid"), (0o2755, "setgid")])
def test_a_privileged_program_is_protected_only_if_linked(tmp_path, mode, word):
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    for flags, status, phrase in [([], 1, word), (LINK_LIBCLING, 0, "will be protected")]:
        copy = Path(shutil.copy(build("waits.c", *flags), tmp_path))
        copy.chmod(mode)
        assert_verdict(clingctl("check", copy), status, phrase)


@pytest.mark.parametrize(
    "symbol, variable, value",
    [("_emalloc", "USE_ZEND_ALLOC", "0"), ("JSGlobalContextCreate", "Malloc", "1")],
)
def test_an_inner_allocator_is_found_two_libraries_down(symbol, variable, value):
    program = build("waits.c", *linked_with(library("middle", *linked_with(library(symbol)))))
    assert_verdict(clingctl("check", program), 1, "only partly", f"{variable}={value}")
    assert_verdict(clingctl("check", program, env={variable: value}), 0)


@pytest.mark.parametrize(
    "first_line, status",
    [
        (f"#!{PYTHON} -u", 1),
        ("#! /usr/bin/env python3", 1),
        ("#!/usr/bin/env -S PYTHONMALLOC=malloc python3", 0),
        ("#!/usr/bin/env -S -u LD_PRELOAD sh", 1),
        ("#!/usr/bin/env -Spython3 -u", 1),
        ("#!/usr/bin/env -S --unset=LD_PRELOAD cat", 1),
        ("#!/usr/bin/env -iS cat", 1),
        ("#!/usr/bin/env --split-string=-C / PYTHONMALLOC='malloc' python3", 0),
        ("#!/usr/bin/env -S PYTHONMALLOC=malloc python3 -Es", 1),
    ],
)
def test_a_script_is_judged_by_its_interpreter_and_never_run(tmp_path, first_line, status):
    script = tmp_path / "script"
    script.write_text(f"{first_line}\n: > {tmp_path}/ran\n")
    script.chmod(0o755)
    result = clingctl("check", script, env={"PATH": "/usr/bin", "PYTHONMALLOC": ""})
    assert_verdict(result, status, "run by /")
    assert not (tmp_path / "ran").exists()


def test_a_name_is_looked_up_in_path():
    assert_verdict(clingctl("check", "true"), 0, need("true"))


def test_a_process_without_the_library():
    with running([build("waits.c")], preload=None) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 1, "libcling is not loaded")
    with running([build("waits.c")], env={"LD_PRELOAD": "/nowhere/libcling.so.1"}) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 1, "although LD_PRELOAD is /nowhere")


def test_a_linked_process_needs_no_preload():
    with running([build("waits.c", *LINK_LIBCLING)], preload=None) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 0)


def test_being_loaded_is_not_enough():
    program = build("waits.c", "-Wl,--no-as-needed", "-lc", *LINK_LIBCLING)
    with running([program], preload=None) as child:
        result = clingctl("check", "--pid", child.pid)
    if "not readable" in result.stdout:
        pytest.skip("this user may not read another process's memory")
    assert_verdict(result, 1, "malloc comes from libc.so.6")
    with running([build("waits.c")], preload=[library("malloc"), LIBRARY]) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 1, "libmalloc.so")
    with running([build("waits.c")], preload=[LIBRARY, library("malloc")]) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 0)


def test_a_process_is_judged_by_its_own_environment():
    with running([build("waits.c")], "pools=0") as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 1, "pools=0")
    for value, status in [("pymalloc", 1), ("malloc", 0)]:
        command = [PYTHON, "-uSc", "print('ready'); input()"]
        with running(command, env={"PYTHONMALLOC": value}) as child:
            assert_verdict(clingctl("check", "--pid", child.pid), status)


@pytest.mark.parametrize(
    "flags, status",
    [("-I", 1), ("-sE", 1), ("-W ignore -X utf8 -E", 1), ("-Wignore::ImportWarning", 0)],
)
def test_python_may_be_told_to_ignore_its_switch(flags, status):
    command = [PYTHON, *flags.split(), "-uSc", "print('ready'); input()", "-I"]
    with running(command, env={"PYTHONMALLOC": "malloc"}) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), status)


def test_an_empty_environment_is_not_an_overwritten_one():
    with running(["env", "-i", build("waits.c", *LINK_LIBCLING)], preload=None) as child:
        assert "overwritten" not in clingctl("check", "--pid", child.pid).stdout


def test_a_program_given_to_the_loader_is_not_taken_for_a_static_one():
    with running([LOADER, build("waits.c")]) as child:
        assert_refused(clingctl("check", "--pid", child.pid), "argument of the loader")


def test_a_plugins_inner_allocator_shows_in_the_process():
    with running([build("waits.c"), library("_emalloc")]) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 1, "PHP")


def test_a_process_that_outlived_an_upgrade(tmp_path):
    copy = Path(shutil.copy(LIBRARY, tmp_path))
    with running([build("waits.c")], preload=copy) as child:
        copy.unlink()
        assert_verdict(clingctl("check", "--pid", child.pid), 0, "restart it")


def test_no_such_process():
    assert_refused(clingctl("check", "--pid", 2**31), "there is no process")


def test_what_is_not_a_program_gets_one_line(tmp_path):
    image = build("waits.c").read_bytes()
    files = {
        b"": "neither an ELF program nor",
        b"MZ\x90\0": "neither an ELF program nor",
        b"#!/bin/sh\n": "a shell script; check the program that it starts",
        b"#!\n": "names no interpreter",
        b"#!/bin/sh\r\n": r"interpreter /bin/sh\r: No such file",
        f"#!{tmp_path}/file\n".encode(): "too many levels",
        image[:20]: "truncated",
        image[: len(image) // 2]: "truncated",
        LIBRARY.read_bytes(): "not a program",
    }
    for contents, cause in files.items():
        (tmp_path / "file").write_bytes(contents)
        assert_refused(clingctl("check", tmp_path / "file"), cause)
    os.mkfifo(tmp_path / "fifo")
    assert_refused(clingctl("check", tmp_path / "fifo"), "not a regular file")
    assert_refused(clingctl("check", tmp_path), "is a directory")
    assert_refused(clingctl("check", tmp_path / "missing"), "No such file")


def test_a_damaged_program_never_gives_a_traceback(tmp_path):
    image, seeded = build("waits.c", "-s").read_bytes(), random.Random(1)
    for index in range(200):
        damaged = bytearray(image)
        for _ in range(8):
            span = seeded.choice([range(4, 1500), range(len(image) - 3000, len(image))])
            damaged[seeded.choice(span)] = seeded.choice([0, 255, seeded.randrange(256)])
        (tmp_path / str(index)).write_bytes(damaged)
    result = clingctl_on_each(["check", "{}"], tmp_path.iterdir())
    assert "truncated or damaged" in result.stderr and "will be protected" in result.stdout


def test_a_hostile_name_stays_text(tmp_path):
    shutil.copy(build("waits.c"), tmp_path / HOSTILE_NAME)
    shown = r"""a b'c"d$(e)\x1b[31m\n\xff"""
    assert_verdict(clingctl("check", tmp_path / HOSTILE_NAME), 0, shown)
    assert_refused(clingctl("check", tmp_path / "missing" / HOSTILE_NAME), shown)
    with running([tmp_path / HOSTILE_NAME]) as child:
        assert_verdict(clingctl("check", "--pid", child.pid), 0, r"$(e)\x1b")
