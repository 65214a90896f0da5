"""Processes that are hard to read, or cannot be, and what the description costs the library."""

import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from clingctl.tool import CLINGCTL, assert_refused, clingctl
from harness import LIBRARY, need, run
from live.subject import assert_same_statistics, build, held_at, place, stats, subject, top
from software.processes import wait_until

COMMANDS = (["stats"], ["top"], ["profile", "-o", os.devnull], ["check"])


def assert_readable(process):
    process.do("buffers 3")
    assert_same_statistics(stats(process), process.own_statistics())
    assert held_at(top(process), place("buffers")) == 3
    assert "protected (policy=site)" in clingctl("check", "--pid", process.pid).stdout


def assert_all_refuse(pid, cause, commands=COMMANDS):
    for command in commands:
        assert_refused(clingctl(*command, "--pid", pid), cause)


def altered_library(folder, old, new):
    image = LIBRARY.read_bytes()
    assert old in image[:4096]
    (folder / "libcling.so.1").write_bytes(image[:4096].replace(old, new) + image[4096:])
    return folder / "libcling.so.1"


def test_a_stripped_library_under_another_name(tmp_path):
    stripped = tmp_path / "allocator.so"
    assert run([need("strip"), LIBRARY, "-o", stripped], preload=None).returncode == 0
    with subject(preload=stripped) as process:
        assert_readable(process)


def test_a_library_and_a_program_that_were_replaced_on_disk(tmp_path):
    library, program = (Path(shutil.copy(file, tmp_path)) for file in (LIBRARY, build()))
    with subject(command=[program], preload=library) as process:
        for file in library, program:
            file.unlink()
            shutil.copy(need("true"), file)
        assert_readable(process)


def test_a_process_that_maps_the_library_as_data_too():
    with subject() as process:
        process.do(f"map 0 {LIBRARY}")
        assert_readable(process)


def test_a_process_whose_first_thread_has_ended():
    with subject() as process:
        process.do("hand-over")
        status = Path(f"/proc/{process.pid}/status")
        wait_until(lambda: "zombie" in status.read_text(), "the first thread to end")
        assert_readable(process)


def test_a_process_in_its_own_mount_and_pid_namespaces(tmp_path):
    unshare = [need("unshare"), "--mount", "--pid", "--fork", "--kill-child"]
    unshare += ["--map-root-user"] if os.geteuid() else []
    if run([*unshare, "true"], preload=None).returncode:
        pytest.skip("this user may not make namespaces")
    script = 'mount -t tmpfs none "$0" && cp "$1" "$2" "$0" && '
    script += 'LD_PRELOAD="$0/libcling.so" exec "$0/subject"'
    command = [*unshare, "sh", "-c", script, tmp_path, LIBRARY, build()]
    with subject(command=command, preload=None) as process:
        process.pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        assert not list(tmp_path.iterdir())
        assert_readable(process)
        assert "pid=1 " in process.said()


def test_reading_leaves_no_trace_in_the_process():
    def state(pid):
        status = Path(f"/proc/{pid}/status").read_text()
        kept = re.findall(r"^(?:Threads|Sig[BIC]\w+|RssAnon|voluntary\w+|State):.*", status, re.M)
        return kept, sorted(os.listdir(f"/proc/{pid}/fd"))

    with subject() as process:
        process.do("records 1000", "buffers 3")
        wait_until(lambda: "sleeping" in str(state(process.pid)), "it to wait for input")
        before = state(process.pid)
        stats(process), top(process)
        assert state(process.pid) == before and before[1] == ["0", "1", "2"]


def test_a_process_without_the_library():
    with subject(preload=None) as process:
        assert_all_refuse(process.pid, "has no libcling loaded; start it under", COMMANDS[:3])


def test_a_process_that_has_ended():
    assert_all_refuse(2**31, "there is no process")
    with subprocess.Popen([need("true")]) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert_all_refuse(child.pid, "has ended")


def test_a_process_that_may_not_be_read():
    powerless = [] if os.geteuid() else [need("setpriv"), "--bounding-set=-sys_ptrace"]
    with subject() as process:
        process.do("hide")
        for command in COMMANDS:
            result = run([*powerless, CLINGCTL, *command, "--pid", process.pid], preload=None)
            assert_refused(result, "cannot be examined by this user; try as root")


@pytest.mark.parametrize(
    "old, new, cause",
    [
        (b"cling\0\0\0", b"other\0\0\0", "too old to be read from outside"),
        (b"=FORMAT\0\0\1", b"=FORMAT\0\0\2", "use the clingctl that came with it"),
        (b":site\0", b":spot\0", "use the clingctl that came with it"),
    ],
    ids=["no description", "a later format", "a missing name"],
)
def test_another_version_of_the_library(tmp_path, old, new, cause):
    with subject(preload=altered_library(tmp_path, old, new)) as process:
        assert_all_refuse(process.pid, cause)


def test_the_description_lies_in_the_first_page_and_needs_no_relocation():
    image = LIBRARY.read_bytes()
    table, count = struct.unpack_from("<32xQ16xH", image)
    segments = [struct.unpack_from("<I4xQ16xQ", image, table + 56 * n) for n in range(count)]
    assert 2000 < max(offset + size for kind, offset, size in segments if kind == 4) <= 4096
    relocations = run([need("readelf"), "-rW", LIBRARY], preload=None).stdout
    assert min(int(at, 16) for at in re.findall(r"^([0-9a-f]{16}) ", relocations, re.M)) > 4096
