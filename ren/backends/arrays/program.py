"""A converted function that Python can call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.backends.arrays import values
from ren.backends.arrays.devices import Interpreted, Native, Region
from ren.backends.arrays.values import Span
from ren.backends.low_interpreter import STEP_LIMIT
from ren.backends.low_program import check_executable, reachable_functions
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import Value, to_signed
from ren.dialects.low.semantics import Opcode
from ren.dialects.low.signature import Array, Signature, grouped
from ren.errors import RenError
from ren.support.rounding import rounding_to_nearest

DEVICES = ("cpu", "python")
_OVERLAP_WORK = 100_000
"""Deciding whether two strided arrays share a byte can take exponential time."""


def _check_frees_no_argument(function: ops.FunctionLike) -> None:
    """C may hand its memory over, but NumPy would free it again."""
    for op in function.entry.ops:
        frees = isinstance(op, ops.InstructionOp) and op.semantic.opcode is Opcode.FREE
        if frees and op.operands[0].owner is function.entry:
            raise error_at(op, "this frees an argument, whose array belongs to the caller")


class ArrayProgram:
    """Takes a number for a scalar, a sequence for a vector and a NumPy array for a memref.

    Arrays are used where they lie. The results come as a tuple, and those of memrefs are copies.
    """

    def __init__(
        self, function: ops.FunctionLike, device: str = "cpu", step_limit: int = STEP_LIMIT
    ) -> None:
        signature = Signature.of(function)
        if signature is None:
            raise error_at(function, f"@{function.sym_name} did not come from convert-to-low")
        if device not in DEVICES:
            raise RenError(f"standard MLIR runs on the devices cpu and python, not on '{device}'")
        for each in reachable_functions(function):
            check_executable(each)
        _check_frees_no_argument(function)
        self.name, self.device, self.signature = function.sym_name, device, signature
        self._reduce: Callable[[], tuple[Any, ...]] | None = None
        self._machine = Native(function) if device == "cpu" else Interpreted(function, step_limit)
        self._kinds = [each.kind for each in signature.parameters]
        self._result_kinds = signature.result_kinds
        memrefs = [
            (at, p) for at, p in enumerate(signature.parameters) if isinstance(p.kind, Array)
        ]
        self._disjoint = [
            (first, second)
            for (first, a), (second, b) in permutations(memrefs, 2)
            if a.noalias and (a.written or b.written) and (first < second or not b.noalias)
        ]

    @rounding_to_nearest
    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        """A wrong argument raises `TypeError` or `ValueError` before anything runs."""
        registers, regions, pointers = self._admit(arguments)
        self._check_overlap(arguments)
        with self._machine.seeing(regions) as addresses:
            for position, address in zip(pointers, addresses, strict=True):
                registers[position] = (registers[position] + address) % 2**64
            returned = self._machine.call(registers)
            return self._results(returned) if returned else ()

    run = __call__

    def __reduce__(self) -> tuple[Any, ...]:
        """As its source, which is compiled again where it is loaded."""
        if self._reduce is None:
            raise TypeError("only an ArrayProgram from ren.compile can be pickled")
        return self._reduce()

    def _admit(self, arguments: Sequence[Any]) -> tuple[list[Value], list[Region], list[int]]:
        """The registers, and for each memref its memory and the register that counts from there."""
        parameters = self.signature.parameters
        if len(arguments) != len(parameters):
            listed = ", ".join(map(str, parameters))
            raise TypeError(f"@{self.name}({listed}) is given {len(arguments)} arguments")
        registers: list[Value] = []
        regions, pointers = [], []
        for parameter, kind, given in zip(parameters, self._kinds, arguments, strict=True):
            try:
                if not isinstance(kind, Array):
                    registers += values.registers_of(kind, given)
                    continue
                if not isinstance(given, np.ndarray) or hasattr(given, "mask"):
                    raise TypeError(f"it is a {type(given).__name__}, not a plain NumPy array")
                (before, size), own = values.placement(
                    kind, given.dtype, given.shape, given.strides
                )
                if not (writable := given.flags.writeable) and parameter.written:
                    raise ValueError("it is read-only, but the function may write to it")
            except (TypeError, ValueError) as error:
                raise type(error)(f"cannot pass this as {parameter}: {error}") from None
            regions.append((given.ctypes.data - before, size, writable))
            pointers.append(len(registers))
            registers += own
        return registers, regions, pointers

    def _check_overlap(self, arguments: Sequence[Any]) -> None:
        for first, second in self._disjoint:
            try:
                overlaps = np.shares_memory(arguments[first], arguments[second], _OVERLAP_WORK)  # type: ignore[arg-type]
            except np.exceptions.TooHardError:
                overlaps = True
            if overlaps:
                a, b = (self.signature.parameters[at].name for at in (first, second))
                raise ValueError(
                    f"%{a} is marked llvm.noalias, but its array overlaps that of %{b}"
                )

    def _results(self, returned: Sequence[Value]) -> tuple[Any, ...]:
        pairs = list(zip(self._result_kinds, grouped(self._result_kinds, returned), strict=True))
        results = tuple(
            self._copy(kind, own) if isinstance(kind, Array) else values.value_of(kind, own)
            for kind, own in pairs
        )
        for pointer in {own[0] for at, (_, own) in enumerate(pairs) if at in self.signature.owned}:
            self._machine.free(pointer)
        return results

    def _copy(self, kind: Array, registers: Sequence[int]) -> NDArray[Any]:
        offset, sizes, stated = kind.filled([to_signed(each, 64) for each in registers[1:]])
        shape, strides = values.full_shape(kind, sizes), values.byte_strides(kind, sizes, stated)
        before, size = Span.of(shape, strides, kind.item.stored.bytes)
        if not size:
            return np.empty(shape, values.dtypes_of(kind.item)[0])
        start = (registers[0] + offset * kind.item_bytes - before) % 2**64
        return values.array_over(kind, self._machine.read(start, size), shape, strides).copy()
