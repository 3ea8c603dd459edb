"""Finding the leaves of nested tuples, lists, dicts and dataclasses, and putting others back."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Hashable, Iterator, ValuesView
from typing import Any, TypeVar

T = TypeVar("T")
_SEQUENCES = (tuple, list)
_COLLECTIONS = (*_SEQUENCES, set, frozenset, deque, ValuesView)
Structure = tuple[Any, ...] | None
"""A container's type, its keys and its children's structures; `None` for a leaf."""


def flatten(value: Any, leaves: list[Any]) -> Structure:
    """Appends to `leaves` whatever is not a container."""
    kind = type(value)
    keys: tuple[Hashable, ...] | None = None
    if isinstance(value, _SEQUENCES):
        children = value
    elif isinstance(value, dict):
        keys, children = tuple(value), list(value.values())
    elif hasattr(kind, "__dataclass_fields__"):
        keys = names = tuple([field.name for field in dataclasses.fields(value)])
        children = [getattr(value, name) for name in names]
    else:
        leaves.append(value)
        return None
    return kind, keys, tuple([flatten(child, leaves) for child in children])


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, parts = structure
    children = [unflatten(part, leaves) for part in parts]
    if keys is None:
        return kind(*children) if hasattr(kind, "_fields") else kind(children)
    if issubclass(kind, dict):
        mapping = kind()
        mapping.update(dict(zip(keys, children, strict=True)))
        return mapping
    # Its fields have been through __init__ once already.
    instance = object.__new__(kind)
    for name, child in zip(keys, children, strict=True):
        object.__setattr__(instance, name, child)
    return instance


def instances_in(value: object, kind: type[T]) -> list[T]:
    """In order, and with repeats. This also looks into sets and other containers, even cyclic."""
    found: list[T] = []
    pending, entered = [value], {}
    while pending:
        item = pending.pop()
        if isinstance(item, kind):
            found.append(item)
        elif id(item) not in entered and (children := _children(item)):
            entered[id(item)] = item
            pending += reversed(children)
    return found


def _children(value: Any) -> list[Any]:
    if isinstance(value, _COLLECTIONS):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    if hasattr(type(value), "__dataclass_fields__"):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return []
