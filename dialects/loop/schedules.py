"""`loop.ordering` and `loop.schedule`, which the verifier holds to their body's graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.irdl import irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.traits import NoTerminator

from ren import loops
from ren.dialects.locations import InvalidOp, note_at
from ren.dialects.loop.body import BodyResult, EdgeOp, Names, checked_ops
from ren.dialects.loop.syntax import LoopOp
from ren.errors import Diagnostic
from ren.loops.checks import broken_half_rules
from ren.loops.explain import verdict
from ren.loops.schedule import SETTINGS

_HALF_RULES = {
    "H1": "half 0 does not come wholly before half 1",
    "H2": "an op follows its half's last COMPUTE without depending on one",
    "H3": "a block has more global loads than max_globals_per_block",
}


class Step(LoopOp):
    """One line of an ordering, a schedule or a program."""

    def verify_(self) -> None:
        if not isinstance(self.parent_op(), BodyResult):
            raise InvalidOp(self, "must be inside a loop.ordering, loop.schedule or loop.program")


@irdl_op_definition
class IssueOp(Step):
    """Issues an op, at this place in an ordering or a program."""

    name = "loop.issue"
    HEAD: ClassVar[str] = "@node"

    node = prop_def(StringAttr)


@irdl_op_definition
class StartOp(Step):
    """The cycle at which an op starts, counted from the start of its iteration."""

    name = "loop.start"
    HEAD: ClassVar[str] = "@node at #time"

    node = prop_def(StringAttr)
    time = prop_def(IntegerAttr)


def _each_op_once(
    owner: LoopOp, graph: loops.LoopBody, steps: Sequence[IssueOp | StartOp]
) -> dict[int, IssueOp | StartOp]:
    names, found = Names(graph.ops), dict[int, IssueOp | StartOp]()
    for step in steps:
        if (first := found.setdefault(names.index(step.node, step), step)) is not step:
            raise InvalidOp(
                step, f"repeats '{step.node.data}'", note_at(first, "the first is here")
            )
    for index, op in enumerate(graph.ops):
        if index not in found:
            raise InvalidOp(owner, f"leaves out '{op.name}'")
    return found


@irdl_op_definition
class OrderingOp(BodyResult):
    """An order of issue. `halves = 1` and the limits are constraints that it must meet."""

    name = "loop.ordering"
    OPTIONS: ClassVar[tuple[str, ...]] = (
        "halves",
        "max_globals_per_block",
        "lds_contention_penalty",
        "max_vgpr",
    )
    REGION_LABELS: ClassVar[tuple[str, ...]] = ("",)

    halves = opt_prop_def(IntegerAttr)
    max_globals_per_block = opt_prop_def(IntegerAttr)
    lds_contention_penalty = opt_prop_def(IntegerAttr)
    max_vgpr = opt_prop_def(IntegerAttr)
    steps = region_def("single_block")
    traits = traits_def(NoTerminator())

    def order(self, graph: loops.LoopBody) -> list[int]:
        return list(_each_op_once(self, graph, list(checked_ops(self, self.steps, IssueOp))))

    def summary(self) -> Sequence[str]:
        graph = self.owner.graph()
        order = self.order(graph)
        cost = loops.evaluate(graph, order, self.values.get("lds_contention_penalty", 0))
        lines = [f"order {order}", f"makespan {cost.makespan}, vgpr_peak {cost.vgpr_peak}"]
        halves = (order[: len(order) // 2], order[len(order) // 2 :])
        parts = [
            loops.globals_per_block(graph, part)
            for part in (halves if self.values.get("halves") else [order])
        ]
        if any(parts):
            lines.append(f"global loads per block {' and '.join(map(str, parts))}")
        return lines

    def verify_(self) -> None:
        graph, values = self.owner.graph(), self.values
        for key, value in values.items():
            if value < 0:
                raise InvalidOp(self, f"has {key} {value}, which must not be negative")
        position = {op: place for place, op in enumerate(self.order(graph))}
        for edge, written in zip(graph.edges, self.owner.all_of(EdgeOp), strict=True):
            if edge.distance == 0 and position[edge.consumer] < position[edge.producer]:
                raise InvalidOp(
                    list(self.steps.ops)[position[edge.consumer]],
                    f"puts '{written.consumer.data}' before its producer '{written.producer.data}'",
                    note_at(written, "the dependence is here"),
                )
        limit = values.get("max_globals_per_block", 0)
        if limit and not values.get("halves"):
            raise InvalidOp(self, "has a max_globals_per_block, which needs halves = 1")
        if values.get("halves") and (broken := broken_half_rules(graph, list(position), limit)):
            raise InvalidOp(self, f"breaks {broken[0]}: {_HALF_RULES[broken[0]]}")
        peak = loops.evaluate(graph, list(position)).vgpr_peak
        if peak > values.get("max_vgpr", peak):
            raise InvalidOp(self, f"breaks H4: vgpr_peak is {peak}, above max_vgpr")


@irdl_op_definition
class ScheduleOp(BodyResult):
    """A modulo schedule. `lower_bound` is a scheduler's word that no smaller II is possible."""

    name = "loop.schedule"
    OPTIONS: ClassVar[tuple[str, ...]] = SETTINGS
    REGION_LABELS: ClassVar[tuple[str, ...]] = ("",)

    ii = prop_def(IntegerAttr)
    lower_bound = opt_prop_def(IntegerAttr)
    register_limit = opt_prop_def(IntegerAttr)
    max_stages = opt_prop_def(IntegerAttr)
    steps = region_def("single_block")
    traits = traits_def(NoTerminator())

    @staticmethod
    def from_schedule(graph: loops.LoopBody, schedule: loops.ModuloSchedule) -> ScheduleOp:
        starts = zip(graph.ops, schedule.start, strict=True)
        steps = [StartOp.of(node=op.name, time=time) for op, time in starts]
        return ScheduleOp.of(steps, **schedule.settings(graph))

    def schedule(self, graph: loops.LoopBody) -> loops.ModuloSchedule:
        """Raises `InvalidOp` at the first start that breaks C2 or C4."""
        values = self.values
        step = _each_op_once(self, graph, list(checked_ops(self, self.steps, StartOp)))
        ii, start = values["ii"], [step[op].values["time"] for op in range(len(graph.ops))]
        if ii < 1:
            raise InvalidOp(self, f"has ii {ii}, which must be at least 1")
        faults: list[tuple[LoopOp, str]] = []
        notes: list[Diagnostic] = []
        for late in loops.check_dependences(graph, ii, start):
            faults.append((step[graph.edges[late.edge].consumer], late.message))
            notes = notes or [
                note_at(self.owner.all_of(EdgeOp)[late.edge], "the dependence is here")
            ]
        faults += [(step[c.ops[-1]], c.message) for c in loops.check_resources(graph, ii, start)]
        if faults:
            notes += [note_at(op, f"also breaks {message}") for op, message in faults[1:]]
            raise InvalidOp(faults[0][0], f"breaks {faults[0][1]}", *notes)
        if (first := min(start, default=0)) != 0:
            raise InvalidOp(step[start.index(first)], "is the earliest start, so it must be at 0")
        try:
            return loops.ModuloSchedule.of(graph, start=start, **values)
        except loops.LoopError as error:
            raise InvalidOp(self, f"contradicts itself: {error}") from None

    def summary(self) -> Sequence[str]:
        graph = self.owner.graph()
        schedule = self.schedule(graph)
        return [
            f"II {schedule.ii} ({verdict(schedule)}), MII {loops.mii(graph)}",
            f"stages {schedule.stages}, length {schedule.length}, MaxLive {schedule.max_live}",
        ]

    def verify_(self) -> None:
        self.schedule(self.owner.graph())
