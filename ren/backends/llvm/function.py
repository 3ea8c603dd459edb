"""The LLVM IR of one `low` function: its control flow, and the ops that are no instructions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.ir import Attribute, Block, Operation, SSAValue

from ren.backends.llvm.instructions import emit_instruction
from ren.backends.llvm.writer import (
    KEEP_ORDER,
    OPTIMIZE,
    FunctionWriter,
    ModuleWriter,
    Term,
    type_of,
)
from ren.backends.low_program import inputs_of, unit_bits
from ren.dialects.dominance import reverse_postorder
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import STEP_NOT_POSITIVE
from ren.dialects.low.descriptors import GENERAL, layout_of
from ren.dialects.low.names import name_of
from ren.dialects.low.ops.storage import StorageUser, Transfer
from ren.dialects.low.semantics import I1, POINTER


def return_type(types: Sequence[Attribute]) -> str:
    """Several results are returned as a structure."""
    spelled = [type_of(layout_of(each)) for each in types]
    return f"{{{', '.join(spelled)}}}" if len(spelled) > 1 else next(iter(spelled), "void")


def call_function(
    w: FunctionWriter, symbol: str, callee: ops.FunctionLike, arguments: Sequence[Term]
) -> list[Term]:
    types = [type_of(layout_of(each)) for each in callee.return_types]
    returned = w.call(return_type(callee.return_types), symbol, arguments)
    if len(types) < 2:
        return [returned][: len(types)]
    return [w.value(type_, f"extractvalue {returned}, {i}") for i, type_ in enumerate(types)]


class _Join:
    """A block with arguments. Its phis are written when all its predecessors are known."""

    def __init__(self, w: FunctionWriter, hint: str, types: Sequence[str]) -> None:
        self._w = w
        self.label = w.fresh(hint)
        self.arguments = [Term(type_, w.fresh(f"{hint}.arg")) for type_ in types]
        self._edges: list[tuple[str, Sequence[Term]]] = []
        self._line = 0

    def edge(self, values: Sequence[Term]) -> str:
        """Notes that the current block passes `values`, and gives the branch's operand."""
        self._edges.append((self._w.block, values))
        return f"label {self.label}"

    def start(self) -> list[Term]:
        self._w.start_block(self.label)
        self._line = len(self._w.lines) - 1
        return self.arguments

    def seal(self) -> None:
        for index, (type_, name) in enumerate(self.arguments):
            sources = ", ".join(f"[{values[index].text}, {block}]" for block, values in self._edges)
            self._w.lines[self._line] += f"\n  {name} = phi {type_} {sources}"


def _hint(holder: SSAValue | Block, default: str) -> str:
    name = name_of(holder)
    return name if name and not name[0].isdigit() else default


