"""Runs HEIR's functions during the import, so that calls, loops and tensors leave no trace.

A clear value is a NumPy array or number. A ciphertext or a plaintext is its `Slots`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    IntegerType,
    TensorType,
    UnregisteredOp,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from ren.dialects.locations import error_at
from ren.errors import RenError
from ren.translate.heir_ckks.sources import Sources
from ren.translate.heir_ckks.syntax import HeirType
from ren.translate.unrolling import Budget, OpHandlers

MAX_STEPS = 2_000_000
MAX_ELEMENTS = 1 << 26
ELEMENTS_TO_A_STEP = 1024

Handler = Callable[..., Any]
"""It takes the interpreter, the op and its operands' values. Several results are a list."""
Handlers = OpHandlers[Handler]


def refusal(op: Operation, reason: object) -> RenError:
    name = op.op_name.data if isinstance(op, UnregisteredOp) else op.name
    subject = f"@{op.sym_name.data}" if isinstance(op, FuncOp) else f"'{name}'"
    return error_at(op, f"cannot import {subject}: {reason}")


def shape_of(type_: Attribute) -> tuple[int, ...]:
    shape = type_.get_shape() if isinstance(type_, TensorType) else ()
    if min(shape, default=0) < 0:
        raise ValueError(f"{type_} has no fixed shape")
    if np.prod(shape, dtype=float) > MAX_ELEMENTS:
        raise ValueError(f"{type_} has more than {MAX_ELEMENTS} elements")
    return shape


def element_of(type_: Attribute) -> Attribute:
    return type_.element_type if isinstance(type_, TensorType) else type_


def dtype_of(type_: Attribute) -> np.dtype[Any]:
    element = element_of(type_)
    if isinstance(element, HeirType):
        return np.dtype(object)
    if isinstance(element, IndexType):
        return np.dtype(np.int64)
    if isinstance(element, IntegerType) and element.bitwidth in (1, 8, 16, 32, 64):
        return np.dtype(f"i{element.bitwidth // 8}" if element.bitwidth > 1 else bool)
    if isinstance(element, AnyFloat) and element.name in ("f16", "f32", "f64"):
        return np.dtype(f"f{element.bitwidth // 8}")
    raise ValueError(f"the type {element} is not supported")


def numbers_of(attribute: Any) -> Any:
    """Of a number's attribute, or of a list of them."""
    try:
        if isinstance(attribute, DenseArrayBase):
            return list(attribute.get_values())
        if isinstance(attribute, ArrayAttr):
            return [each.value.data for each in attribute.data]
        return attribute.value.data
    except AttributeError:
        raise ValueError(f"it needs numbers, not {attribute}") from None


def known(value: Any) -> Any:
    """A clear value that is computed with, and not only moved."""
    if not isinstance(value, np.ndarray | np.generic) or value.dtype == object:
        raise ValueError(
            "it computes in the clear with an argument, whose value is not known yet; "
            "give a clear argument's with --bind POSITION=VALUE"
        )
    return value


class Interpreter:
    def __init__(self, handlers: Mapping[str, Handler], functions: Mapping[str, FuncOp]) -> None:
        self.functions, self.sources = functions, Sources()
        self.values: dict[SSAValue, Any] = {}
        self._handlers = handlers
        self._running: set[Region] = set()
        self.budget = Budget(MAX_STEPS, ValueError)

    def run(self, region: Region, arguments: Sequence[Any]) -> list[Any]:
        """What the region's terminator is given."""
        if len(region.blocks) != 1:
            raise ValueError("only a body of one block is supported")
        if region in self._running:
            raise ValueError("it is recursive")
        if len(arguments) != len(region.block.args):
            raise ValueError(f"it takes {len(region.block.args)} values, not {len(arguments)}")
        *ops, end = region.block.ops
        self.values.update(zip(region.block.args, arguments, strict=True))
        self._running.add(region)
        self.budget.spend(1)
        for op in ops:
            self.step(op)
        self._running.remove(region)
        return self.operands(end)

    def operands(self, op: Operation) -> list[Any]:
        return [self.values[operand] for operand in op.operands]

    def step(self, op: Operation) -> None:
        try:
            if op.name not in self._handlers:
                raise ValueError("the op is not supported")
            given = self._handlers[op.name](self, op, *self.operands(op))
            results = given if isinstance(given, list) else [given]
            elements = sum(getattr(each, "size", 0) for each in results)
            self.budget.spend(1 + elements // ELEMENTS_TO_A_STEP)
            self.values.update(zip(op.results, results, strict=True))
        except (ArithmeticError, IndexError, ValueError, VerifyException) as error:
            raise refusal(op, error) from None
