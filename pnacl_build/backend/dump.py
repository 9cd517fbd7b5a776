"""What `load` gives, as JSON."""

import dataclasses
import json
from collections.abc import Mapping

from pnacl_build.link import model

_TREE = (model.Scope, model.Loop, model.If, model.Switch, model.Break, model.Continue)
_LEFT_OUT_IF_EMPTY = {
    "flat", "structured", "image", "position", "without", "minus", "key", "comdats", "sections",
}  # fmt: skip


def to_json(module: model.Module) -> str:
    """The same objects and field names, for back ends in other languages."""
    return json.dumps(module, default=_jsonable, separators=(",", ":")) + "\n"


def _jsonable(item: object) -> object:
    match item:
        case model.Constant(type_, bits):  # a string, since many readers round above 2**53
            return {"kind": "constant", "type": type_, "bits": hex(bits)}
        case model.Local(type_, name) | model.Global(type_, name):
            return {"kind": type(item).__name__.lower(), "type": type_, "name": name}
        case bytes():
            return item.rstrip(b"\0").hex()
        case Mapping():
            return dict(item)
    assert dataclasses.is_dataclass(item)
    fields = {"kind": type(item).__name__.lower()} if isinstance(item, _TREE) else {}
    for field in dataclasses.fields(item):
        if (value := getattr(item, field.name)) or field.name not in _LEFT_OUT_IF_EMPTY:
            fields[field.name] = value
    return fields
