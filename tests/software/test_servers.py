"""Web and cache servers answer concurrent clients as they do on glibc."""

import gzip
import random
import signal

from harness import need
from software.processes import session_members, wait_until
from software.servers import (
    LOOPBACK,
    fetch,
    http_connection,
    in_parallel,
    payload,
    redis,
    redis_command,
    reserved_port,
    serving,
    stream,
)
from software.trial import assert_same_as_on_glibc

CONNECTIONS = 15
REQUESTS = 8
FILES = 40

NGINX_CONFIGURATION = """
daemon off;
worker_processes 2;
pid nginx.pid;
events {{ }}
http {{
    access_log off;
    client_body_temp_path spool; proxy_temp_path spool; fastcgi_temp_path spool;
    scgi_temp_path spool; uwsgi_temp_path spool;
    gzip on; gzip_min_length 0; gzip_types *;
    open_file_cache max=10;
    server {{
        listen {address}:{port};
        root site;
        location ~ ^/relay/(.*)$ {{ proxy_pass http://{address}:{port}/$1; }}
    }}
}}
"""

LIGHTTPD_CONFIGURATION = """
server.bind = "{address}"
server.port = {port}
server.document-root = var.CWD + "/site"
server.upload-dirs = (var.CWD)
server.modules = ("mod_proxy")
proxy.server = ("/relay/" => (("host" => "{address}", "port" => {port})))
proxy.header = ("map-urlpath" => ("/relay/" => "/"))
"""


def write_site(trial, configuration, port):
    """Writes the files to serve and the server's configuration, and returns the latter's path."""
    generator = random.Random(0)
    (trial.directory / "site").mkdir()
    for number in range(FILES):
        (trial.directory / "site" / str(number)).write_bytes(payload(generator))
    path = trial.directory / "server.conf"
    path.write_text(configuration.format(address=LOOPBACK, port=port))
    return path


def browse(trial, port):
    """Fetches files directly and through the server's proxy, compressed if it offers that."""

    def client(_, generator):
        bodies = []
        for _ in range(CONNECTIONS):
            with http_connection(port) as connection:
                for name in map(str, generator.choices(range(FILES), k=REQUESTS)):
                    path = generator.choice(["/", "/relay/"]) + name
                    encoding = generator.choice(["gzip", "identity"])
                    status, body = fetch(connection, path, {"Accept-Encoding": encoding})
                    body = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
                    assert (status, body) == (200, (trial.directory / "site" / name).read_bytes())
                    bodies.append(body)
                assert fetch(connection, "/missing")[0] == 404
        return bodies

    return in_parallel(client)


def nginx_across_a_reload(trial):
    with reserved_port() as port:
        path = write_site(trial, NGINX_CONFIGURATION, port)
        command = [need("nginx"), "-p", trial.directory, "-e", "stderr", "-c", path]
        with serving(trial, command, port) as server:

            def workers():
                return session_members(server.pid).keys() - {server.pid}

            answers = browse(trial, port)
            server.wait_until(lambda: len(workers()) == 2, "it had started its workers")
            first = workers()
            server.process.send_signal(signal.SIGHUP)
            server.wait_until(lambda: workers().isdisjoint(first), "it had replaced its workers")
            answers += browse(trial, port)
            every = first | workers()
    assert "exited on signal" not in server.output()
    trial.assert_served(100, pids=every | {server.pid})
    return answers


def lighttpd(trial):
    with reserved_port() as port:
        path = write_site(trial, LIGHTTPD_CONFIGURATION, port)
        with serving(trial, [need("lighttpd"), "-D", "-f", path], port) as server:
            answers = browse(trial, port)
            # lighttpd ends with status 1 if SIGTERM finds a connection open; SIGINT lets it close.
            server.stop(signal.SIGINT)
    trial.assert_served(500, pids=[server.pid])
    return answers


def redis_client(port, number, generator):
    script = "return redis.sha1hex(cjson.encode(redis.call('lrange', KEYS[1], 0, -1)))"
    replies = []
    with stream(port) as file:
        for _ in range(25):
            text, queue, ranks = (f"{kind}:{number}:{generator.randrange(6)}" for kind in "tqr")
            members = [word for _ in range(150) for word in [generator.randrange(9999)] * 2]
            replies += [
                redis(file, "APPEND", text, payload(generator)),
                redis(file, "GET", text),
                redis(file, "RPUSH", queue, payload(generator), payload(generator)),
                redis(file, "EVAL", script, 1, queue),
                redis(file, "ZADD", ranks, *members),
                redis(file, "ZRANGE", ranks, 0, 20),
                redis(file, "DEL", generator.choice([text, queue, ranks])),
            ]
    return replies


def redis_across_a_snapshot(trial):
    """The second server starts from the snapshot that a fork of the first one wrote."""
    answers = []
    for _ in range(2):
        with reserved_port() as port, serving(trial, redis_command(port), port) as server:
            with stream(port) as file:
                wait_until(lambda: b"loading:0" in redis(file, "INFO").split(), "Redis to load")
                answers += in_parallel(lambda *client: redis_client(port, *client))
                redis(file, "BGSAVE")
            server.wait_until(lambda: "terminated with success" in server.output(), "it saved")
        trial.assert_served(20_000, pids=[server.pid])
    return answers


def memcached_client(port, number, generator):
    stored = {}
    for _ in range(CONNECTIONS):
        with stream(port) as file:
            for _ in range(REQUESTS):
                key = b"%d:%d" % (number, generator.randrange(50))
                stored[key] = value = payload(generator)
                wanted = generator.choice(list(stored))
                file.write(b"set %s 0 0 %d\r\n%s\r\nget %s\r\n" % (key, len(value), value, wanted))
                file.flush()
                header = b"VALUE %s 0 %d\r\n" % (wanted, len(stored[wanted]))
                replies = [file.readline() for _ in range(4)]
                assert replies == [b"STORED\r\n", header, stored[wanted] + b"\r\n", b"END\r\n"]
    return stored


def memcached(trial):
    with reserved_port() as port:
        command = [need("memcached"), "-l", LOOPBACK, "-p", str(port), "-t", "4", "-m", "256"]
        with serving(trial, command, port) as server:
            answers = in_parallel(lambda *client: memcached_client(port, *client))
    trial.assert_served(100, pids=[server.pid])
    return answers


def test_nginx_serves_the_same_before_and_after_a_reload(policy):
    assert_same_as_on_glibc(policy, nginx_across_a_reload)


def test_lighttpd_serves_the_same(policy):
    assert_same_as_on_glibc(policy, lighttpd)


def test_redis_answers_the_same_before_and_after_a_snapshot(policy):
    assert_same_as_on_glibc(policy, redis_across_a_snapshot)


def test_memcached_returns_what_was_stored(policy):
    assert_same_as_on_glibc(policy, memcached)
