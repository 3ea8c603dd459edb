"""Printing MLIR text that means what the IR does.

Some of xdsl's custom forms leave things out: the ordering of an `llvm.store`, the attributes of a
declaration's arguments, which operands of an `affine.load` are symbols. So text with such ops is
read again, and an op that comes back different is printed in generic form.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from io import StringIO

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.traits import IsolatedFromAbove

from ren.driver.context import new_context
from ren.driver.mlir_numbers import NumberPrinter
from ren.driver.mlir_parser import parse_mlir
from ren.driver.mlir_printer import print_mlir
from ren.errors import RenError

_COMMON = frozenset({"builtin", "func", "arith", "math", "scf", "cf"})
"""The dialects whose custom forms are whole, unless an op has something unusual."""
_PER_VALUE = frozenset({"arg_attrs", "res_attrs"})
_ATTEMPTS = 3


def print_faithfully(op: Operation, *, generic: bool, locations: bool, aliases: bool) -> str:
    doubtful = [] if generic else [each for each in op.walk() if _is_doubtful(each)]
    in_generic = set(filter(_has_misplaced_attributes, doubtful))
    for _ in range(_ATTEMPTS):
        text = print_mlir(op, in_generic, generic=generic, locations=locations, aliases=aliases)
        # An op that uses values from outside is only ever shown, since it could not be read.
        if not doubtful or not op.has_trait(IsolatedFromAbove):
            return text
        try:
            module = parse_mlir(new_context(allow_unregistered=True), text, "")
        except RenError:
            break
        again = module if isinstance(op, ModuleOp) else next(iter(module.ops))
        changed = [each for each in _changed(op, again) if _is_standard(each)]
        if not changed:
            return text
        # One that is generic already was left out by the op around it.
        in_generic |= {(each.parent_op() or op) if each in in_generic else each for each in changed}
    return print_mlir(op, generic=True, locations=locations, aliases=aliases)


def _is_standard(op: Operation) -> bool:
    return type(op).__module__.startswith(("xdsl.", "ren.dialects.standard."))


def _is_doubtful(op: Operation) -> bool:
    if not _is_standard(op) or isinstance(op, ModuleOp):
        return False
    if isinstance(signature := op.properties.get("function_type"), FunctionType):
        unusual = any(isinstance(result, FunctionType) for result in signature.outputs)
        if unusual or _stated(op.properties).keys() & _PER_VALUE:
            return True
    return op.dialect_name() not in _COMMON or (bool(op.attributes) and op.name != "func.func")


def _stated(entries: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """Without the lists that give each argument or result no attributes."""
    return {
        name: value
        for name, value in entries.items()
        if not (name in _PER_VALUE and isinstance(value, ArrayAttr))
        or any(each != DictionaryAttr({}) for each in value)
    }


def _has_misplaced_attributes(op: Operation) -> bool:
    """xdsl may print an attribute that the op does not declare where only xdsl looks for one."""
    if not isinstance(op, IRDLOperation) or op.dialect_name() in _COMMON:
        return False
    return bool(op.attributes.keys() - op.get_irdl_definition().attributes.keys())


def _changed(root: Operation, again: Operation) -> Iterator[Operation]:
    pairs = [(root, again)]
    same: dict[SSAValue, SSAValue] = {}
    for old, new in pairs:
        if _outline(old) != _outline(new):
            yield old
            continue
        for old_region, new_region in zip(old.regions, new.regions, strict=True):
            for old_block, new_block in zip(old_region.blocks, new_region.blocks, strict=True):
                same.update(zip(old_block.args, new_block.args, strict=True))
                for pair in zip(old_block.ops, new_block.ops, strict=True):
                    same.update(zip(pair[0].results, pair[1].results, strict=False))
                    pairs.append(pair)
        if [same.get(operand) for operand in old.operands] != list(new.operands):
            yield old


def _outline(op: Operation) -> tuple[object, ...]:
    blocks = [
        [(list(map(_comparable, block.arg_types)), len(block.ops)) for block in region.blocks]
        for region in op.regions
    ]
    named = [
        {name: _comparable(value) for name, value in _stated(entries).items()}
        for entries in (op.properties, op.attributes)
    ]
    return op.name, named, list(map(_comparable, op.result_types)), blocks


def _comparable(attribute: Attribute) -> str:
    """Those of unregistered dialects are unequal if they come from two parsers."""
    text = StringIO()
    NumberPrinter(text).print_attribute(attribute)
    return text.getvalue()
