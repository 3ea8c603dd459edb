"""Each op becomes a closure over a list of registers, once; running is calling them in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from ren.backends.low_interpreter.memory import BadAccess, Memory
from ren.backends.low_program import (
    check_executable,
    find_entry,
    inputs_of,
    reachable_functions,
    trap_error,
    unit_bits,
)
from ren.dialects.locations import diagnostic_at, error_at
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import (
    ASSERTION_FAILS,
    STEP_NOT_POSITIVE,
    Function,
    Trap,
    Value,
    from_bits,
    narrow,
    reinterpret,
    to_bits,
    to_signed,
)
from ren.dialects.low.data import Global
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops.storage import StorageUser, Transfer
from ren.dialects.low.semantics import POINTER, Layout, Opcode
from ren.errors import RenError, report
from ren.support.rounding import rounding_to_nearest

STEP_LIMIT = 10_000_000

Registers = list[Value]
Step = Callable[[Registers], None]
Run = Callable[[Registers, Sequence[Value]], Sequence[Value]]
"""From a block's arguments to its terminator's operands, or an op's operands to its results."""


class Trapped(RenError):
    """The program stopped where every device stops it, and every pass must keep that."""


class Interpreter:
    """Of a verified module. It raises `Trapped` at a trap, and `RenError` at any other fault."""

    def __init__(
        self, module: ModuleOp, step_limit: int = STEP_LIMIT, *, remark_after: int | None = None
    ) -> None:
        self.memory = Memory()
        self.step_limit = step_limit
        """How many ops one `call` may execute."""
        self.remark_after = remark_after
        """After this many, a remark says that the call is still running, and where."""
        self.builtins: dict[str, int] = {}
        """Of the running thread, such as "workgroup_id.x". The rest are those of a lone thread."""
        self.steps = self.checkpoint = 0
        self._module = module
        self._routines: dict[ops.FunctionLike, _Routine] = {}

    @rounding_to_nearest
    def call(self, name: str, *arguments: Any) -> list[Value]:
        """An argument is a number, a tuple of lanes, or what `Memory.map` takes.

        Integer results are unsigned.
        """
        function = find_entry(self._module, name)
        try:
            for each in [] if function in self._routines else reachable_functions(function):
                check_executable(each)
            layouts = [layout_of(value.type) for value in inputs_of(function)]
            if len(arguments) != len(layouts):
                raise RenError(f"@{name} takes {len(layouts)} arguments, not {len(arguments)}")
            self.steps = 0
            self.checkpoint = min(self.step_limit, self.remark_after or self.step_limit)
            return self.routine(function)(*map(self._admit, arguments, layouts))
        except RecursionError:
            raise error_at(function, f"calls from @{name} are nested too deeply") from None

    def pass_checkpoint(self, running: Operation) -> None:
        limit = f"the interpreter's step limit of {self.step_limit} ops"
        if self.steps > self.step_limit:
            raise error_at(running, f"{limit} is reached")
        message = f"still running after {self.checkpoint} ops; it will stop at {limit}"
        report(diagnostic_at(running, f"{message}, which --step-limit sets", "remark"))
        self.checkpoint = self.step_limit

    def _admit(self, argument: Any, layout: Layout) -> Value:
        if layout.lanes > 1:
            if len(argument) != layout.lanes:
                raise RenError(f"a {layout} has {layout.lanes} lanes, not {len(argument)}")
            return tuple(self._admit(lane, Layout(layout.element)) for lane in argument)
        if layout.is_float:
            return narrow(float(argument), layout.bits)
        is_buffer = hasattr(argument, "__len__")
        return from_bits(self.memory.map(argument) if is_buffer else int(argument), layout)

    def routine(self, function: ops.FunctionLike) -> _Routine:
        if function not in self._routines:
            self._routines[function] = _Routine(self, function)
        return self._routines[function]


def _require(mask: Value) -> None:
    if not (all(mask) if isinstance(mask, tuple) else mask):
        raise Trap(ASSERTION_FAILS)


