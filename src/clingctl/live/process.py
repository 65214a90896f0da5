"""A running process, read through /proc. It is not stopped, and nothing runs in it."""

import contextlib
import os
import re
import time
from pathlib import Path

from ..errors import Error
from .target import DELETED, Mapping, Target, Unmapped

FILE_MAPPING = re.compile(r"^(\w+)-(\w+) ..(.). (\w+) \S+ \d+ +(/.*)$", re.M)
START_TIME_FIELD = 19  # counted from the one after the name


def _folder_with_memory(pid: int) -> Path:
    """A process whose first thread has ended shows its memory only through another thread."""
    folder = Path("/proc", str(pid))
    for thread in [str(pid), *os.listdir(folder / "task")]:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if not Path("/proc", thread, "statm").read_text().startswith("0 "):
                return Path("/proc", thread)
    raise Error(f"process {pid} has ended or is a kernel thread")


class Process(Target):
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.title = f"process {pid}"
        # The descriptor stays with this program, whatever later gets its process id.
        self._memory: int | None = None
        try:
            self.folder = _folder_with_memory(pid)
            with contextlib.suppress(PermissionError):
                self._memory = os.open(self.folder / "mem", os.O_RDONLY)
        except PermissionError:
            raise self.forbidden() from None
        except OSError:
            raise Error(f"there is no process {pid}") from None
        self.program = os.fsdecode(self.contents(f"../{pid}/comm")).removesuffix("\n")
        self.title += f" ({self.program})"
        fields = self.contents(f"../{pid}/stat").rpartition(b") ")[2].split()
        self._started = int(fields[START_TIME_FIELD]) / os.sysconf("SC_CLK_TCK")

    @property
    def is_readable(self) -> bool:
        return self._memory is not None

    def forbidden(self) -> Error:
        return Error(
            f"{self.title} cannot be examined by this user; try as root, "
            "which in a container also needs CAP_SYS_PTRACE"
        )

    def ended(self) -> Error:
        return Error(f"{self.title} has ended or has started another program")

    def contents(self, name: str) -> bytes:
        """Those of one of its files in /proc."""
        try:
            return (self.folder / name).read_bytes()
        except PermissionError:
            raise self.forbidden() from None
        except OSError:
            raise self.ended() from None

    def read(self, address: int, size: int) -> bytes:
        if self._memory is None:
            raise self.forbidden()
        data = b""
        while len(data) < size:
            try:
                part = os.pread(self._memory, size - len(data), address + len(data))
            except (OSError, OverflowError):
                raise Unmapped(f"{self.title} changed while it was read; try again") from None
            if not part:
                raise self.ended()
            data += part
        return data

    def mappings(self) -> list[Mapping]:
        rows = FILE_MAPPING.findall(os.fsdecode(self.contents("maps")))
        if self.is_readable:
            with contextlib.suppress(Unmapped):
                self.read(0, 1)  # Fails in another way if these are not this program's any more.
        return [
            Mapping(
                int(start, 16), int(end, 16), int(at, 16), path.replace("\\012", "\n"), x == "x"
            )
            for start, end, x, at, path in rows
        ]

    def files_of(self, mapping: Mapping) -> list[Path]:
        # Only root may follow map_files; the root link also works for a process in a container.
        paths = [self.folder / "map_files" / f"{mapping.start:x}-{mapping.end:x}"]
        with contextlib.suppress(OSError):
            if os.readlink(self.folder / "exe") == mapping.path:
                paths.append(self.folder / "exe")
        return [*paths, self.folder / "root" / mapping.path.removesuffix(DELETED).lstrip("/")]

    def debug_folders(self) -> list[Path]:
        folder = self.folder / "root/usr/lib/debug"
        return [folder] if os.path.isdir(folder) else []

    def age(self) -> float:
        return time.clock_gettime(time.CLOCK_BOOTTIME) - self._started
