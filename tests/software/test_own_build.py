"""meson, ninja, the compiler and the linker build the same library on top of the library."""

import hashlib

import pytest
from harness import ROOT, need
from software.trial import PYTHON_ON_MALLOC, assert_same_as_on_glibc


def build_library(trial):
    meson = need("meson")
    flags = f"-ffile-prefix-map={trial.directory}=. -frandom-seed=cling"
    env = PYTHON_ON_MALLOC | {"CFLAGS": flags, "LDFLAGS": flags, "CCACHE_DISABLE": 1}
    trial.run([meson, "setup", "build", ROOT], env=env)
    trial.run([meson, "compile", "-C", "build", "-j2", "cling:shared_library"], env=env)
    trial.assert_served(100_000)
    return hashlib.sha256((trial.directory / "build" / "libcling.so").read_bytes()).hexdigest()


@pytest.mark.full
def test_own_build_gives_the_same_library(policy):
    assert_same_as_on_glibc(policy, build_library)
