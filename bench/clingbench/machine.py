"""Describes the machine and the source that were measured, and installs what the suites need."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from .errors import BenchError
from .workspace import ROOT

PACKAGE_LISTS = ("build", "bench", "bench-full", "bench-servers", "compiler", "compiler-full")


def huge_page_mode() -> str:
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    chosen = re.search(r"\[(\w+)\]", setting.read_text()) if setting.exists() else None
    return chosen[1] if chosen else "unknown"


def description() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    system = platform.freedesktop_os_release().get("PRETTY_NAME", "Linux")
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, {system}, Linux {platform.release().split('-')[0]}, "
        f"{' '.join(platform.libc_ver())}, transparent huge pages `{huge_page_mode()}`"
    )


def commit() -> str:
    if not shutil.which("git"):
        return "unknown"
    command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"


def install_packages() -> None:
    if subprocess.run([ROOT / "scripts" / "setup", *PACKAGE_LISTS]).returncode != 0:
        raise BenchError("scripts/setup could not install everything")
