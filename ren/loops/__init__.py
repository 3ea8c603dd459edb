"""Loop scheduling on a plain graph of operations, with no IR. See docs/loops.md."""

from ren.loops.body import DepEdge, DepKind, LoopBody, OpNode, Tag
from ren.loops.bounds import mii, rec_mii, res_mii
from ren.loops.checks import check_dependences, check_resources, evaluate, globals_per_block
from ren.loops.drawing import dependence_graph, gantt_chart
from ren.loops.errors import BudgetExceeded, Infeasible, InvalidBody, LoopError
from ren.loops.explain import report, reservation_table
from ren.loops.modulo import modulo_schedule
from ren.loops.ordering import (
    greedy_schedule,
    optimal_schedule,
    optimal_schedule_with_halves,
    simple_greedy_schedule,
)
from ren.loops.program import Block, Entry, EntryKind, Program
from ren.loops.program_checks import verify_program
from ren.loops.schedule import ModuloSchedule
from ren.loops.sync import build_double_buffer_program, build_program_from_ldg_ordered

__all__ = [
    "Block",
    "BudgetExceeded",
    "DepEdge",
    "DepKind",
    "Entry",
    "EntryKind",
    "Infeasible",
    "InvalidBody",
    "LoopBody",
    "LoopError",
    "ModuloSchedule",
    "OpNode",
    "Program",
    "Tag",
    "build_double_buffer_program",
    "build_program_from_ldg_ordered",
    "check_dependences",
    "check_resources",
    "dependence_graph",
    "evaluate",
    "gantt_chart",
    "globals_per_block",
    "greedy_schedule",
    "mii",
    "modulo_schedule",
    "optimal_schedule",
    "optimal_schedule_with_halves",
    "rec_mii",
    "report",
    "res_mii",
    "reservation_table",
    "simple_greedy_schedule",
    "verify_program",
]
