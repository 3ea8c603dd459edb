"""Running a host's functions: their own ops in xdsl's interpreter, their ring ops compiled."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.dialects.scf import ForOp
from xdsl.interpreter import (
    Interpreter,
    InterpreterFunctions,
    PythonValues,
    impl,
    impl_callable,
    register_impls,
)
from xdsl.interpreters.arith import ArithFunctions
from xdsl.interpreters.builtin import BuiltinFunctions, scalar_attr
from xdsl.interpreters.cf import CfFunctions
from xdsl.interpreters.func import FuncFunctions
from xdsl.interpreters.scf import ScfFunctions
from xdsl.ir import Operation
from xdsl.utils.exceptions import InterpretationError

from ren.backends.job import Source, bound
from ren.device import Buffer, Device, Executable, Memory
from ren.dialects.locations import error_at
from ren.dialects.low.arithmetic import STEP_NOT_POSITIVE, to_signed
from ren.dialects.low.ops import InvokeOp
from ren.dialects.ring import PolyType
from ren.dialects.ring.poly_ops import ConstantOp
from ren.driver.entry import exponents_of, find_entry, read_routine
from ren.driver.host_entry import HostSource, taken_out
from ren.driver.symbols import symbol_name
from ren.driver.verify import verify
from ren.engine import realize as engine
from ren.engine.compilation import compile_for
from ren.errors import RenError
from ren.ir.op import Label
from ren.passes.host.functions import (
    invoked_entry,
    is_generated_entry,
    is_program,
    is_ring_function,
)
from ren.passes.host.outline_ring import outline_ring
from ren.poly import Poly

__all__ = ["interpreter"]


@register_impls
class _CompiledCalls(InterpreterFunctions):
    """Each function of polys is compiled when it is first called."""

    def __init__(self, module: ModuleOp, device: str, optimize: bool) -> None:
        self._device, self._optimize = device, optimize
        self._functions = {
            symbol_name(op): op
            for op in module.ops
            if is_ring_function(op) or is_generated_entry(op) or is_program(op)
        }
        self._sources: dict[str, Source] = {}
        self._compiled: dict[tuple[str, tuple[int, ...]], Executable] = {}

    def compile_callees(self, host: Operation) -> None:
        for op in host.walk():
            name = op.callee.root_reference.data if isinstance(op, CallOp) else invoked_entry(op)
            if name in self._functions and all(isinstance(t, PolyType) for t in op.operand_types):
                self._compile(str(name), ())

    def _source(self, name: str) -> Source:
        if name not in self._sources:
            module = taken_out(self._functions[name])
            self._sources[name] = read_routine(module, find_entry(module, f"@{name}"))
        return self._sources[name]

    def _compile(self, name: str, operands: tuple[int, ...]) -> Executable:
        if (name, operands) not in self._compiled:
            source = bound(self._source(name), operands)
            self._compiled[name, operands] = compile_for(
                self._device, source, optimize=self._optimize
            )
        return self._compiled[name, operands]

    def _run(self, call: Operation, name: str, values: PythonValues) -> PythonValues:
        source = self._source(name)
        polys = [value for value in values if isinstance(value, Poly)]
        operands = tuple(value for value in values if isinstance(value, int))
        if [poly.ring for poly in polys] != [label.ring for label in source.inputs]:
            raise error_at(call, f"@{name} needs a Poly in each of the rings of its signature")
        for position in exponents_of(source):
            if position >= len(operands) or operands[position] % 2 == 0:
                raise error_at(call, f"@{name} needs an odd exponent as its integer {position}")
        executable = self._compile(name, operands)
        held = (poly._held_in(to) for poly, (_, to) in zip(polys, source.inputs, strict=True))
        inputs = [poly._storage(self._device)[0] for poly in held]
        outputs = engine.run(executable, self._device, inputs)
        return tuple(map(Poly._of_buffer, outputs, executable.outputs))

    @impl(ConstantOp)
    def integer(self, machine: Interpreter, op: ConstantOp, values: PythonValues) -> PythonValues:
        return (op.value.data,)

    @impl_callable(FuncOp)
    def call(self, machine: Interpreter, op: FuncOp, values: PythonValues) -> PythonValues:
        if (name := op.sym_name.data) in self._functions:
            return self._run(op, name, values)
        return FuncFunctions().call_func(machine, op, values)

    @impl(InvokeOp)
    def invoke(self, machine: Interpreter, op: InvokeOp, values: PythonValues) -> PythonValues:
        if (name := invoked_entry(op)) is None or name not in self._functions:
            raise error_at(op, f"@{op.callee_name} is not a function that ring-to-low declared")
        return self._run(op, name, values)


@register_impls
class _Loops(InterpreterFunctions):
    """xdsl's own loop counts down by a negative step, and ignores `unsignedCmp`."""

    @impl(ForOp)
    def count(self, machine: Interpreter, op: ForOp, values: PythonValues) -> PythonValues:
        bounds, carried, type_ = values[:3], values[3:], op.lb.type
        bits = type_.bitwidth if isinstance(type_, IntegerType) else machine.index_bitwidth
        lower, upper, step = (each.value.data % 2**bits for each in bounds)
        if op.get_attr_or_prop("unsignedCmp") is None:
            lower, upper, step = (to_signed(each, bits) for each in (lower, upper, step))
        if step <= 0:
            raise error_at(op, f"'{op.name}' {STEP_NOT_POSITIVE}")
        for number in range(lower, upper, step):
            counter = scalar_attr(number, type_, machine.index_bitwidth)
            carried = machine.run_ssacfg_region(op.body, (counter, *carried), "for_loop")
        return carried