def _is_true(value: SSAValue) -> Callable[[Value], object]:
    layout = layout_of(value.type)
    is_plain = layout.lanes == 1 and not layout.is_float
    return bool if is_plain else lambda held: to_bits(held, layout)


def _next_block(block: Block) -> Callable[[Sequence[Value]], Block | None]:
    """Where its terminator goes, given the operands; None for a return."""
    last = block.last_op
    if isinstance(last, ops.CondBranchOp):
        is_true, (yes, no) = _is_true(last.operands[0]), last.successors
        return lambda operands: yes if is_true(operands[0]) else no
    target = last.successors[0] if isinstance(last, ops.BranchOp) else None
    return lambda _: target


def _reader(slots: Sequence[int]) -> Callable[[Registers], Sequence[Value]]:
    if len(slots) > 1:
        return itemgetter(*slots)
    # It would give one item bare, so that takes a slice.
    return itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


class _Routine:
    def __init__(self, interpreter: Interpreter, function: ops.FunctionLike) -> None:
        self.interpreter, self.memory = interpreter, interpreter.memory
        self.numbers: dict[SSAValue, int] = {}
        self.entry = function.entry
        self.inputs = self.slots(inputs_of(function))
        reserves = (op for op in function.walk() if isinstance(op, ops.ReserveOp))
        self.storage = [(*self.slots(op.results), op.length) for op in reserves]
        self.blocks = {each: (self.block(each), _next_block(each)) for each in function.body.blocks}

    def __call__(self, *arguments: Value) -> list[Value]:
        memory = self.memory
        registers: Registers = [None] * len(self.numbers)
        storage = [(slot, memory.map(bytearray(length))) for slot, length in self.storage]
        for slot, value in (*zip(self.inputs, arguments, strict=True), *storage):
            registers[slot] = value
        callers_streams, memory.streams = memory.streams, {}
        try:
            return self.follow_branches(registers)
        finally:
            memory.streams = callers_streams
            for _, address in storage:
                memory.unmap(address)

    def follow_branches(self, registers: Registers) -> list[Value]:
        block: Block | None = self.entry
        passed: Sequence[Value] = ()
        while block is not None:
            run, next_block = self.blocks[block]
            passed = run(registers, passed)
            block = next_block(passed)
        return list(passed)

    def slots(self, values: Iterable[SSAValue]) -> list[int]:
        return [self.numbers.setdefault(value, len(self.numbers)) for value in values]

    def block(self, block: Block) -> Run:
        *body, last = block.ops
        arguments, outgoing = self.slots(block.args), _reader(self.slots(last.operands))
        silent = ops.ReserveOp | ops.AbiInput | ops.ScheduleMarker
        steps = {self.step(op): op for op in body if not isinstance(op, silent)}
        interpreter, cost = self.interpreter, len(body) + 1

        def run(registers: Registers, values: Sequence[Value]) -> Sequence[Value]:
            interpreter.steps += cost
            if interpreter.steps > interpreter.checkpoint:
                interpreter.pass_checkpoint(block.parent_op() or last)
            for slot, value in zip(arguments, values):  # noqa: B905 (the keyword is slow)
                registers[slot] = value
            try:
                for step in steps:
                    step(registers)
            except BadAccess as fault:
                raise trap_error(steps[step], str(fault)) from None
            except Trap as trap:
                raise Trapped(*trap_error(steps[step], str(trap)).diagnostics) from None
            return outgoing(registers)

        return run

    def step(self, op: Operation) -> Step:
        sources, targets = self.slots(op.operands), self.slots(op.results)
        read = _reader(sources)
        if op.regions or isinstance(op, ops.CallOp | ops.AssumeOp):
            compound = self.compound(op)

            def several(registers: Registers) -> None:
                for slot, value in zip(targets, compound(registers, read(registers)), strict=False):
                    registers[slot] = value

            return several
        function = self.function(op)
        if len(sources) == 2 and targets:
            (a, b), (target,) = sources, targets

            def binary(registers: Registers) -> None:
                registers[target] = function(registers[a], registers[b])

            return binary

        def simple(registers: Registers) -> None:
            result = function(*read(registers))
            if targets:
                registers[targets[0]] = result

        return simple

    def function(self, op: Operation) -> Function:
        """Of an op with at most one result."""
        if isinstance(op, ops.InstructionOp):
            if op.descriptor.addressing:
                return op.on_registers(self.memory.accessor(op))
            if op.semantic.opcode is Opcode.ASSERT:
                return _require
            if op.semantic.opcode is Opcode.BUILTIN:
                name, alone = op.semantic.predicate, op.semantic.literal
                return op.on_registers(lambda: self.interpreter.builtins.get(name, alone))
            if op.semantic.opcode is Opcode.GLOBAL:
                return partial(self.memory.address_of, Global(**op.immediates))
            if op.semantic.opcode in (Opcode.ALLOC, Opcode.FREE):
                return self.memory.allocate if op.results else self.memory.free
            waits_for_threads = op.semantic.opcode in (Opcode.YIELD, Opcode.BARRIER)
            return (lambda: None) if waits_for_threads else op.evaluator()
        if isinstance(op, StorageUser):
            return self.storage_function(op)
        sources, result = list(map(layout_of, op.operand_types)), layout_of(op.results[0].type)
        if isinstance(op, ops.CopyOp):
            return lambda value: reinterpret(value, sources[0], result)
        skipped = op.offset * unit_bits(op.result) if isinstance(op, ops.SliceOp) else 0

        def regroup(*parts: Value) -> Value:
            joined = 0
            for part, layout in zip(reversed(parts), reversed(sources), strict=True):
                joined = joined << layout.bits | to_bits(part, layout)
            return from_bits(joined >> skipped, result)

        return regroup

    def storage_function(self, op: StorageUser) -> Function:
        offset, memory = op.offset, self.memory
        layout = layout_of((op.register if isinstance(op, Transfer) else op.result).type)

        def overrun(*_: Value) -> None:
            raise Trap(fault)

        if not isinstance(op, Transfer):
            return lambda start: reinterpret(start + offset, POINTER, layout)
        if fault := op.overrun:
            return overrun
        if op.results:
            return lambda start: memory.load(start + offset, layout)
        return lambda value, start: memory.store(start + offset, layout, value)

    def compound(self, op: Operation) -> Run:
        if isinstance(op, ops.ForOp):
            return self.for_op(op)
        if isinstance(op, ops.WhileOp):
            return self.while_op(op)
        if isinstance(op, ops.CallOp):
            callee = op.callee
            return lambda _, operands: self.interpreter.routine(callee)(*operands)
        if not isinstance(op, ops.IfOp):
            return lambda _, operands: operands
        is_true, then = _is_true(op.condition), self.block(op.then_block)
        otherwise: Run = self.block(op.else_block) if op.else_block else lambda *_: []
        return lambda registers, operands: (then if is_true(*operands) else otherwise)(
            registers, ()
        )

    def while_op(self, op: ops.WhileOp) -> Run:
        before, after, is_true = self.block(op.before), self.block(op.after), _is_true(op.condition)

        def run(registers: Registers, header: Sequence[Value]) -> Sequence[Value]:
            while True:
                condition, *forwarded = before(registers, header)
                if not is_true(condition):
                    return forwarded
                header = after(registers, forwarded)

        return run

    def for_op(self, op: ops.ForOp) -> Run:
        body, count, signed = self.block(op.body), len(op.results), op.bounds.signed
        layout = layout_of(op.bounds.counter.type)

        def run(registers: Registers, operands: Sequence[Value]) -> Sequence[Value]:
            patterns = (to_bits(each, layout) for each in operands[:3])
            lower, upper, step = (to_signed(p, layout.bits) if signed else p for p in patterns)
            if step <= 0:
                raise Trap(STEP_NOT_POSITIVE)
            carried = operands[3 : 3 + count]
            for index in range(lower, upper, step):
                carried = body(registers, [from_bits(index, layout), *carried])
            return carried

        return run
