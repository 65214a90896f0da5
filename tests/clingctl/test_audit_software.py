"""The audit says what is known to be true of real programs."""

import json
import subprocess
import time
import urllib.request

from clingctl.tool import CLINGCTL, PYTHON, audit, clingctl, sites_in, total, weak_spots
from harness import environment, need
from software.servers import is_listening, reserved_port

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


def test_nginx_has_a_pool_for_each_request_in_its_worker(tmp_path):
    nginx = [need("nginx"), "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"]
    command = [CLINGCTL, "audit", "--json", "--", *nginx]
    variables = environment(preload=None)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with reserved_port() as port:
        (tmp_path / "nginx.conf").write_text(NGINX_CONFIGURATION % port)
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as auditor:
            try:
                while not is_listening(port):
                    assert auditor.poll() is None
                    time.sleep(0.05)
                for _ in range(50):
                    assert direct.open(f"http://127.0.0.1:{port}", timeout=60).read() == b"hello"
                check = clingctl("check", "--pid", (tmp_path / "nginx.pid").read_text().strip())
            finally:
                auditor.terminate()
            report = json.loads(auditor.communicate(timeout=60)[0])
    assert check.returncode == 0 and report["exit_status"] == 0 and len(report["processes"]) == 2
    arenas = [report["sites"][index] for index in weak_spots(report)["arena"]["sites"]]
    assert total(sites_in({"sites": arenas}, "ngx_create_pool")) >= 100
