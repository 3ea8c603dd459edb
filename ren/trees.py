"""Finding the leaves of nested tuples, lists, dicts and dataclasses, and putting others back."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterator
from typing import Any

Structure = tuple[Any, ...] | None
"""A container's type, its keys and its children's structures; `None` for a leaf."""


def flatten(value: Any, leaves: list[Any]) -> Structure:
    """Appends to `leaves` whatever is not a container."""
    kind = type(value)
    keys: tuple[Hashable, ...] | None = None
    if isinstance(value, tuple | list):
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


def leaves_of(value: Any) -> list[Any]:
    leaves: list[Any] = []
    flatten(value, leaves)
    return leaves
