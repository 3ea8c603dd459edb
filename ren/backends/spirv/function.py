"""The SPIR-V of a `low` function's body. Calls are inlined, as every driver would do anyway."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Block, Operation, SSAValue

from ren.backends.low_program import inputs_of
from ren.backends.spirv.barriers import Workgroup
from ren.backends.spirv.instructions import compute
from ren.backends.spirv.memory import EntryMemory
from ren.backends.spirv.writer import Term
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import ASSERTION_FAILS, STEP_NOT_POSITIVE
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops.storage import StorageUser, Transfer
from ren.dialects.low.semantics import SUBGROUP, Opcode
from ren.dialects.low.types import spell

Terms = Sequence[Term]
MAX_NESTING = 75
"""Mesa's software driver ignores conditions more than 80 deep, and guards need a few levels."""
_ACCESSES = (Opcode.LOAD, Opcode.GATHER, Opcode.STORE)


def _element_of(value: SSAValue) -> str:
    layout = layout_of(value.type)
    if layout.lanes > 1:
        owner = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
        assert owner is not None
        raise error_at(owner, f"only scalars become SPIR-V, and {spell(value.type)} is not one")
    return layout.element


class BodyEmitter:
    def __init__(self, memory: EntryMemory, threads: int) -> None:
        self.w, self.memory, self._workgroup = memory.w, memory, Workgroup(memory, threads)
        self._terms: dict[SSAValue, Term] = {}
        self._callers: list[ops.FunctionLike] = []
        self._depth = 0
        self._iterations = memory.counter() if memory.guards.iterations else None

    def call(self, function: ops.FunctionLike, arguments: Terms) -> Terms:
        if len(function.body.blocks) > 1:
            message = "SPIR-V needs structured control flow, but this function has branches"
            raise error_at(function, message)
        for op in function.walk():
            if isinstance(op, ops.ReserveOp):
                self.memory.reserve(op)
                self._terms[op.result] = self.w.constant("i64", 0)
        self._callers.append(function)
        self._bind(inputs_of(function), arguments)
        results = self._block(function.entry)
        self._callers.pop()
        return results

    def _bind(self, values: Sequence[SSAValue], terms: Terms) -> None:
        for value, term in zip(values, terms, strict=True):
            self._terms[value] = self.w.reinterpret(term, _element_of(value))

    def _read(self, values: Sequence[SSAValue]) -> list[Term]:
        return [self._terms[value] for value in values]

    def _block(self, block: Block, *arguments: Term) -> list[Term]:
        """Gives its terminator's operands."""
        if arguments:
            self._bind(block.args, arguments)
        *body, last = block.ops
        for op in body:
            if not isinstance(op, ops.ReserveOp | ops.AbiInput | ops.ScheduleMarker):
                for result in op.results:
                    _element_of(result)
                self._depth += bool(op.regions)
                if self._depth > MAX_NESTING:
                    limit = f"at most {MAX_NESTING} deep, with those around its callers"
                    raise error_at(op, f"in SPIR-V, ifs and loops can be nested {limit}")
                self._bind(op.results, self._op(op, self._read(op.operands)))
                self._depth -= bool(op.regions)
        return self._read(last.operands)

    def _op(self, op: Operation, operands: Terms) -> Terms:
        match op:
            case ops.InstructionOp():
                return self._instruction(op, operands)
            case ops.IfOp():
                return self._if(op, operands[0])
            case ops.ForOp():
                return self._for(op, operands)
            case ops.WhileOp():
                self.memory.may_have_trapped = True  # Its first region runs once more after one.
                return self._loop(
                    op,
                    operands,
                    lambda header: self._block(op.before, *header),
                    lambda forwarded: self._block(op.after, *forwarded),
                )
            case ops.CallOp():
                if op.callee in self._callers:
                    raise error_at(op, f"@{op.callee_name} is recursive, which SPIR-V forbids")
                return self.call(op.callee, operands)
            case StorageUser():
                return self._storage(op, operands)
        return operands[: len(op.results)]  # Between scalars, the rest only pass values on.

    def _instruction(self, op: ops.InstructionOp, held: Terms) -> Terms:
        w, (opcode, layout, wanted, _, predicate, *_) = self.w, op.semantic
        operands = [w.reinterpret(a, each.element) for a, each in zip(held, wanted, strict=True)]
        if opcode is Opcode.BUILTIN:
            return [self.memory.builtin(*predicate.split("."))]
        if opcode is Opcode.BARRIER:
            self._workgroup.barrier(among_subgroup=predicate == SUBGROUP)
        if opcode is Opcode.ASSERT:
            self.memory.trap_if(w.value("i1", "LogicalNot", operands[0]), op, ASSERTION_FAILS)
        if opcode in (Opcode.ASSERT, Opcode.BARRIER, Opcode.PREFETCH, Opcode.YIELD):
            return []
        if opcode.startswith("atomic"):
            raise error_at(op, f"'{op.descriptor.mnemonic}' is not translated to SPIR-V")
        if opcode not in _ACCESSES:
            return [compute(w, op, operands, self.memory.trap_if)]
        at, access = op.descriptor.addressing, op.access
        assert at is not None and access is not None
        address = operands[at.base]
        if at.index is not None:
            index = w.reinterpret(operands[at.index], "i64")
            address = w.binary("IAdd", address, w.binary("IMul", index, access.scale))
        if access.offset:
            address = w.binary("IAdd", address, access.offset)
        if op.results:
            return [self.memory.load(op, access.base, address, layout)]
        (value,) = (each for i, each in enumerate(operands) if i not in (at.base, at.index))
        self.memory.store(op, access.base, address, value)
        return []

    def _storage(self, op: StorageUser, operands: Terms) -> Terms:
        address = self.w.binary("IAdd", operands[-1], op.offset)
        if not isinstance(op, Transfer):
            return [address]
        if op.overrun:
            raise error_at(op, f"'{op.name}' {op.overrun}")
        if op.results:
            return [self.memory.load(op, op.storage, address, layout_of(op.register.type))]
        self.memory.store(op, op.storage, address, operands[0])
        return []

    def _if(self, op: ops.IfOp, condition: Term) -> Terms:
        w, condition = self.w, self._workgroup.decide(op, self.w.reinterpret(condition, "i1"))
        done, labels, edges = w.fresh(), (w.fresh(), w.fresh()), []
        w.do("SelectionMerge", done, 0)
        w.do("BranchConditional", condition, *labels)
        for label, block in zip(labels, (op.then_block, op.else_block), strict=True):
            w.start_block(label)
            edges.append([(term, w.block) for term in (self._block(block) if block else ())])
            w.do("Branch", done)
        w.start_block(done)
        return [w.value(a[0].element, "Phi", *a, *b) for a, b in zip(*edges, strict=True)]

    def _for(self, op: ops.ForOp, operands: Terms) -> Terms:
        """Whether to go on is decided before the step, which may wrap."""
        w, sign = self.w, "S" if op.bounds.signed else "U"
        lower, upper, step = (w.reinterpret(each, f"i{each.bits}") for each in operands[:3])
        if (op.constant_bound(op.bounds.step) or 0) <= 0:
            self.memory.trap_if(w.compare(f"{sign}LessThanEqual", step, 0), op, STEP_NOT_POSITIVE)

        def body(state: Terms) -> Terms:
            carried = self._block(op.body, *state)
            again = w.compare("UGreaterThan", w.binary("ISub", upper, state[0]), step)
            return [again, w.binary("IAdd", state[0], step), *carried]

        inits = [w.compare(f"{sign}LessThan", lower, upper), lower, *self._read(op.inits)]
        return self._loop(op, inits, lambda header: header, body)[1:]

    def _loop(
        self,
        op: Operation,
        inits: Terms,
        before: Callable[[Terms], Terms],
        after: Callable[[Terms], Terms],
    ) -> Terms:
        """The header tuple is the phis. The body tuple dominates both the body and the exit."""
        w, entry = self.w, self.w.block
        header, test, body, latch, done = (w.fresh() for _ in range(5))
        w.do("Branch", header)
        w.start_block(header)
        state = [Term(w.fresh(), init.element) for init in inits]
        phis = [
            w.do("Phi", w.type(a.element), a, b, entry) for a, b in zip(state, inits, strict=True)
        ]
        w.do("LoopMerge", done, latch, 0)
        w.do("Branch", test)
        w.start_block(test)
        self._count_iteration(op)
        condition, *forwarded = before(state)
        condition = w.select(self.memory.has_trapped(), 0, w.reinterpret(condition, "i1"))
        w.do("BranchConditional", self._workgroup.decide(op, condition), body, done)
        w.start_block(body)
        for phi, following in zip(phis, after(forwarded), strict=True):
            phi.extend((following.id, latch))
        w.do("Branch", latch)
        w.start_block(latch)
        w.do("Branch", header)
        w.start_block(done)
        return forwarded

    def _count_iteration(self, op: Operation) -> None:
        w, limit = self.w, self.memory.guards.iterations
        if self._iterations and limit:
            count = w.binary("IAdd", w.value("i32", "Load", self._iterations), 1)
            w.do("Store", self._iterations, count)
            message = (
                f"takes a thread past {limit} loop iterations in all, near which this Vulkan "
                "driver would silently cut its loops short"
            )
            self.memory.trap_if(w.compare("UGreaterThan", count, limit), op, message)
