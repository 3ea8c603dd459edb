"""The keys that computing on ciphertexts needs, and which of them are in use."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self

from ren.circuits.keys import Key
from ren.rlwe import KeySwitchKey
from ren.scheme.params import Params
from ren.support.recent import Recent

_PROGRAMS_KEPT = 8
_in_use: ContextVar[tuple[EvaluationKeys, ...]] = ContextVar("keys", default=())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EvaluationKeys:
    params: Params
    fingerprint: str
    """Of the secret key and its parameters."""
    relinearization: KeySwitchKey | None
    conjugation: KeySwitchKey | None
    rotations: Mapping[int, KeySwitchKey]
    """By their step to the left, from 1 up."""
    bootstrapping: Mapping[Key, KeySwitchKey]
    programs: Recent[object, Any] = field(default_factory=lambda: Recent(_PROGRAMS_KEPT))
    """The bootstraps that were done directly under these keys. Their plaintexts are large, so they
    go when the keys do."""

    def __enter__(self) -> Self:
        _in_use.set((*_in_use.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _in_use.set(_in_use.get()[:-1])


def current_keys() -> EvaluationKeys | None:
    """Those of this thread's innermost `with keys:`."""
    return entered[-1] if (entered := _in_use.get()) else None
