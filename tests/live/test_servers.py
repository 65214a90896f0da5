"""Real services, which overwrite their environment, fork, and give up root."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from clingctl.tool import PYTHON, clingctl
from harness import need, statistics
from live.subject import by_gdb, functions_of, pprof, stats, subject, top
from software.processes import session_members, wait_until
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
from software.trial import PYTHON_ON_MALLOC, new_trial

NGINX_CONFIGURATION = """
daemon off;
worker_processes 2;
pid nginx.pid;
events {{ }}
http {{
    access_log off;
    client_body_temp_path spool; proxy_temp_path spool; fastcgi_temp_path spool;
    scgi_temp_path spool; uwsgi_temp_path spool;
    server {{ listen {address}:{port}; return 200 "hello"; }}
}}
"""

PYTHON_SERVICE = """
import ctypes, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))
cache = []
while print("ready", flush=True) or sys.stdin.readline():
    cache += [bytearray(3000) for _ in range(5000)]
"""


@pytest.fixture
def may_read_servers():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() and scope.exists() and int(scope.read_text()):
        pytest.skip("this user may not read another process's memory")


@pytest.mark.full_under("context", "trap")
def test_redis(policy, may_read_servers, tmp_path):
    with new_trial(policy) as trial, reserved_port() as port:
        with serving(trial, redis_command(port), port) as server, stream(port) as file:
            before = stats(server)["statistics"]
            redis(file, "EVAL", "for i=1,3000 do redis.call('set',i,('x'):rep(2000)) end", 0)
            report, sites = stats(server), top(server)["sites"]
            used = int(redis(file, "INFO", "memory").split(b"used_memory:")[1].split()[0])
            profile = pprof(server, tmp_path, "-top", "-cum")
            verdict = clingctl("check", "--pid", server.pid).stdout
        at_exit = statistics((trial.reports / str(server.pid)).read_text())
    fields = report["statistics"]
    assert list(fields) == list(at_exit)
    assert before["requests"] + 3000 < fields["requests"] <= at_exit["requests"]
    assert 3000 * 2000 < used < fields["live_bytes"]
    assert sites[0]["live_objects"] > 2900 and "sdsnewlen" in " ".join(functions_of(sites[0]))
    assert "sdsnewlen" in profile and f"(redis-server): protected (policy={policy})\n" in verdict


@pytest.mark.parametrize(
    "options, verdict",
    [
        ("pools=0", "not protected (policy=site with pools=0)"),
        ("policy=onse", "only partly protected (policy=site)"),
        ("policy=once:address_budget=1M", "(policy=once, now policy=site for small"),
    ],
)
def test_redis_is_not_called_protected_when_it_is_not(options, verdict, may_read_servers):
    with (
        new_trial("site", options) as trial,
        reserved_port() as port,
        serving(trial, redis_command(port), port) as server,
        stream(port) as file,
    ):
        redis(file, "EVAL", "for i=1,3000 do redis.call('set',1,('x'):rep(2000)) end", 0)
        result = clingctl("check", "--pid", server.pid)
    assert result.returncode == 1 and verdict in result.stdout


@pytest.mark.full_under("site", "context", "trap")
def test_each_of_nginxs_workers(policy, may_read_servers, tmp_path):
    with new_trial(policy) as trial, reserved_port() as port:
        configuration = trial.directory / "nginx.conf"
        configuration.write_text(NGINX_CONFIGURATION.format(address=LOOPBACK, port=port))
        command = [need("nginx"), "-p", trial.directory, "-c", configuration, "-e", "stderr"]
        with serving(trial, command, port) as server:
            wait_until(lambda: len(session_members(server.pid)) == 3, "both workers to start")
            workers = [
                SimpleNamespace(pid=p) for p in session_members(server.pid) if p != server.pid
            ]
            before = sum(stats(worker)["statistics"]["requests"] for worker in workers)
            for _ in range(50):
                with http_connection(port) as connection:
                    assert fetch(connection, "/") == (200, b"hello")
            assert sum(stats(each)["statistics"]["requests"] for each in workers) >= before + 100
            for worker in workers:
                assert "ngx_alloc" in functions_of(top(worker)["sites"][0])
                assert f"(policy={policy})" in clingctl("check", "--pid", worker.pid).stdout
            assert "ngx_alloc" in pprof(workers[0], tmp_path, "-top")


def test_python(tmp_path):
    with subject(command=[PYTHON, "-Sc", PYTHON_SERVICE], env=PYTHON_ON_MALLOC) as process:
        before = stats(process)["statistics"]["live_bytes"]
        process.do("grow")
        report = top(process)
        assert "PyByteArray_" in pprof(process, tmp_path, "-top", "-cum")
        assert "): protected (policy=site)" in clingctl("check", "--pid", process.pid).stdout
        assert top(by_gdb(process, tmp_path)) == report
    assert 5000 * 3000 < report["live_bytes"] - before < 5000 * 3500
    assert any("PyByteArray_" in name for name in functions_of(report["sites"][0]))
