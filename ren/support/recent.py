"""A table that forgets what was used longest ago."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Unlike `lru_cache`, it holds only the key, and not all that the value is made from.

    It takes no lock: threads that miss together each make a value, and one of these is kept.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[K, V] = OrderedDict()

    def find(self, key: K) -> V | None:
        try:
            self._values.move_to_end(key)
            return self._values[key]
        except KeyError:
            return None

    def put(self, key: K, value: V) -> V:
        self._values[key] = value
        if len(self._values) > self._capacity:
            with suppress(KeyError):
                self._values.popitem(last=False)
        return value

    def get(self, key: K, make: Callable[[], V]) -> V:
        found = self.find(key)
        return self.put(key, make()) if found is None else found
