"""Finding the leaves of nested tuples, lists, dicts and dataclasses, and putting others back."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Hashable, Iterator, ValuesView
from functools import lru_cache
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
        keys = names = _attributes(value)
        children = [getattr(value, name) for name in names]
    else:
        leaves.append(value)
        return None
    return kind, keys, tuple([flatten(child, leaves) for child in children])


@lru_cache(maxsize=256)
def _fields(kind: Any) -> tuple[str, ...]:
    return tuple([field.name for field in dataclasses.fields(kind)])


def _attributes(instance: Any) -> tuple[str, ...]:
    """A dataclass's fields, then whatever else has been set on it, as by `__post_init__`."""
    fields, own = _fields(instance.__class__), tuple(getattr(instance, "__dict__", ()))
    return fields if own == fields else tuple(dict.fromkeys(fields + own))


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


def leaves_in(value: object) -> list[object]:
    """In order, and with repeats. This also looks into sets and other containers, even cyclic."""
    found: list[object] = []
    pending: list[Any] = [value]
    entered = {}
    while pending:
        item = pending.pop()
        if not _is_container(item.__class__):
            found.append(item)
        elif id(item) not in entered:
            entered[id(item)] = item
            pending += reversed(_children(item))
    return found


def instances_in(value: object, kind: type[T] | tuple[type[T], ...]) -> list[T]:
    return [leaf for leaf in leaves_in(value) if isinstance(leaf, kind)]


@lru_cache(maxsize=256)
def _is_container(kind: Any) -> bool:
    return issubclass(kind, (*_COLLECTIONS, dict)) or dataclasses.is_dataclass(kind)


def _children(container: Any) -> list[Any]:
    if isinstance(container, _COLLECTIONS):
        return list(container)
    if isinstance(container, dict):
        return list(container.values())
    return [getattr(container, name, None) for name in _attributes(container)]
