"""Confines a command to a network of its own, in which there is only loopback."""

import functools

import pytest
from harness import need, run


@functools.cache
def _prefix():
    # The capabilities hold only inside the new namespaces, and only until loopback is up.
    script = f'{need("ip")} link set lo up && exec {need("setpriv")} --inh-caps=-all "$@"'
    return [need("unshare"), "--map-current-user", "--net", "--keep-caps", "sh", "-c", script, "sh"]


def offline(trial, command):
    """The command line that runs `command` so, or a skip where the system forbids namespaces."""
    attempt = run([*_prefix(), "true"], preload=None, cwd="/", **trial.account)
    if attempt.returncode != 0:
        pytest.skip(f"cannot make a network namespace: {attempt.stderr.strip()}")
    return [*_prefix(), *command]
