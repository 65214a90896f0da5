"""Starts servers on loopback, and talks to them with clients that check every answer."""

import concurrent.futures
import contextlib
import hashlib
import http.client
import random
import socket

from harness import need

LOOPBACK = "127.0.0.1"
CLIENTS = 4
TIMEOUT_SECONDS = 120


@contextlib.contextmanager
def reserved_port():
    """A port that the kernel gives to nobody else, but on which a server can still listen."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextlib.contextmanager
def serving(trial, command, port, env=None):
    """Runs a server without privileges. Afterwards it must shut down cleanly on SIGTERM."""
    trial.drop_root()
    with trial.start(command, env) as server:
        server.wait_until(lambda: is_listening(port), f"it listened on port {port}")
        try:
            yield server
            assert server.stop() == 0
        except Exception:
            output = server.output()  # a crash report can be long, and starts with the cause
            print(output[:4000], output[4000:][-4000:], sep="\n...\n")
            raise


def redis_command(port):
    """Redis, set to free on a background thread what its main thread allocated."""
    settings = {
        "bind": LOOPBACK,
        "port": port,
        "save": "",
        "lazyfree-lazy-user-del": "yes",
        "lazyfree-lazy-server-del": "yes",
    }
    words = (word for name, value in settings.items() for word in (f"--{name}", str(value)))
    return [need("redis-server"), *words]


def in_parallel(client):
    """Runs `client(number, generator)` on several threads, and returns a digest of each result."""

    def digest(number):
        return hashlib.sha256(repr(client(number, random.Random(number))).encode()).hexdigest()

    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as threads:
        return list(threads.map(digest, range(CLIENTS)))


def payload(generator):
    """Printable bytes, from two to about 128K of them, mostly few."""
    return generator.randbytes(int(2 ** (16 * generator.random() ** 2))).hex().encode()


def http_connection(port):
    return contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, TIMEOUT_SECONDS))


def fetch(connection, path, headers=None):
    connection.request("GET", path, headers=headers or {})
    response = connection.getresponse()
    return response.status, response.read()


@contextlib.contextmanager
def stream(port):
    address = (LOOPBACK, port)
    with socket.create_connection(address, TIMEOUT_SECONDS) as link, link.makefile("rwb") as file:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield file


def redis(file, *words):
    """Sends one command to Redis and returns its reply."""
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    file.write(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words))
    file.flush()
    return _redis_reply(file)


def _redis_reply(file):
    line = file.readline()
    kind, rest = line[:1], line[1:-2]
    if kind == b"*":
        return [_redis_reply(file) for _ in range(int(rest))]
    if kind == b"$":
        return None if rest == b"-1" else file.read(int(rest) + 2)[:-2]
    assert kind in (b"+", b":"), f"Redis answered {line!r}"
    return rest
