"""JSON that keeps every number's value. The standard library cannot write a Decimal, and rounds what it reads."""

import copy
import dataclasses
import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from .types import Json

_TEXTUAL = (PurePath, UUID, IPv4Address, IPv6Address, IPv4Network, IPv6Network, Fraction, ZoneInfo)


def _refuse(value: object) -> Json:
    raise ValueError(f"Only JSON values can be checked, and this {type(value).__name__} is not one.")


def members(value: Any) -> Mapping[str, object] | None:  # noqa: ANN401
    """The named parts of a mapping, a dataclass or a Pydantic model."""
    if isinstance(value, Mapping):
        return value if all(isinstance(key, str) for key in value) else None
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # Not model_dump(): it leaves out excluded fields and runs serializers, while the tool reads the fields.
    return dict(iter(value)) if hasattr(type(value), "__pydantic_fields__") else None


def _is_root_model(value: object) -> bool:
    return getattr(type(value), "__pydantic_root_model__", False)


def plain(value: object, otherwise: Callable[[object], Json] = _refuse) -> Json:
    """A JSON copy of a value. `otherwise` gets the parts that have no JSON form."""
    if isinstance(value, Enum):
        return plain(value.value, otherwise)
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        # A framework turns the model's 20 into 20.0 on its way to the tool, and both must be one operation.
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        return value if math.isfinite(value) else otherwise(value)
    if isinstance(value, Decimal):
        return value if value.is_finite() else otherwise(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return plain(value.total_seconds())
    # Pydantic's many kinds of URL have this method in common, and no public base class.
    if isinstance(value, _TEXTUAL) or hasattr(type(value), "unicode_string"):
        return str(value)
    if isinstance(value, re.Pattern):
        return plain(value.pattern, otherwise)
    if isinstance(value, list | tuple):
        return [plain(element, otherwise) for element in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(element, otherwise) for element in value), key=dumps)
    if (parts := members(value)) is None:
        return otherwise(value)
    copied = {key: plain(member, otherwise) for key, member in parts.items()}
    return copied["root"] if _is_root_model(value) else copied


def restored(new: Json, old: Json, like: Any) -> object:  # noqa: ANN401
    """The guard's `new` in the Python types of `like`, which was sent as `old`. What is unchanged is not copied."""
    if _is_root_model(like):
        return like.model_copy(update={"root": restored(new, old, like.root)})
    if isinstance(new, dict) and isinstance(old, dict) and (parts := members(like)) is not None:
        now = {key: restored(new[key], old[key], parts[key]) if key in old else new[key] for key in new}
        if now.keys() != parts.keys():
            return now
        return like if all(now[key] is parts[key] for key in now) else with_members(like, now)
    if isinstance(new, list) and isinstance(old, list) and isinstance(like, list | tuple) and len(new) == len(old):
        elements = list(map(restored, new, old, like))
        if all(after is before for after, before in zip(elements, like, strict=True)):
            return like
        return elements if isinstance(like, list) else getattr(like, "_make", tuple)(elements)
    return like if dumps(new) == dumps(old) else _scalar(new, like)


def with_members(like: Any, parts: dict[str, object]) -> object:  # noqa: ANN401
    if isinstance(like, Mapping):
        return parts
    if not dataclasses.is_dataclass(like):
        return like.model_copy(update=parts)
    changed = copy.copy(like)
    for name, value in parts.items():
        object.__setattr__(changed, name, value)
    return changed


def _scalar(new: Any, like: Any) -> object:  # noqa: ANN401
    """`new` as the type of `like`, if that type can hold it unchanged."""
    try:
        if isinstance(like, date | time):
            typed: object = like.fromisoformat(new)
        elif isinstance(like, re.Pattern):
            typed = re.compile(new, like.flags)
        elif isinstance(like, timedelta):
            typed = timedelta(seconds=new)
        else:
            typed = type(like)(str(new) if isinstance(like, Decimal) else new)
        return typed if dumps(plain(typed)) == dumps(new) else new
    except (TypeError, ValueError, ArithmeticError, AttributeError):
        return new


def dumps(value: Json, sort: bool = False) -> str:
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, list):
        return "[" + ",".join(dumps(element, sort) for element in value) + "]"
    if isinstance(value, dict):
        keys = sorted(value) if sort else value
        return "{" + ",".join(f"{json.dumps(key)}:{dumps(value[key], sort)}" for key in keys) + "}"
    return json.dumps(value)


def _number(text: str) -> float | Decimal:
    return float(text) if repr(float(text)) == text else Decimal(text)


def loads(text: str) -> Json:
    """A fraction is a float when that prints the same digits, and otherwise a Decimal."""
    value: Json = json.loads(text, parse_float=_number)
    return value
