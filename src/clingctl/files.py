"""Reads files that the user names, which may turn out to be anything."""

import mmap
import os
import stat
from pathlib import Path

from .errors import Error, file_error

Contents = bytes | mmap.mmap


def map_file(path: Path) -> Contents:
    """The contents of a regular file. A FIFO or a device is refused without being opened."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "is a directory" if stat.S_ISDIR(status.st_mode) else "not a regular file"
            raise Error(f"{path}: {kind}")
        with open(path, "rb") as file:
            if status.st_size == 0:
                return b""
            try:
                return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
            except OSError:
                return file.read()
    except OSError as cause:
        raise file_error(path, cause) from None
    except ValueError as cause:
        raise Error(f"{path}: {cause}") from None


def parse_environment(block: bytes) -> dict[str, str]:
    """Decodes NUL-separated NAME=VALUE entries. As for getenv, the first of a name counts."""
    environment: dict[str, str] = {}
    for entry in block.split(b"\0"):
        name, equals, value = os.fsdecode(entry).partition("=")
        if name and equals:
            environment.setdefault(name, value)
    return environment
