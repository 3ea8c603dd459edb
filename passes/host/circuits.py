"""Runs the `ckks` steps on ops: each function to its graph, all the steps, and back to ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from ren.circuits.graph import Graph
from ren.circuits.lowered import KeyPoly, Plaintext, Routines
from ren.dialects.ckks.reader import PREFIX, is_circuit, read_graph
from ren.dialects.ckks.writer import function_attrs, function_op
from ren.dialects.locations import error_at
from ren.dialects.ring.programs import ProgramWriter
from ren.dialects.symbols import symbol_name
from ren.ir import Node, Op
from ren.ir.function import Function
from ren.ir.op import Dense
from ren.ir.storage import argument
from ren.passes.forms import FormPass
from ren.ring import Domain


def apply_to_circuits(module: ModuleOp, steps: Sequence[FormPass]) -> None:
    for old, graph in [(op, read_graph(op)) for op in module.ops if is_circuit(op)]:
        routines = None
        try:
            for step in steps:
                if isinstance(result := step.run(graph, None), Routines):
                    routines = result
                    break
                graph = result
            *helpers, new = _ring_ops(graph, routines, module) if routines else [function_op(graph)]
        except ValueError as error:
            raise error_at(old, str(error)) from None
        _inherit(new, old, 2 if routines else 1)
        for op in (inner for function in (*helpers, new) for inner in function.walk()):
            op.location = old.location
        module.body.block.insert_ops_before([*helpers, new], old)
        module.body.block.erase_op(old)


def _others(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    return {name: each for name, each in attributes.items() if not name.startswith(PREFIX)}


def _argument_attrs(function: FuncOp) -> list[dict[str, Attribute]]:
    return [dict(each.data) for each in function.arg_attrs or ()] or [{} for _ in function.args]


def _inherit(new: FuncOp, old: FuncOp, parts: int) -> None:
    """What the graph does not hold: names, and other dialects' attributes."""
    new.sym_visibility = old.sym_visibility
    new.attributes.update(_others(old.attributes))
    stated, attributes = _argument_attrs(old), _argument_attrs(new)
    for place, value in enumerate(new.args[: parts * len(old.args)]):
        hint = old.args[place // parts].name_hint
        value.name_hint = f"{hint}_c{place % parts}" if hint and parts > 1 else hint
        attributes[place] |= _others(stated[place // parts])
    new.arg_attrs = ArrayAttr(map(DictionaryAttr, attributes)) if any(attributes) else None
    if old.res_attrs:
        new.res_attrs = ArrayAttr([each for each in old.res_attrs for _ in range(parts)])


def _table(plaintext: Plaintext) -> Node:
    ring = plaintext.ring
    dense = Dense(ring, plaintext.residues().astype("<u8").tobytes())
    table = Node(Op.TABLE, ring.dtype, (), dense).as_ring(ring, Domain.COEFF)
    if plaintext.is_packed:
        return table.as_ring(ring, Domain.NTT)
    return table if plaintext.domain is Domain.COEFF else table.to_domain(plaintext.domain)


def _ring_ops(graph: Graph, routines: Routines, module: ModuleOp) -> list[FuncOp]:
    """The plaintexts are written into the function. The keys stay arguments, in their order."""
    count = 2 * len(graph.args)
    args = list(routines.function.args[:count])
    constants = dict(zip(routines.constants, routines.function.args[count:], strict=True))
    keys = sorted(each for each in constants if isinstance(each, KeyPoly))
    new = {arg: _table(each) for each, arg in constants.items() if isinstance(each, Plaintext)}
    for key in keys:
        args.append(argument(len(args), constants[key].arg, None))
        new[constants[key]] = args[-1]
    writer = ProgramWriter({*map(symbol_name, module.ops)}, {})
    names = [""] * count + [
        f"{key}_{'ba'[half]}{digit}".replace(" ", "") for key, digit, half in keys
    ]
    function = Function(graph.name, tuple(args), routines.function.root.substitute(new))
    entry = writer.function(function, names=names)
    entry.attributes.update(function_attrs(graph))
    named = [{f"{PREFIX}key": StringAttr(str(each.key))} for each in keys]
    entry.arg_attrs = ArrayAttr(map(DictionaryAttr, [{}] * count + named))
    return [*writer.functions, entry]
