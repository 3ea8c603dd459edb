"""Writing `low` functions from Python.

b = Builder()
i64, ptr = portable_type("i64"), portable_type("ptr")
with b.function("sum", {"data": ptr, "count": i64}, [i64], public=True) as (data, count):
    zero = b.const("i64", 0)
    with b.for_(zero, count, b.const("i64", 1), [zero]) as (index, total):
        b.yield_(b.emit("add.i64", total, b.emit("load.i64", data, index)))
    b.return_(*b.results)
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr, ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ren.dialects.low import descriptors, ops
from ren.dialects.low.attributes import Word
from ren.dialects.low.names import set_name
from ren.errors import did_you_mean

Values = Sequence[SSAValue]


class Builder:
    """Appends functions to `module`, and ops to the innermost open block."""

    def __init__(
        self, descriptor_set: str = descriptors.PORTABLE, module: ModuleOp | None = None
    ) -> None:
        self.descriptor_set = descriptors.descriptor_set(descriptor_set)
        self.module = ModuleOp([]) if module is None else module
        self.location: LocationAttr = UNKNOWN_LOC
        """Given to each new op."""
        self.results: Values = ()
        """Those of the `for_`, `while_` or `if_` that was closed last."""
        self._blocks = [self.module.body.block]
        self._constants: dict[tuple[str, str], ops.InstructionOp] = {}

    def insert(self, op: Operation) -> Values:
        op.location = self.location
        self._blocks[-1].add_op(op)
        return op.results

    @contextmanager
    def function(
        self,
        name: str,
        parameters: Mapping[str, Attribute],
        results: Sequence[Attribute] = (),
        *,
        public: bool = False,
        noinline: bool = False,
        abi: Mapping[str, object] | None = None,
    ) -> Iterator[Values]:
        """Gives the parameters. An empty `return_` may be left out.

        Another function may be started before this one ends, and then comes first in the module.
        """
        entry = Block(arg_types=parameters.values())
        for value, parameter in zip(entry.args, parameters, strict=True):
            set_name(value, parameter)
        function = ops.FuncOp(
            *(name, self.descriptor_set.name, entry.arg_types, results, Region(entry)),
            asm=True,
            public=public,
            noinline=noinline,
            abi=None if abi is None else [Word("object_function"), abi],
        )
        function.location = self.location
        outer = self._blocks, self._constants
        self._blocks, self._constants = [entry], {}
        try:
            yield entry.args
            self._terminate(ops.ReturnOp())
        finally:
            self._blocks, self._constants = outer
        self.module.body.block.add_op(function)

    def emit(
        self, mnemonic: str, *operands: SSAValue, name: str | None = None, **immediates: Any
    ) -> SSAValue:
        """An instruction that has a result."""
        (result,) = self.insert(self._instruction(mnemonic, operands, immediates))
        if name:
            set_name(result, name)
        return result

    def perform(self, mnemonic: str, *operands: SSAValue, **immediates: Any) -> None:
        """An instruction that is there for its effect, such as a store."""
        self.insert(self._instruction(mnemonic, operands, immediates))

    def const(self, suffix: str, value: int | float) -> SSAValue:
        """`const.<suffix>` of `ren.portable`, made once and at the top of the function."""
        key = (suffix, repr(value))
        if key not in self._constants:
            op = self._instruction(f"const.{suffix}", (), {"value": value})
            op.location, entry = self.location, self._blocks[0]
            if self._constants:
                entry.insert_op_after(op, next(reversed(self._constants.values())))
            elif entry.first_op:
                entry.insert_op_before(op, entry.first_op)
            else:
                entry.add_op(op)
            self._constants[key] = op
        return self._constants[key].result

    def call(self, callee: str, *operands: SSAValue) -> Values:
        """Of a function that is already in the module."""
        function = ops.lookup_symbol(self.module, callee)
        if not isinstance(function, ops.FunctionLike):
            raise ValueError(f"the module has no function @{callee}")
        return self.insert(ops.CallOp(callee, operands, function.return_types))

    def return_(self, *values: SSAValue) -> None:
        self.insert(ops.ReturnOp(values))

    def yield_(self, *values: SSAValue) -> None:
        """Ends a loop's body or a branch of `if_`. An empty one may be left out."""
        self.insert(ops.YieldOp(values))

    @contextmanager
    def for_(
        self,
        lower: SSAValue,
        upper: SSAValue,
        step: SSAValue,
        inits: Values = (),
        *,
        signed: bool = True,
        unroll: bool = False,
        name: str = "i",
    ) -> Iterator[Values]:
        """Gives the counter, and then the carried values."""
        body = Block(arg_types=[value.type for value in (lower, *inits)])
        set_name(body.args[0], name)
        with self._nested(body):
            yield body.args
        signedness = "signed" if signed else "unsigned"
        loop = ops.ForOp(lower, upper, step, inits, Region(body), signedness, unroll)
        self.results = self.insert(loop)

    @contextmanager
    def while_(self, inits: Values = ()) -> Iterator[Values]:
        """Gives the header tuple. `condition` ends the 'before' region and starts the body."""
        before = Block(arg_types=[value.type for value in inits])
        with self._nested(before) as blocks:
            yield before.args
        if len(blocks) != 2:
            raise ValueError("a while_ needs one call of condition")
        after = blocks[1]
        self.results = self.insert(ops.WhileOp(inits, after.arg_types, *map(Region, blocks)))

    def condition(self, keep_going: SSAValue, *forwarded: SSAValue) -> Values:
        """Gives the body tuple."""
        self.insert(ops.ConditionOp(keep_going, forwarded))
        self._blocks.append(Block(arg_types=[value.type for value in forwarded]))
        return self._blocks[-1].args

    @contextmanager
    def if_(self, condition: SSAValue) -> Iterator[None]:
        """`else_` starts the other branch. The results are what the branches yield."""
        with self._nested(Block()) as blocks:
            yield
        end = blocks[0].last_op
        assert end is not None
        self.results = self.insert(ops.IfOp(condition, end.operand_types, *map(Region, blocks)))

    def else_(self) -> None:
        self._terminate(ops.YieldOp())
        self._blocks.append(Block())

    @contextmanager
    def _nested(self, first: Block) -> Iterator[list[Block]]:
        """On the way out, fills the list with `first` and the block started after it, if any."""
        depth = len(self._blocks)
        blocks: list[Block] = []
        self._blocks.append(first)
        try:
            yield blocks
            self._terminate(ops.YieldOp())
        finally:
            blocks += self._blocks[depth:]
            del self._blocks[depth:]

    def _terminate(self, default: Operation) -> None:
        last = self._blocks[-1].last_op
        if not (isinstance(last, ops.LowOp) and last.IS_TERMINATOR):
            self.insert(default)

    def _instruction(
        self, mnemonic: str, operands: Values, immediates: Mapping[str, Any]
    ) -> ops.InstructionOp:
        known = self.descriptor_set.by_mnemonic
        if mnemonic not in known:
            raise ValueError(f"unknown mnemonic '{mnemonic}'{did_you_mean(mnemonic, known)}")
        return ops.instruction(known[mnemonic], operands, immediates)
