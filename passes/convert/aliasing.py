"""Which memrefs of a function are proved never to overlap, and which may be written.

Memrefs that may be views of one buffer form a group, and each group gets a stream. Allocations,
`llvm.noalias` arguments and globals start in groups of their own. Other arguments share one, with
what calls return and with every global that some function hands to another.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from xdsl.dialects.builtin import MemRefType, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.disjoint_set import DisjointSet

_OUTSIDE = "outside"
_MAX_STREAM = 2**16 - 1
_SAME_POINTER = frozenset(
    f"memref.{name}" for name in ("cast", "subview", "collapse_shape", "expand_shape", "transpose")
)
_WRITERS = frozenset(
    {
        *("memref.store", "memref.copy", "memref.dealloc", "affine.store", "affine.vector_store"),
        *("vector.store", "vector.maskedstore", "vector.scatter", "vector.transfer_write"),
    }
)


def _memrefs(values: Iterable[SSAValue]) -> list[SSAValue]:
    return [value for value in values if isinstance(value.type, MemRefType)]


def noalias_positions(function: FuncOp) -> list[int]:
    marks = zip(function.function_type.inputs, function.arg_attrs or (), strict=False)
    return [
        position
        for position, (type_, mark) in enumerate(marks)
        if isinstance(type_, MemRefType) and "llvm.noalias" in mark.data
    ]


def global_name(op: Operation) -> str:
    name = op.get_attr_or_prop("name")
    assert isinstance(name, SymbolRefAttr)
    return name.root_reference.data


class Aliasing:
    def __init__(self, function: FuncOp) -> None:
        self._groups: DisjointSet[Hashable] = DisjointSet([_OUTSIDE])
        self._members: set[Hashable] = {_OUTSIDE}
        self._streams: dict[Hashable, int] = {}
        self._arguments = function.body.blocks[0].args
        self._globals: dict[str, SSAValue] = {}
        self._handed_out: list[SSAValue] = []
        self._carried: list[SSAValue] = []
        self._passed: list[SSAValue] = []
        promised = noalias_positions(function)
        self._join(_OUTSIDE, *_memrefs(a for a in self._arguments if a.index not in promised))
        for op in function.body.walk():
            self._visit(op)
        if any(isinstance(op, CallOp) and _memrefs(op.results) for op in function.body.walk()):
            self._join(_OUTSIDE, *self._passed)

    def _group(self, member: Hashable) -> Hashable:
        if member not in self._members:
            self._members.add(member)
            self._groups.add(member)
        return self._groups.find(member)

    def _join(self, *members: Hashable) -> None:
        for member in members[1:]:
            self._groups.union(self._group(members[0]), self._group(member))

    def _visit(self, op: Operation) -> None:
        operands, results = _memrefs(op.operands), _memrefs(op.results)
        if op.name == "memref.get_global":
            self._join(self._globals.setdefault(global_name(op), results[0]), *results)
        elif isinstance(op, CallOp):
            self._passed += operands
            self._handed_out += operands
            self._join(_OUTSIDE, *results)
        elif isinstance(op, ReturnOp):
            self._handed_out += operands
        elif op.regions or op.has_trait(IsTerminator):
            self._carried += operands
            self._join(*_flow(op))
        elif results:
            self._join(*operands, *results)

    def _meets(self, value: SSAValue, others: Iterable[SSAValue]) -> bool:
        return self._group(value) in map(self._group, others)

    def handed_out_globals(self) -> set[str]:
        return {name for name, v in self._globals.items() if self._meets(v, self._handed_out)}

    def expose(self, names: set[str]) -> None:
        """These globals may be what an argument or a call's result is."""
        self._join(_OUTSIDE, *(value for name, value in self._globals.items() if name in names))

    def stream(self, memref: SSAValue) -> int:
        number = self._streams.setdefault(self._group(memref), len(self._streams) + 1)
        return number if number <= _MAX_STREAM else 0

    def is_carried(self, memref: SSAValue) -> bool:
        """Whether a branch or a yield may take it out of its block."""
        return self._meets(memref, self._carried)


def _flow(op: Operation) -> list[SSAValue]:
    """The memrefs that control flow passes around here, each of which may be any other."""
    if op.has_trait(IsTerminator) and not op.successors:
        op = op.parent_op() or op
    blocks = [block for region in op.regions for block in region.blocks]
    lists = [op.operands, op.results, *(block.args for block in (*blocks, *op.successors))]
    lists += [block.last_op.operands for block in blocks if block.last_op]
    return _memrefs(value for values in lists for value in values)


def written_arguments(symbols: Mapping[str, Operation]) -> dict[str, list[int]]:
    """For each function, the positions of the memrefs that a call of it may write to."""
    functions = {name: op for name, op in symbols.items() if isinstance(op, FuncOp)}
    sources: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    """For a memref, those that it may be a view of."""
    pending: list[Hashable] = []
    for name, function in functions.items():
        for argument in function.body.blocks[0].args if function.body.blocks else ():
            sources[argument].append((name, argument.index))
        if not function.body.blocks:
            pending += [(name, at) for at in range(len(function.function_type.inputs))]
        for op in function.body.walk():
            operands, results = _memrefs(op.operands), _memrefs(op.results)
            if isinstance(op, CallOp):
                for position, operand in enumerate(op.operands):
                    sources[op.callee.root_reference.data, position].append(operand)
            if op.regions or (op.has_trait(IsTerminator) and not isinstance(op, ReturnOp)):
                operands = results = _flow(op)
            for result in results:
                sources[result] += operands
            if op.name in _WRITERS:
                pending += operands[-1:]  # A copy only reads its first.
    written: set[Hashable] = set()
    while pending:
        if (member := pending.pop()) not in written:
            written.add(member)
            pending += sources[member]
    return {
        name: [
            position
            for position, type_ in enumerate(function.function_type.inputs)
            if isinstance(type_, MemRefType) and (name, position) in written
        ]
        for name, function in functions.items()
    }


def owned_results(function: Operation | None, symbols: Mapping[str, Operation]) -> list[int]:
    """The positions at which every return gives a view of a new `memref.alloc`."""
    if not isinstance(function, FuncOp) or not function.body.blocks:
        return []
    if not any(isinstance(type_, MemRefType) for type_ in function.function_type.outputs):
        return []
    others = {name: op for name, op in symbols.items() if op is not function}  # It may recurse.

    def is_new(value: SSAValue) -> bool:
        while isinstance(value, OpResult) and value.op.name in _SAME_POINTER:
            value = value.op.operands[0]
        if isinstance(value, OpResult) and isinstance(value.op, CallOp):
            callee = others.get(value.op.callee.root_reference.data)
            return value.index in owned_results(callee, others)
        return isinstance(value, OpResult) and value.op.name == "memref.alloc"

    returns = [op for op in function.walk() if isinstance(op, ReturnOp)]
    return [
        position
        for position, type_ in enumerate(function.function_type.outputs)
        if isinstance(type_, MemRefType) and all(is_new(op.operands[position]) for op in returns)
    ]
