"""The rule that gives a site one-time memory, as arguments for `clingctl run` and `audit`."""

from pathlib import PurePath

from .model import Audit, Frame, Site
from .names import without_clone_suffix


def _target(frame: Frame) -> str:
    """By a name if there is one, since that outlasts a rebuild."""
    outer = frame.locations[-1] if frame.locations else None
    if outer and outer.file:
        return f"{PurePath(outer.file).name}:{outer.line}"
    if outer and outer.function:
        return without_clone_suffix(outer.function)
    return frame.address


def rule_arguments(audit: Audit, site: Site) -> list[str]:
    """Empty if no frame of the site lies in a module."""
    frame = site.own_frame
    if not frame.module:
        return []
    # Of a plugin or a child program, clingctl has to be told.
    is_command = any(process.program == frame.module for process in audit.processes[:1])
    return ["--rule", f"once:{_target(frame)}", *([] if is_command else ["--module", frame.module])]
