"""Reports in other people's programs, which get their bug from a preloaded library or ctypes."""

import re
import shutil
import signal
import socket

import emulator
from harness import LIBRARY, need, statistics
from software.processes import session_members
from software.servers import (
    LOOPBACK,
    fetch,
    http_connection,
    redis,
    redis_command,
    reserved_port,
    serving,
    stream,
)
from software.test_servers import NGINX_CONFIGURATION, write_site
from software.trial import PYTHON, PYTHON_ON_MALLOC, new_trial
from support.cases import SHARED, Binary
from trap.binaries import TRAP

BUG = Binary(__file__, "buggy_accept.c", flags=SHARED)
STALE_READ = """
import ctypes
def peek():
    address = ctypes.addressof(ctypes.create_string_buffer(b"x" * 99))
    return ctypes.string_at(address, 99)
print(len({peek() for _ in range(50)}))
"""


def with_bug(trial):
    copies = [shutil.copy(path, trial.directory) for path in (LIBRARY, BUG.path)]
    return {"LD_PRELOAD": ":".join(copies)}


@emulator.runs_a_tool
def test_redis_goes_on_serving_under_a_trap_rule():
    with new_trial("site", "on_trap=continue") as trial, reserved_port() as port:
        env = with_bug(trial) | {"CLING_RULES": "trap:accept4"}
        with serving(trial, redis_command(port), port, env) as server:
            for number in range(1, 11):
                with stream(port) as link:
                    assert int(redis(link, "INCR", "visits")) == number
        log = (trial.reports / str(server.pid)).read_text()
    assert log.count("write to freed memory") == 1 and 'is named "redis-server"' in log
    assert statistics(log)["stale_objects"] >= 10 * 200


@emulator.runs_a_tool
def test_redis_writes_its_own_crash_report_too():
    with new_trial("trap") as trial, reserved_port() as port:
        command = [*redis_command(port), "--crash-memcheck-enabled", "no"]
        with trial.start(command, with_bug(trial)) as server:
            server.wait_until(lambda: "Ready to accept" in server.output(), "it was ready")
            socket.create_connection((LOOPBACK, port)).close()
            assert server.process.wait(60) == -signal.SIGSEGV
        assert "crashed by signal: 11" in server.output()
        assert trial.messages()[0].startswith("cling: write to freed memory")


@emulator.runs_a_tool
def test_each_of_nginxs_workers_reports_once_and_lives():
    with new_trial("site", "sample=20:on_trap=continue") as trial, reserved_port() as port:
        configuration = NGINX_CONFIGURATION.replace("{port};", "{port} reuseport;", 1)
        path = write_site(trial, configuration, port)
        command = [need("nginx"), "-p", trial.directory, "-e", "stderr", "-c", path]
        with serving(trial, command, port, with_bug(trial)) as server:
            for _ in range(40):
                with http_connection(port) as connection:
                    assert fetch(connection, "/0") == (200, (path.parent / "site/0").read_bytes())
            workers = session_members(server.pid).keys() - {server.pid}
        logs = [(trial.reports / str(pid)).read_text() for pid in workers]
        assert "exited on signal" not in server.output() and len(logs) == 2
    for log in logs:
        assert log.count("write to freed memory") == 1 and statistics(log)["stale_repeats"] > 0


def test_pythons_faulthandler_runs_after_the_report():
    result = TRAP.run(PYTHON, "-S", "-X", "faulthandler", "-c", STALE_READ, env=PYTHON_ON_MALLOC)
    assert result.returncode == -signal.SIGSEGV
    order = r"cling: read of freed memory.*Fatal Python error: Segmentation fault.* in peek\n"
    assert re.match(order, result.stderr, re.S) and result.stderr.count("freed memory") == 1


def test_python_goes_on():
    options = "on_trap=continue:stats=1"
    result = TRAP.run(PYTHON, "-S", "-c", STALE_READ, env=PYTHON_ON_MALLOC, options=options)
    assert (result.returncode, result.stdout) == (0, "1\n")
    counts = statistics(result.stderr)
    assert counts["stale_objects"] == 50 and counts["stale_reports"] <= 3
