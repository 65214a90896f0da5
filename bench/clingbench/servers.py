"""Servers on loopback: how each is started, put under load and checked."""

import csv
import hashlib
import http.client
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import inputs
from .command import Command
from .contenders import Contender
from .meter import Metered, Outcome, Sample
from .workspace import BENCH, ENVIRONMENT, Workspace, find_program

HOST = "127.0.0.1"
PATIENCE = 60
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}


class ServerFailure(Exception):
    """The server did not answer as it should."""


@dataclass(frozen=True)
class Client:
    port: int
    core: int
    scale: float

    def run(self, program: str, *arguments: str) -> str:
        argv = [find_program("taskset"), "-c", str(self.core), find_program(program), *arguments]
        timeout = PATIENCE * max(1, self.scale)
        result = subprocess.run(
            argv, capture_output=True, text=True, env=ENVIRONMENT, timeout=timeout
        )
        if result.returncode != 0:
            raise ServerFailure(f"{program}: {result.stderr.strip()}")
        return result.stdout


@dataclass(frozen=True)
class Server:
    needs: Sequence[str]
    # From a scratch folder and a port.
    command: Callable[[Workspace, Path, int], Command]
    # Returns requests, throughput and p99, and an answer that must be the same on every allocator.
    load: Callable[[Client], tuple[Sample, str]]
    stop: signal.Signals = signal.SIGTERM


def redis_command(_: Workspace, folder: Path, port: int) -> Command:
    settings = ["--bind", HOST, "--port", str(port), "--save", "", "--dir", str(folder)]
    # Debian links redis with jemalloc. A contender's preload replaces this one.
    return Command([find_program("redis-server"), *settings], {"LD_PRELOAD": "libc.so.6"})


def redis_load(client: Client) -> tuple[Sample, str]:
    address = ["-h", HOST, "-p", str(client.port)]
    script = ["--eval", str(BENCH / "workloads" / "redis_records.lua")]
    before = client.run("redis-cli", *address, *script)
    each = max(1000, round(100_000 * client.scale))
    mix = ["-t", "set,lpush,lpop,hset,zadd", "-r", "50000", "-d", "200", "-P", "16", "-c", "16"]
    report = client.run("redis-benchmark", *address, *mix, "-n", str(each), "--csv")
    tests = list(csv.DictReader(report.splitlines()))
    sample = {
        "requests": each * len(tests),
        "throughput": len(tests) / sum(1 / float(test["rps"]) for test in tests),
        "p99": max(float(test["p99_latency_ms"]) for test in tests),
    }
    return sample, before + client.run("redis-cli", *address, *script)


def configure(space: Workspace, folder: Path, port: int, name: str) -> str:
    (folder / "page.txt").write_text(Path(space.input(inputs.prose, 20, ".txt")).read_text())
    template = (BENCH / "workloads" / name).read_text()
    (folder / name).write_text(
        template.replace("@FOLDER@", str(folder))
        .replace("@HOST@", HOST)
        .replace("@PORT@", str(port))
    )
    return str(folder / name)


def nginx_command(space: Workspace, folder: Path, port: int) -> Command:
    config = configure(space, folder, port, "nginx.conf")
    return Command([find_program("nginx"), "-p", str(folder), "-e", "stderr", "-c", config])


def lighttpd_command(space: Workspace, folder: Path, port: int) -> Command:
    config = configure(space, folder, port, "lighttpd.conf")
    return Command([find_program("lighttpd"), "-D", "-f", config])


def parse_wrk(report: str) -> Sample:
    if trouble := re.search(r"(Non-2xx|Socket errors).*", report):
        raise ServerFailure(f"wrk: {trouble[0]}")
    figures = re.search(
        r"99%\s+([\d.]+)(\w+)\s+(\d+) requests.*/sec:\s+([\d.]+)\s+Tr", report, re.S
    )
    if not figures:
        raise ServerFailure("wrk reported no figures")
    p99 = float(figures[1]) * MILLISECONDS[figures[2]]
    return {"requests": int(figures[3]), "throughput": float(figures[4]), "p99": p99}


def http_load(client: Client) -> tuple[Sample, str]:
    duration = f"-d{max(1, round(client.scale))}s"
    url = f"http://{HOST}:{client.port}/page.txt"
    sample = parse_wrk(client.run("wrk", "-t1", "-c32", duration, "--latency", url))
    connection = http.client.HTTPConnection(HOST, client.port, timeout=PATIENCE)
    try:
        connection.request("GET", "/page.txt")
        return sample, connection.getresponse().read().decode()
    finally:
        connection.close()


SERVERS = {
    "redis": Server(["redis-server", "redis-cli", "redis-benchmark"], redis_command, redis_load),
    "nginx": Server(["nginx", "wrk"], nginx_command, http_load),
    # It would exit with status 1 if SIGTERM found a connection open.
    "lighttpd": Server(["lighttpd", "wrk"], lighttpd_command, http_load, signal.SIGINT),
}


def unused_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def wait_until_listening(server: Metered, port: int) -> None:
    while server.process.poll() is None and time.monotonic() < server.started + PATIENCE:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.01)
    raise ServerFailure("it did not start listening")


def serve(
    space: Workspace,
    server: Server,
    contender: Contender,
    cores: Sequence[int],
    scale: float,
    pss: bool,
) -> Outcome:
    """One server's life under load, with the server on one core and the client on another."""
    port = unused_port()
    with tempfile.TemporaryDirectory(prefix="cling-bench-") as folder:
        command = contender.apply(server.command(space, Path(folder), port))
        with Metered(space, command, cores[-1], pss) as running:
            try:
                wait_until_listening(running, port)
                figures, answer = server.load(Client(port, cores[0], scale))
            except (
                ServerFailure,
                OSError,
                http.client.HTTPException,
                subprocess.TimeoutExpired,
            ) as e:
                died = running.process.poll() is not None
                return Outcome({}, failure=(died and running.finish(0).failure) or str(e))
            running.process.send_signal(server.stop)
            outcome = running.finish(time.monotonic() - running.started + PATIENCE)
    if outcome.failure:
        return outcome
    figures["cpu_per_request"] = outcome.sample["cpu"] / figures["requests"]
    digest = hashlib.sha256(answer.encode()).hexdigest()
    return replace(outcome, sample=outcome.sample | figures, output=digest)