def _new_interpreter(module: ModuleOp, calls: _CompiledCalls) -> Interpreter:
    machine = Interpreter(module)
    for functions in (BuiltinFunctions, FuncFunctions, ArithFunctions, ScfFunctions, CfFunctions):
        machine.register_implementations(functions())
    for own in (_Loops(), calls):
        machine.register_implementations(own, override=True)
    return machine


def interpreter(
    module: ModuleOp, device: str | None = None, *, optimize: bool = True
) -> Interpreter:
    """xdsl's interpreter for an outlined copy of `module`. Its values for polys are `Poly`s.

    It knows `func`, `arith`, `scf` and `cf`, and more can be registered with it.
    """
    verify(module)
    outline_ring(module := module.clone())
    return _new_interpreter(module, _CompiledCalls(module, Device.resolve(device), optimize))


class _Position(Interpreter.Listener):
    """The ops that have begun and not ended."""

    def __init__(self, function: Operation) -> None:
        self.open = [function]

    def will_interpret_op(self, op: Operation, args: PythonValues) -> None:
        self.open.append(op)

    def did_interpret_op(self, op: Operation, results: PythonValues) -> None:
        self.open.pop()


class HostExecutable:
    """An outlined host function whose signature has only polys, each with a domain."""

    def __init__(self, source: HostSource, device: str, optimize: bool) -> None:
        self._source, self._device, self.outputs = source, device, source.outputs
        self._calls = _CompiledCalls(source.module, device, optimize)
        self._calls.compile_callees(source.function)

    def __call__(self, inputs: Sequence[Memory], outputs: Sequence[Memory]) -> None:
        source = self._source
        polys = tuple(
            Poly._of_buffer(Buffer(self._device, r.storage_size, r.dtype, memory), Label(r, domain))
            for memory, (r, domain) in zip(inputs, source.inputs, strict=True)
        )
        machine = _new_interpreter(source.module, self._calls)
        machine.listeners = (position := _Position(source.function),)
        try:
            results = machine.call_op(source.function, polys)
        except RenError as error:
            raise RenError(*error.diagnostics) from None
        except (InterpretationError, ArithmeticError, AssertionError, ValueError) as error:
            op = position.open[-1]
            raise error_at(op, f"xdsl's interpreter cannot run '{op.name}': {error}") from None
        except RecursionError:
            raise error_at(position.open[-1], "calls are nested too deeply") from None
        for memory, result, label in zip(outputs, results, self.outputs, strict=True):
            memory.write(result.residues(label.domain))
