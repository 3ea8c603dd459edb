"""The keys that computing on ciphertexts needs, and which of them are in use."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from ren.rlwe import KeySwitchKey
from ren.scheme.params import Params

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

    def __enter__(self) -> Self:
        _in_use.set((*_in_use.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _in_use.set(_in_use.get()[:-1])


def current_keys() -> EvaluationKeys | None:
    """Those of this thread's innermost `with keys:`."""
    return entered[-1] if (entered := _in_use.get()) else None
