"""convert-to-low: turn functions of MLIR's standard dialects into `low`, on `ren.general`.

Needs: `func.func`s of arith, math, scf, cf, affine, memref and one-dimensional vector ops.
Leaves: only `low`. Each function has its old signature in its `abi`, accesses have the streams
that aliasing.py proves, and addresses are computed in the outermost loop that they can be.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ren.dialects.dominance import reverse_postorder
from ren.dialects.low import ops
from ren.dialects.low.attributes import Word
from ren.dialects.low.descriptors import GENERAL
from ren.dialects.low.names import name_of, set_name
from ren.dialects.low.signature import Numbers, Signature, Unsupported, grouped, kind_of
from ren.passes.convert import affine  # noqa: F401 (it and the modules below it fill RULES)
from ren.passes.convert.aliasing import (
    Aliasing,
    noalias_positions,
    owned_results,
    written_arguments,
)
from ren.passes.convert.allocation import prepare_call_heap
from ren.passes.convert.converter import (
    RULES,
    Converter,
    blaming,
    register_names,
    register_types,
    why_not,
)
from ren.passes.convert.emitter import Emitter
from ren.passes.convert.integers import Integers
from ren.passes.convert.symbols import low_name
from ren.passes.low.canonicalize import Canonicalize
from ren.passes.low.cse import Cse
from ren.passes.low.licm import Licm


@dataclass(frozen=True)
class ConvertToLow(ModulePass):
    name = "convert-to-low"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_to_low(op)


def convert_to_low(module: ModuleOp) -> None:
    """If it raises, the module is as it was."""
    symbols = {}
    for op in module.ops:
        if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr):
            symbols[name.data] = op
        if not isinstance(op, FuncOp | ops.LowOp) and op.name != "memref.global":
            with blaming(op):
                is_known = op.name in RULES or isinstance(op, ModuleOp)
                raise Unsupported(
                    "the top level holds only functions and globals" if is_known else why_not(op)
                )
    functions = [op for op in module.ops if isinstance(op, FuncOp)]
    aliasing = {function: Aliasing(function) for function in functions if function.body.blocks}
    handed_out = {name for each in aliasing.values() for name in each.handed_out_globals()}
    written, converted = written_arguments(symbols), {}
    for function in functions:
        with blaming(function):
            if function in aliasing:
                aliasing[function].expose(handed_out)
                body = _body(Converter(Emitter(), symbols, aliasing[function]), function)
                abi = Signature.entries(
                    function.function_type,
                    noalias=noalias_positions(function),
                    written=written[function.sym_name.data],
                    owned=owned_results(function, symbols),
                )
                converted[function] = _definition(function, body, abi)
            else:
                converted[function] = _declaration(function)
    for function, new in converted.items():
        new.location = function.location
        Rewriter.replace_op(function, new)
    for op in list(module.ops):
        if op.name == "memref.global":
            Rewriter.erase_op(op)
    for new in converted.values():
        for tidying in (Canonicalize, Cse, Licm) if new.regions else ():
            tidying().run_on(new)


def _declaration(function: FuncOp) -> ops.FunctionLike:
    name, type_ = function.sym_name.data, function.function_type
    clauses = {} if low_name(name) == name else {"import": [Word("native"), name]}
    sides = map(register_types, (type_.inputs, type_.outputs))
    return ops.DeclOp(low_name(name), GENERAL, next(sides), next(sides), None, **clauses)


def _definition(function: FuncOp, body: Region, abi: Mapping[str, object]) -> ops.FunctionLike:
    name, type_ = function.sym_name.data, function.function_type
    is_public = function.sym_visibility in (None, StringAttr("public"))
    return ops.FuncOp(
        *(low_name(name), GENERAL, body.blocks[0].arg_types, register_types(type_.outputs), body),
        asm=True,
        public=is_public,
        noinline=function.get_attr_or_prop("no_inline") is not None,
        abi=[Word("object_function"), abi],
        export=[name] if is_public and low_name(name) != name else None,
    )


def _body(c: Converter, function: FuncOp) -> Region:
    order, body = reverse_postorder(function.body), Region()
    for block in order:
        c.blocks[block] = Block(arg_types=register_types(block.arg_types))
        body.add_block(c.blocks[block])
        if label := name_of(block):
            set_name(c.blocks[block], label)
    c.e.begin(c.blocks[order[0]], function.location)
    prepare_call_heap(c, function)
    for block in order:
        c.e.start_block(c.blocks[block])
        c.inline(block, _parameters(c, block) if block is order[0] else c.blocks[block].args)
        assert block.last_op is not None
        c.convert(block.last_op)
    return body


def _parameters(c: Converter, entry: Block) -> list[SSAValue]:
    """A caller in C may leave any bits above an integer of an odd width."""
    kinds = [kind_of(type_) for type_ in entry.arg_types]
    registers: list[SSAValue] = []
    for value, kind, group in zip(
        entry.args, kinds, grouped(kinds, c.blocks[entry].args), strict=True
    ):
        names = register_names(value.name_hint or f"arg{value.index}", value.type)
        for register, name in zip(group, names, strict=True):
            set_name(register, name)
        registers += (
            map(Integers(c.e, kind).wrap, group)
            if isinstance(kind, Numbers) and not kind.is_float
            else group
        )
    return registers
