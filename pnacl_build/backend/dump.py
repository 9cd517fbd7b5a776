"""What `load` gives, as JSON."""

import dataclasses
import json
from collections.abc import Mapping

from pnacl_build.link import model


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
    return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
