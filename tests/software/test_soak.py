"""Threaded servers whose live data stay level keep level in memory too. scripts/soak runs long."""

import contextlib
import functools
import itertools
import os
import random
import re
import signal
import statistics
import time
from pathlib import Path

import pytest
from harness import LIBRARY, need, run
from software.servers import (
    CLIENTS,
    LOOPBACK,
    fetch,
    http_connection,
    payload,
    redis,
    redis_command,
    reserved_port,
    serving,
    stream,
)
from software.trial import PYTHON, PYTHON_ON_MALLOC, new_trial

pytestmark = pytest.mark.full

SECONDS = float(os.environ.get("CLING_SOAK_SECONDS", 120))
SAMPLES_PER_QUARTER = 15
# The heap is mapped ahead in steps of a quarter, so its slightest growth can show as that in the
# process's address space. What the heap has taken into use is therefore measured too.
ALLOWED_GROWTH = {"rss_kib": 1.05, "mappings": 1.05, "heap_kib": 1.05, "address_space_kib": 1.25}


def each_heap(budget):
    """Under once, each server passes far more than its budget through the heap."""
    bounded = f"collect=1:address_budget={budget}:on_exhaustion=fail"
    heaps = [("site", ""), ("once", bounded)]
    return pytest.mark.parametrize("chosen, options", heaps, ids=["site", "once"])


@functools.cache
def offset_of_carved():
    """Of `space.carved` in the library; it is that structure's second word."""
    symbols = run([need("nm"), LIBRARY], preload=None).stdout
    return int(re.search(r"^(\w+) \w space$", symbols, re.MULTILINE)[1], 16) + 8


def carved_bytes(pid, maps):
    base = next(int(line.split("-")[0], 16) for line in maps if "/libcling.so" in line)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(base + offset_of_carved())
        carved = int.from_bytes(memory.read(8), "little")
    assert 0 < carved < 1 << 32
    return carved


def measure(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    kib = {name: int(value) for name, value in re.findall(r"(Vm\w+):\s+(\d+) kB", status)}
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return {
        "rss_kib": kib["VmRSS"],
        "mappings": len(maps),
        "heap_kib": carved_bytes(pid, maps) // 1024,
        "address_space_kib": kib["VmSize"],
    }


def soak_quarter(pid, step, steps_per_second):
    """Calls `step` no faster than the given rate, and returns the median of each measure."""
    samples = []
    for _ in range(SAMPLES_PER_QUARTER):
        end = time.monotonic() + SECONDS / 4 / SAMPLES_PER_QUARTER
        while (start := time.monotonic()) < end:
            step()
            time.sleep(max(0, start + 1 / steps_per_second - time.monotonic()))
        samples.append(measure(pid))
    return {name: statistics.median(sample[name] for sample in samples) for name in ALLOWED_GROWTH}


def assert_flat(trial, server, quarters):
    """The first quarter is warm-up. The later ones may not rise above the second."""
    print(f"{SECONDS:.0f} s, {trial.requests().get(server.pid)} allocations; by quarter:")
    print(*quarters, sep="\n")
    trial.assert_served(int(1000 * SECONDS), pids=[server.pid])
    assert trial.messages() == []
    for name, growth in ALLOWED_GROWTH.items():
        assert max(quarter[name] for quarter in quarters[2:]) <= growth * quarters[1][name], name


@each_heap("48M")  # its large objects, live or still pointed to, come to about 31M
def test_redis_stays_flat_while_another_thread_frees_its_data(chosen, options):
    turns = itertools.count()

    def replace_a_set():
        # The sets come round again, so the peak of live data is reached during the warm-up.
        turn = next(turns)
        key, generator = turn % 50, random.Random(turn % 199)
        members = {payload(generator) for _ in range(generator.randrange(70, 130))}
        with stream(port) as file:
            redis(file, "UNLINK", key)
            assert int(redis(file, "SADD", key, *members)) == len(members)
            assert redis(file, "SRANDMEMBER", key) in members

    with new_trial(chosen, options) as trial, reserved_port() as port:
        with serving(trial, redis_command(port), port) as server:
            quarters = [soak_quarter(server.pid, replace_a_set, 20) for _ in range(4)]
        assert_flat(trial, server, quarters)


@each_heap("32M")
def test_python_web_server_stays_flat_with_a_new_thread_for_each_connection(chosen, options):
    generator = random.Random(0)
    files = {str(number): payload(generator) for number in range(40)}

    def fetch_on_overlapping_connections():
        with contextlib.ExitStack() as stack:
            links = [stack.enter_context(http_connection(port)) for _ in range(CLIENTS)]
            for link in links:
                link.connect()
            assert fetch(links[0], "/")[1].count(b"<li>") == len(files)
            for link, name in zip(links[1:], generator.sample(list(files), CLIENTS), strict=False):
                assert fetch(link, f"/{name}") == (200, files[name])

    with new_trial(chosen, options) as trial, reserved_port() as port:
        (trial.directory / "site").mkdir()
        for name, content in files.items():
            (trial.directory / "site" / name).write_bytes(content)
        # Small stacks, so that one thread more or less does not hide the heap's growth.
        command = [need("prlimit"), f"--stack={1 << 20}", "env", "--default-signal=INT", PYTHON]
        command += ["-m", "http.server", "--bind", LOOPBACK, "--directory", "site", str(port)]
        with serving(trial, command, port, PYTHON_ON_MALLOC) as server:
            step = fetch_on_overlapping_connections
            quarters = [soak_quarter(server.pid, step, 10) for _ in range(4)]
            server.stop(signal.SIGINT)
        assert_flat(trial, server, quarters)
