"""MLIR's standard dialects as MLIR writes them: xdsl's, with the ops and forms that those lack."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Dialect


def _affine() -> Dialect:
    from ren.dialects.standard.affine import Affine

    return Affine


def _arith() -> Dialect:
    from ren.dialects.standard.arith import Arith

    return Arith


def _memref() -> Dialect:
    from ren.dialects.standard.memref import MemRef

    return MemRef


def _vector() -> Dialect:
    from ren.dialects.standard.vector import Vector

    return Vector


LOADERS: dict[str, Callable[[], Dialect]] = {
    "affine": _affine,
    "arith": _arith,
    "memref": _memref,
    "vector": _vector,
}
