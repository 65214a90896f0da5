"""A real sshd on loopback. Before authentication it runs under a filter that kills."""

import os
import pwd
import random
from pathlib import Path

import pytest
from harness import environment, need, run
from software.processes import Background
from software.servers import LOOPBACK, is_listening, reserved_port
from support.cases import SITE

# Enough for the heap to grow, and for a new exchange of keys several times.
PAYLOAD = random.Random(0).randbytes(3_000_000)


@pytest.fixture
def keys(tmp_path):
    for name in ("host", "user"):
        made = run([need("ssh-keygen"), "-ted25519", "-N", "", "-f", tmp_path / name], preload=None)
        assert made.returncode == 0, made.stderr
    return tmp_path


def options_of(**settings):
    return [f"-o{name}={value}" for name, value in settings.items()]


def server_command(keys, port):
    settings = options_of(
        ListenAddress=f"{LOOPBACK}:{port}",
        HostKey=keys / "host",
        AuthorizedKeysFile=keys / "user.pub",
        AuthenticationMethods="publickey",
        StrictModes="no",
        PermitUserRC="no",
        PidFile="none",
    )
    command = [need("sshd"), "-D", "-e", "-f", os.devnull, *settings]
    # As root it needs an empty folder, which its service makes. This one is gone with the server.
    if os.geteuid() != 0 or Path("/run/sshd").is_dir():
        return command
    if run([need("unshare"), "--mount", "true"], preload=None).returncode != 0:
        pytest.skip("sshd needs /run/sshd, and there are no mount namespaces in which to make it")
    script = 'mount -t tmpfs -o mode=755 run /run && mkdir -m 755 /run/sshd && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "-", *command]


def client_command(keys, port):
    (keys / "known").write_text(f"[{LOOPBACK}]:{port} {(keys / 'host.pub').read_text()}")
    settings = options_of(
        Port=port,
        User=pwd.getpwuid(os.geteuid()).pw_name,
        IdentityFile=keys / "user",
        IdentityAgent="none",
        UserKnownHostsFile=keys / "known",
        BatchMode="yes",
        RekeyLimit="1M",
    )
    return [need("ssh"), "-F", os.devnull, *settings, LOOPBACK]


def log_in(heap, keys, options=""):
    env = environment(heap.options(options), heap.preload)
    with (
        reserved_port() as port,
        Background(server_command(keys, port), env, keys / "log") as server,
    ):
        server.wait_until(lambda: is_listening(port), f"it listened on port {port}")
        # The shell's parent is the process of sshd that serves the session.
        maps = run([*client_command(keys, port), "cat /proc/$PPID/maps"], preload=None)
        echo = heap.run(*client_command(keys, port), "cat", input=PAYLOAD, text=False)
        assert (echo.returncode, echo.stdout == PAYLOAD) == (0, True), server.output()
        if os.geteuid() != 0:  # sshd hides its memory from its own user
            maps.stdout = Path(f"/proc/{server.pid}/maps").read_text()
        assert ("libcling" in maps.stdout) == bool(heap.preload), server.output()
        assert "cling:" not in server.output()


def test_logging_in(heap, keys):
    log_in(heap, keys)


@pytest.mark.parametrize("options", ["sample=1", "sample=5000"])
def test_logging_in_with_samples(keys, options):
    log_in(SITE, keys, options)
