"""The audit says what is known to be true of real programs."""

import contextlib
import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from clingctl.tool import (
    CLINGCTL,
    PROGRAMS,
    PYTHON,
    audit,
    clingctl,
    prose,
    running,
    sites_in,
    sites_of,
    total,
    weak_spots,
)
from harness import environment, need, need_rule_set, run
from software.servers import LOOPBACK, is_listening, reserved_port

NGINX_CONFIGURATION = """
daemon off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path .; fastcgi_temp_path .; proxy_temp_path .;
    scgi_temp_path .; uwsgi_temp_path .;
    server { listen 127.0.0.1:%d; return 200 "hello"; }
}
"""


def test_sqlite_allocates_through_its_wrapper_and_a_deeper_bound_helps():
    # Strings too long for SQLite's own pool of small buffers.
    rows = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000)"
    command = [need("sqlite3"), ":memory:", f"{rows} select max(printf('%2000d', i)) from n"]
    report = audit(*command)
    assert total(sites_in(report, "sqlite3Malloc")) > 0.9 * report["verdict"]["allocations"]
    shallow = audit(*command, flags=["-o", "unwind_depth=1"])
    assert shallow["verdict"]["weak_spots"][0]["kind"] == "depth_bound"
    assert shallow["verdict"]["percent"] < 50 < report["verdict"]["percent"]


def test_python_hides_its_objects_until_its_switch_is_set():
    script = [PYTHON, "-Sc", "kept = [[i] for i in range(20000)]"]
    hidden = audit("env", "PYTHONMALLOC=pymalloc", *script, flags=["--fail-under", "0"], status=1)
    assert "PYTHONMALLOC=malloc" in weak_spots(hidden)["inner_allocator"]["remedy"]
    shown = audit("env", "PYTHONMALLOC=malloc", *script, flags=["--fail-under", "0"])
    assert hidden["verdict"]["allocations"] < 20000 < shown["verdict"]["allocations"]
    isolated = audit("env", "PYTHONMALLOC=malloc", PYTHON, "-I", *script[1:])
    assert "inner_allocator" in weak_spots(isolated)


@pytest.mark.parametrize(
    "rule_set, command, switch",
    [
        ("python", [PYTHON, "-S", PROGRAMS / "two_classes.py"], {"PYTHONMALLOC": "malloc"}),
        ("php", ["php", "-n", PROGRAMS / "two_classes.php"], {"USE_ZEND_ALLOC": "0"}),
    ],
    ids=["python", "php"],
)
def test_a_scripts_classes_are_seen_to_mix_until_the_recommended_rules_apply(
    rule_set, command, switch
):
    program = need(command[0])
    report = audit(*command, env=switch)
    busiest = sites_of(report, "several_types")[0]
    assert {"Apple", "P"} <= {one["name"] for one in busiest["types"] if one["shares_pool"]}
    assert report["verdict"]["rule_sets"] == [rule_set]
    assert f"--rules {rule_set}" in report["verdict"]["notes"][0]
    check = clingctl("check", program, env=switch)
    assert check.returncode == 0 and f"--rules {rule_set}" in prose(check.stdout)

    need_rule_set(rule_set)
    cured = audit(*command, flags=["--rules", rule_set], env=switch)
    assert not sites_of(cured, "several_types") and not cured["verdict"]["rule_sets"]
    assert cured["rules"][0]["objects"] >= 4000
    for variable in ({"CLING_RULES": cured["rules"][0]["text"]}, {"CLING_OPTIONS": "policy=once"}):
        assert "--rules" not in clingctl("check", program, env=switch | variable).stdout


@contextlib.contextmanager
def audited_server(command, port, saved):
    """Afterwards the server has been stopped, and its audit is in the file."""
    command = [CLINGCTL, "audit", "--save", saved, "--", *map(str, command)]
    variables = environment(preload=None)
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as auditor:
        try:
            while not is_listening(port):
                assert auditor.poll() is None
                time.sleep(0.05)
            yield
        finally:
            auditor.terminate()


def test_nginx_has_a_pool_for_each_request_in_its_worker(tmp_path):
    nginx = [need("nginx"), "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with reserved_port() as port:
        (tmp_path / "nginx.conf").write_text(NGINX_CONFIGURATION % port)
        with audited_server(nginx, port, tmp_path / "audit"):
            for _ in range(50):
                assert direct.open(f"http://127.0.0.1:{port}", timeout=60).read() == b"hello"
            check = clingctl("check", "--pid", (tmp_path / "nginx.pid").read_text().strip())
    report = json.loads((tmp_path / "audit").read_text())
    assert check.returncode == 0 and "its own pools (ngx_palloc)" in prose(check.stdout)
    assert report["exit_status"] == 0 and len(report["processes"]) == 2
    assert total(sites_in({"sites": sites_of(report, "arena")}, "ngx_create_pool")) >= 100


def test_memcached_keeps_its_items_in_slabs(tmp_path):
    memcached = [need("memcached"), "-l", LOOPBACK, "-t", 1]
    memcached += ["-u", "root"] if os.getuid() == 0 else []
    with (
        reserved_port() as port,
        audited_server([*memcached, "-p", port], port, tmp_path / "audit"),
        socket.create_connection((LOOPBACK, port), timeout=60) as client,
    ):
        for key in range(1000):
            client.sendall(b"set %d 0 0 10000\r\n%b\r\n" % (key, bytes(10000)))
            assert client.recv(100) == b"STORED\r\n"
    report = json.loads((tmp_path / "audit").read_text())
    assert total(sites_of(report, "arena"), "peak_bytes") > 10_000_000
    assert report["verdict"]["percent_by_bytes"] < 30
    assert "slab allocator" in weak_spots(report)["inner_allocator"]["reason"]
    assert clingctl("audit", "--load", tmp_path / "audit", "--fail-under", "1").returncode == 1


@pytest.mark.parametrize(
    "program, status, phrase",
    [
        ("memcached", 1, "slab allocator"),
        (max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default="postgres"), 1, "palloc"),
        ("nginx", 0, "ngx_palloc"),
        ("redis-server", 0, "allocator_* metrics of INFO, so under libcling they go stale"),
        (PYTHON, 1, "small-array cache"),
    ],
    ids=["memcached", "postgres", "nginx", "redis", "numpy"],
)
def test_check_names_what_well_known_software_keeps_to_itself(program, status, phrase):
    result = clingctl("check", need(program), env={"PYTHONMALLOC": ""})
    assert result.returncode == status and phrase in prose(result.stdout)


def test_numpys_cache_mixes_types_under_any_policy_and_check_sees_it_loaded():
    if run([PYTHON, "-c", "import numpy"], preload=None).returncode:
        pytest.skip("NumPy is not installed")
    script = """
from numpy import empty
assert empty(50, "f8").ctypes.data == empty(400, "u1").ctypes.data
assert empty(500, "f8").ctypes.data != empty(4000, "u1").ctypes.data
print("ready", flush=True), input()"""
    with running([PYTHON, "-c", script], "policy=once", env={"PYTHONMALLOC": "malloc"}) as child:
        assert "NumPy keeps the freed data" in prose(clingctl("check", "--pid", child.pid).stdout)
