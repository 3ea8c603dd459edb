"""`loop.program`: prologue, kernel and epilogue with their waits and barriers, held to V1 to V8."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.traits import NoTerminator

from ren.dialects.locations import InvalidOp, note_at
from ren.dialects.loop.body import BodyResult, Names, checked_ops
from ren.dialects.loop.schedules import IssueOp, Step
from ren.loops import (
    Entry,
    EntryKind,
    LoopBody,
    LoopError,
    Program,
    globals_per_block,
    verify_program,
)


class CountedStep(Step):
    HEAD: ClassVar[str] = "#value"

    value = prop_def(IntegerAttr)


@irdl_op_definition
class WaitVmOp(CountedStep):
    """Waits until at most `value` ticks of global loads are outstanding."""

    name = "loop.wait_vm"


@irdl_op_definition
class WaitLgkmOp(CountedStep):
    """Waits until at most `value` ticks of shared-memory traffic are outstanding."""

    name = "loop.wait_lgkm"


@irdl_op_definition
class SetPriorityOp(CountedStep):
    """Sets the warp's priority to `value`."""

    name = "loop.set_prio"


@irdl_op_definition
class BarrierOp(Step):
    """Waits until all the warps of the workgroup have come here."""

    name = "loop.barrier"


@irdl_op_definition
class ScheduleBarrierOp(Step):
    """Tells a later compiler to move nothing across it."""

    name = "loop.schedule_barrier"


STEPS: dict[EntryKind, type[Step]] = {
    EntryKind.OP: IssueOp,
    EntryKind.WAIT_VM: WaitVmOp,
    EntryKind.WAIT_LGKM: WaitLgkmOp,
    EntryKind.SET_PRIO: SetPriorityOp,
    EntryKind.BARRIER: BarrierOp,
    EntryKind.SCHEDULE_BARRIER: ScheduleBarrierOp,
}
_KINDS = {step: kind for kind, step in STEPS.items()}


@irdl_op_definition
class ProgramOp(BodyResult):
    """Prologue, kernel and epilogue of a double-buffered loop, with their waits and barriers."""

    name = "loop.program"
    OPTIONS: ClassVar[tuple[str, ...]] = ("max_globals_per_block", "num_k_mmas")
    REGION_LABELS: ClassVar[tuple[str, ...]] = ("prologue", "kernel", "epilogue")

    max_globals_per_block = opt_prop_def(IntegerAttr)
    num_k_mmas = opt_prop_def(IntegerAttr)
    prologue = region_def("single_block")
    kernel = region_def("single_block")
    epilogue = region_def("single_block")
    traits = traits_def(NoTerminator())

    @staticmethod
    def from_program(graph: LoopBody, program: Program, **options: int | None) -> ProgramOp:
        def step(entry: Entry) -> Step:
            if (kind := STEPS[entry.kind]) is IssueOp:
                return kind.of(node=graph.ops[entry.value].name)
            return kind.of(value=entry.value) if issubclass(kind, CountedStep) else kind.of()

        phases = (program.prologue, program.kernel, program.epilogue)
        return ProgramOp.of(*(list(map(step, phase)) for phase in phases), **options)

    def program(self, graph: LoopBody) -> Program:
        names = Names(graph.ops)

        def entry(step: Step) -> Entry:
            if isinstance(step, IssueOp):
                return Entry(EntryKind.OP, names.index(step.node, step))
            return Entry(_KINDS[type(step)], **step.values)

        prologue, kernel, epilogue = (
            list(map(entry, checked_ops(self, region, *_KINDS))) for region in self.regions
        )
        return Program(prologue, kernel, epilogue)

    def summary(self) -> Sequence[str]:
        graph = self.owner.graph()
        program = self.program(graph)
        sizes = ", ".join(f"{len(getattr(program, phase))} {phase}" for phase in self.REGION_LABELS)
        order = [entry.value for entry in program.kernel if entry.kind == EntryKind.OP]
        return [f"entries: {sizes}", f"global loads per block {globals_per_block(graph, order)}"]

    def verify_(self) -> None:
        graph = self.owner.graph()
        try:
            faults = verify_program(graph, self.program(graph), **self.values)
        except LoopError as error:
            raise InvalidOp(self, error.diagnostics[0].message) from None
        if faults:
            issued = {op.node.data: op for op in self.kernel.ops if isinstance(op, IssueOp)}
            first, *others = (
                (
                    issued.get(graph.ops[fault.ops[-1]].name, self) if fault.ops else self,
                    fault.message,
                )
                for fault in faults
            )
            notes = (note_at(op, f"also breaks {message}") for op, message in others)
            raise InvalidOp(first[0], f"breaks {first[1]}", *notes)
