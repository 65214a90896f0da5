"""The one exception that ends a command with a line of explanation."""

from pathlib import Path

USAGE_OR_INPUT = 2
CANNOT_EXECUTE = 126
NOT_FOUND = 127


class Error(Exception):
    def __init__(self, message: str, status: int = USAGE_OR_INPUT) -> None:
        super().__init__(message)
        self.status = status


def file_error(path: Path | str, cause: OSError, status: int = USAGE_OR_INPUT) -> Error:
    return Error(f"{path}: {cause.strerror}", status)
