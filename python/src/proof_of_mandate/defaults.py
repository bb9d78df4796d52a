"""A tool that has only a JSON Schema applies its defaults out of the guard's sight, so they are written in first."""

import functools
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote


def with_defaults(args: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    filled: dict[str, Any] = _filled(args, schema, schema)
    return filled


def _filled(value: Any, schema: object, root: dict[str, Any]) -> Any:  # noqa: ANN401
    for part in _applying(value, schema, root):
        if isinstance(value, list):
            value = [_filled(element, part.get("items"), root) for element in value]
        elif isinstance(value, dict):
            fields = {name: field for name, field in part.get("properties", {}).items() if isinstance(field, dict)}
            given = {name: field["default"] for name, field in fields.items() if field.get("default") is not None}
            others = part.get("additionalProperties")
            value = {name: _filled(each, fields.get(name, others), root) for name, each in (given | value).items()}
    return value


def _applying(value: object, schema: object, root: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The schema, what it refers to, and the first of its alternatives that the value could be."""
    if not isinstance(schema, dict) or not isinstance(value, dict | list):
        return
    yield schema
    if (target := schema.get("$ref", "")).startswith("#"):
        yield from _applying(value, functools.reduce(_step, target.split("/")[1:], root), root)
    for part in schema.get("allOf", []):
        yield from _applying(value, part, root)
    choices = (list(_applying(value, choice, root)) for choice in schema.get("anyOf") or schema.get("oneOf", []))
    yield from next((parts for parts in choices if all(_could_be(value, part) for part in parts)), [])


def _step(at: Any, key: str) -> Any:  # noqa: ANN401
    return at[int(key) if isinstance(at, list) else unquote(key).replace("~1", "/").replace("~0", "~")]


def _could_be(value: dict[str, Any] | list[Any], schema: dict[str, Any]) -> bool:
    kind = "object" if isinstance(value, dict) else "array"
    if kind not in schema.get("type", kind):
        return False
    if isinstance(value, list):
        return True
    tags = {name: field for name, field in schema.get("properties", {}).items() if isinstance(field, dict)}
    tagged = all(field.get("const", value[name]) == value[name] for name, field in tags.items() if name in value)
    return tagged and value.keys() >= set(schema.get("required", []))
