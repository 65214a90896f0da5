"""An audit as JSON. The verdict is written for other readers; we work it out again on loading."""

import dataclasses
import json
import types
import typing
from pathlib import Path
from typing import Any, Literal

from ..errors import Error
from . import verdict
from .baseline import Change
from .model import Audit

FORMAT = "clingctl-audit"
VERSION = 1
TYPE_NAMES = {int: "a whole number from 0 up", str: "a string", bool: "true or false"}


def encode(audit: Audit, change: Change | None = None) -> str:
    judged = verdict.judge(audit)
    shares = {"percent": judged.percent, "percent_by_bytes": judged.percent_by_bytes}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "verdict": shares | dataclasses.asdict(judged),
        **({"baseline": dataclasses.asdict(change)} if change else {}),
        **dataclasses.asdict(audit),
    }
    return json.dumps(document, indent=1) + "\n"


def _decode_record(kind: Any, value: object, where: str) -> object:
    if not isinstance(value, dict):
        raise Error(f"{where} is not an object")
    fields = {}
    for field in dataclasses.fields(kind):
        if field.name in value:
            fields[field.name] = _decode(field.type, value[field.name], f"{where}.{field.name}")
        elif field.default is field.default_factory is dataclasses.MISSING:
            raise Error(f"{where} has no '{field.name}'")
    return kind(**fields)


def _decode(kind: Any, value: object, where: str) -> object:
    """Checks a JSON value against a type of the model, and builds it."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        return _decode_record(kind, value, where)
    if origin is types.UnionType:
        return None if value is None else _decode(arguments[0], value, where)
    if origin is list:
        if not isinstance(value, list):
            raise Error(f"{where} is not a list")
        return [_decode(arguments[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    if origin is Literal:
        if value not in arguments:
            raise Error(f"{where} is not one of: {', '.join(arguments)}")
        return value
    if kind is int and isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not kind or isinstance(value, int) and not 0 <= value < 2**80:
        raise Error(f"{where} is not {TYPE_NAMES[kind]}")
    return value


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result = dict(pairs)
    if len(result) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key '{max(names, key=names.count)}' is given twice")
    return result


def decode(path: Path, contents: bytes) -> Audit:
    try:
        document = json.loads(contents, object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError) as cause:
        if contents.lstrip().startswith(b"{"):
            raise Error(f"{path}: truncated or damaged JSON: {cause}") from None
        raise Error(f"{path}: not an audit: it is not JSON ({cause})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise Error(f"{path}: not an audit from --save, --json or the option audit_path")
    if document.get("version") != VERSION:
        found = json.dumps(document.get("version"))
        raise Error(f"{path}: an audit of version {found}; this clingctl reads version {VERSION}")
    try:
        audit = typing.cast(Audit, _decode(Audit, document, "audit"))
        audit.require_consistent()
    except Error as cause:
        raise Error(f"{path}: {cause}") from None
    return audit