class FunctionEmitter:
    def __init__(
        self, module: ModuleWriter, function: ops.FunctionLike, symbols: Mapping[str, str]
    ) -> None:
        self.w = FunctionWriter(module, optimized=function.descriptor_set.name == GENERAL)
        self.function, self.symbols = function, symbols
        self.terms: dict[SSAValue, Term] = {}
        self.joins: list[_Join] = []
        self.blocks: dict[Block, _Join] = {}

    def emit(self, linkage: str, attributes: str) -> str:
        w, function = self.w, self.function
        inputs = self.parameters()
        for value in inputs:
            self.terms[value] = Term(type_of(layout_of(value.type)), w.fresh(_hint(value, "arg")))
        w.start_block(w.fresh("entry"))
        for op in function.walk():
            if isinstance(op, ops.ReserveOp):
                self.reserve(op)
        order = reverse_postorder(function.body)
        self.blocks = {block: self.join(_hint(block, "block"), block.args) for block in order[1:]}
        for block in order:
            if block in self.blocks:
                self.bind(block.args, self.blocks[block].start())
            self.terminator(self.straight_line(block))
        for join in self.joins:
            join.seal()
        parameters = ", ".join(str(self.terms[value]) for value in inputs)
        result = return_type(function.return_types)
        result = f"zeroext {result}" if result == "i1" else result  # as C returns a bool
        attributes += f" nobuiltin {OPTIMIZE}" if w.optimized else ""
        return w.finish(
            f"{linkage}{result} {self.symbols[function.sym_name]}({parameters}) {attributes}"
        )

    def parameters(self) -> list[SSAValue]:
        return inputs_of(self.function)

    def instruction(self, op: ops.InstructionOp, operands: list[Term]) -> Term | None:
        return emit_instruction(self.w, op, operands)

    def bind(self, values: Sequence[SSAValue], terms: Sequence[Term]) -> None:
        self.terms.update(zip(values, terms, strict=True))

    def read(self, values: Sequence[SSAValue]) -> list[Term]:
        return [self.terms[value] for value in values]

    def join(self, hint: str, values: Sequence[SSAValue], *leading: str) -> _Join:
        types = [*leading, *(type_of(layout_of(value.type)) for value in values)]
        self.joins.append(_Join(self.w, hint, types))
        return self.joins[-1]

    def truth(self, value: SSAValue) -> Term:
        return self.w.reinterpret(self.terms[value], layout_of(value.type), I1)

    def integer(self, value: SSAValue, bits: int | None = None) -> Term:
        return self.w.to_integer(self.terms[value], layout_of(value.type), bits)

    def reserve(self, op: ops.ReserveOp) -> None:
        w = self.w
        w.hint = _hint(op.result, "storage")
        start = self.terms[op.result] = w.value(
            "ptr", f"alloca [{op.length} x i8], align {op.alignment}"
        )
        w.clear(start, Term("i64", str(op.length)))

    def straight_line(self, block: Block) -> Operation:
        """Emits all but the terminator, and gives that."""
        *body, last = block.ops
        for op in body:
            self.w.hint = _hint(op.results[0], "t") if op.results else "t"
            if isinstance(op, ops.InstructionOp):
                if result := self.instruction(op, self.read(op.operands)):
                    self.terms[op.result] = result
            elif not isinstance(op, ops.ReserveOp | ops.AbiInput | ops.ScheduleMarker):
                self.bind(op.results, self.other(op))
        return last

    def yielded(self, block: Block) -> list[Term]:
        return self.read(self.straight_line(block).operands)

    def terminator(self, op: Operation) -> None:
        w, values = self.w, self.read(op.operands)
        if isinstance(op, ops.BranchOp):
            w.do(f"br {self.blocks[op.successors[0]].edge(values)}")
        elif isinstance(op, ops.CondBranchOp):
            condition = self.truth(op.operands[0])
            w.do(f"br {condition}, {', '.join(self.blocks[s].edge(()) for s in op.successors)}")
        elif len(values) < 2:
            w.do(f"ret {values[0] if values else 'void'}")
        else:
            packed = Term(return_type(op.operand_types), "poison")
            for index, value in enumerate(values):
                packed = w.value(packed.type, f"insertvalue {packed}, {value}, {index}")
            w.do(f"ret {packed}")

    def other(self, op: Operation) -> Sequence[Term]:
        w, operands = self.w, self.read(op.operands)
        match op:
            case ops.IfOp():
                return self.if_op(op)
            case ops.ForOp():
                return self.for_op(op)
            case ops.WhileOp():
                return self.while_op(op)
            case ops.CallOp():
                return call_function(w, self.symbols[op.callee_name], op.callee, operands)
            case ops.AssumeOp():
                return operands[: len(op.results)]
            case StorageUser():
                return self.storage(op, operands)
        result = layout_of(op.results[0].type)
        if isinstance(op, ops.CopyOp) or op.operand_types == op.result_types:
            return [w.reinterpret(operands[0], layout_of(op.operands[0].type), result)]
        if isinstance(op, ops.SliceOp):
            shifted = w.binary(
                "lshr", self.integer(op.operands[0]), op.offset * unit_bits(op.result)
            )
            return [w.from_integer(shifted, result)]
        assert isinstance(op, ops.ConcatOp)
        joined, position = Term(f"i{result.bits}", "0"), 0
        for part in op.operands:
            joined = w.binary(
                "or", joined, w.binary("shl", self.integer(part, result.bits), position)
            )
            position += layout_of(part.type).bits
        return [w.from_integer(joined, result)]

    def storage(self, op: StorageUser, operands: Sequence[Term]) -> Sequence[Term]:
        w = self.w
        pointer = w.offset(operands[-1], op.offset)
        if not isinstance(op, Transfer):
            return [w.reinterpret(pointer, POINTER, layout_of(op.result.type))]
        if op.overrun:
            w.trap_if(Term("i1", "true"), op, op.overrun)
        if op.results:
            return [w.load(layout_of(op.register.type), pointer)]
        w.store(operands[0], layout_of(op.register.type), pointer)
        return []

    def if_op(self, op: ops.IfOp) -> Sequence[Term]:
        w, condition = self.w, self.truth(op.condition)
        done, labels = self.join("endif", op.results), [w.fresh("then"), w.fresh("else")]
        w.do(f"br {condition}, label {labels[0]}, label {labels[1]}")
        for label, block in zip(labels, (op.then_block, op.else_block), strict=True):
            w.start_block(label)
            w.do(f"br {done.edge(self.yielded(block) if block else ())}")
        return done.start()

    def while_op(self, op: ops.WhileOp) -> Sequence[Term]:
        w, header = self.w, self.join("while", op.header_args)
        w.do(f"br {header.edge(self.read(op.inits))}")
        self.bind(op.header_args, header.start())
        forwarded = self.yielded(op.before)[1:]
        body, done = w.fresh("do"), w.fresh("endwhile")
        w.do(f"br {self.truth(op.condition)}, label {body}, label {done}")
        w.start_block(body)
        self.bind(op.body_args, forwarded)
        w.do(f"br {header.edge(self.yielded(op.after))}")
        w.start_block(done)
        return forwarded

    def for_op(self, op: ops.ForOp) -> Sequence[Term]:
        """Tested at the bottom, in ways that stay right when the counter's next value wraps."""
        w, (counter, *bounds, signed) = self.w, op.bounds
        lower, upper, step = map(self.integer, bounds)
        sign, stride = "s" if signed else "u", op.constant_bound(op.bounds.step) or 0
        if stride > 0:
            reach = w.binary("sub", w.binary("sub", upper, lower), 1)
            trips = w.binary("add", w.binary("udiv", reach, stride), 1)
            end = upper if stride == 1 else w.binary("add", lower, w.binary("mul", trips, stride))
        else:
            w.trap_if(w.compare(f"{sign}le", step, 0), op, STEP_NOT_POSITIVE)
            end = w.call_external(step.type, f"llvm.{sign}sub.sat.{step.type}", upper, step)
        body, done = self.join("for", op.results, lower.type), self.join("endfor", op.results)
        inits, enters = self.read(op.inits), w.compare(f"{sign}lt", lower, upper)
        w.do(f"br {enters}, {body.edge([lower, *inits])}, {done.edge(inits)}")
        index, *carried = body.start()
        self.bind(op.body.args, [w.from_integer(index, layout_of(counter.type)), *carried])
        carried, w.hint = self.yielded(op.body), "next"
        never_wraps = w.optimized and stride == 1
        following = w.binary(f"add n{sign}w" if never_wraps else "add", index, step)
        again = (
            w.compare("ne", following, end) if stride > 0 else w.compare(f"{sign}lt", index, end)
        )
        edges = f"{body.edge([following, *carried])}, {done.edge(carried)}"
        w.do(f"br {again}, {edges}{self.wishes(op)}")
        return done.start()

    def wishes(self, op: ops.ForOp) -> str:
        """What pipeline-loops asks of LLVM's vectorizer, which decides whether it is legal."""
        clause, module = op.dictionary("schedule"), self.w.module
        if not self.w.optimized or clause.get("interleave") not in (2, 4, 8, 16):
            return ""
        wishes = [f'!"llvm.loop.interleave.count", i32 {clause["interleave"]:.0f}']
        wishes += [KEEP_ORDER] if clause.get("keep_order") else []
        loop, *nodes = module.node(), *(module.node(f"!{{{each}}}") for each in wishes)
        module.metadata[loop] = f"distinct !{{{', '.join(f'!{n}' for n in (loop, *nodes))}}}"
        return f", !llvm.loop !{loop}"
