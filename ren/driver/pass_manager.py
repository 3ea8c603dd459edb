"""Running a pipeline, with verification and instrumentation around each pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import DiagnosticException

from ren.dialects.locations import InvalidOp, diagnostic_at, error_at
from ren.dialects.symbols import announce_symbol, symbol_name
from ren.driver.context import new_context
from ren.driver.pipeline import ANY_OP, MODULE, Pass, Pipeline, parse_pipeline
from ren.driver.symbols import dependencies, rename_apart, surroundings
from ren.driver.verify import verify
from ren.errors import Diagnostic, RenError
from ren.passes.registry import PassInfo
from ren.support.collector import collector_paused
from ren.support.rounding import rounding_to_nearest

if TYPE_CHECKING:
    from ren.passes.forms import FormPass


class Instrumentation:
    """Override what you need. `op` is the module, or the anchor op in a nested pipeline.

    Raising a `RenError` from a method stops the pipeline.
    """

    def watches(self, step: Pass) -> bool:
        """Steps that nothing watches run together, with no ops made between them."""
        return True

    def before_pass(self, step: Pass, op: Operation) -> None:
        pass

    def after_pass(self, step: Pass, op: Operation) -> None:
        """The pass has run, and the verifier has accepted what it left."""

    def after_failed_pass(self, step: Pass, op: Operation) -> None:
        """`op` may be invalid."""


@rounding_to_nearest
def run_pipeline(
    module: ModuleOp,
    pipeline: str | Sequence[str | ModulePass] | Pipeline,
    *,
    instrumentations: Sequence[Instrumentation] = (),
    verify_each: bool = True,
) -> None:
    """Transform `module` in place. A pipeline is written as for `ren-opt -p`."""
    if isinstance(pipeline, str):
        pipeline = parse_pipeline(pipeline)
    elif not isinstance(pipeline, Pipeline):
        pipeline = Pipeline(MODULE, tuple(item for part in pipeline for item in _items(part)))
    if pipeline.anchor not in (MODULE, ANY_OP):
        problem = f"can't run '{pipeline.anchor}' pass manager on '{MODULE}' op"
        raise RenError(f"{problem}; write '{MODULE}({pipeline})'")
    _Runner(new_context(), instrumentations, verify_each).run(pipeline, _Module(module))


def _items(part: str | ModulePass) -> tuple[Pass | Pipeline, ...]:
    if isinstance(part, str):
        return parse_pipeline(part).items
    return (Pass(PassInfo.of(type(part)), part),)


@dataclass(frozen=True)
class _Steps(ModulePass):
    name = "steps"
    steps: tuple[FormPass, ...]

    @property
    def ends_in_plans(self) -> bool:
        """Those have a checker of their own, which is many times faster than verifying ops."""
        return self.steps[-1].gives_plan

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        from ren.passes.conversion import apply_steps

        with collector_paused():
            apply_steps(op, self.steps)


class _Module:
    """A module for passes to run on."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module

    @property
    def op(self) -> Operation:
        return self.module

    def apply(self, step: Pass, context: Context) -> None:
        step.configured.apply(context, self.module)


class _Function(_Module):
    """A function for passes to run on.

    Passes take modules, so for each pass it moves into a module of its own, which has copies of
    the symbols that it refers to, unless the passes declare `function_local = True`. Whatever
    the pass leaves of it moves back.
    """

    def __init__(self, function: Operation, home: Operation, needed: list[Operation]) -> None:
        super().__init__(ModuleOp(needed, home.attributes))
        self.module.location = home.location
        self._home = home
        self._borrowed = {symbol_name(op) for op in needed}
        self._name, self._ops = symbol_name(function), [function]

    @property
    def op(self) -> Operation:
        return self._ops[0] if len(self._ops) == 1 else self._home

    def apply(self, step: Pass, context: Context) -> None:
        if not self._ops:
            return
        if getattr(step.configured, "needs_whole_module", False):
            problem = f"pass '{step.name}' needs the whole module, so it cannot be nested"
            raise error_at(self.op, f"{problem} in '{self.op.name}(...)'")
        block, following = self._ops[-1].parent, self._ops[-1].next_op
        assert block is not None
        self.module.body.block.add_ops([block.detach_op(op) for op in self._ops])
        try:
            super().apply(step, context)
        finally:
            self._ops = self._own_ops(block)
            for op in self._ops:
                self.module.body.block.detach_op(op)
            if following is None:
                block.add_ops(self._ops)
            else:
                block.insert_ops_before(self._ops, following)
            for op in self._ops:
                announce_symbol(op)

    def _own_ops(self, home: Block) -> list[Operation]:
        """Without the functions that were made for the copies, and with names that are free."""
        copies = {op for op in self.module.ops if symbol_name(op) in self._borrowed}
        ops = [op for op in self.module.ops if op not in copies]
        new = {op.sym_name.data: op for op in ops if isinstance(op, FuncOp)}
        new.pop(self._name or "", None)
        if not new:
            return ops
        theirs = {each for op in copies for each in dependencies(op, new)}
        theirs -= {each for op in ops if op not in theirs for each in dependencies(op, new)}
        for function in new.values():
            if function not in theirs:
                rename_apart(function, home)
        return [op for op in ops if op not in theirs]


@dataclass
class _Runner:
    context: Context
    instrumentations: Sequence[Instrumentation]
    verify_each: bool

    def run(self, pipeline: Pipeline, subject: _Module) -> None:
        for item in self._joined(pipeline.items):
            if isinstance(item, Pass):
                self._run_pass(item, subject)
            else:
                for inner in _anchored(item, subject.op):
                    self.run(item, inner)

    def _joined(self, items: Sequence[Pass | Pipeline]) -> Iterator[Pass | Pipeline]:
        """With each run of Ren's own unwatched steps as one pass."""

        def unwatched_step(item: Pass | Pipeline) -> FormPass | None:
            if not isinstance(item, Pass) or not isinstance(item.info.target, str):
                return None
            is_watched = any(each.watches(item) for each in self.instrumentations)
            return None if is_watched else getattr(item.configured, "step", None)

        for are_steps, run in groupby(items, lambda item: unwatched_step(item) is not None):
            if not are_steps:
                yield from run
            elif steps := tuple(filter(None, map(unwatched_step, run))):
                name = ",".join(step.name for step in steps)
                yield Pass(PassInfo(name, _Steps, ""), _Steps(steps))

    def _run_pass(self, step: Pass, subject: _Module) -> None:
        watching = () if isinstance(step.configured, _Steps) else self.instrumentations
        for instrumentation in watching:
            instrumentation.before_pass(step, subject.op)
        try:
            self._apply(step, subject)
        except Exception:
            for instrumentation in reversed(watching):
                instrumentation.after_failed_pass(step, subject.op)
            raise
        for instrumentation in reversed(watching):
            instrumentation.after_pass(step, subject.op)

    def _apply(self, step: Pass, subject: _Module) -> None:
        try:
            subject.apply(step, self.context)
        except InvalidOp as fault:
            message = f"'{fault.op.name}' op {fault.message}"
            raise error_at(fault.op, message, *fault.notes) from fault
        except DiagnosticException as error:
            raise error_at(subject.op, f"pass '{step.name}' failed: {error}") from error
        is_checked = isinstance(step.configured, _Steps) and step.configured.ends_in_plans
        if is_checked or not self.verify_each:
            return
        try:
            verify(subject.op)
        except RenError as error:
            blame = Diagnostic(f"the IR was left like this by pass '{step.name}'", severity="note")
            faults = (replace(fault, notes=(*fault.notes, blame)) for fault in error.diagnostics)
            raise RenError(*faults) from None


def _anchored(pipeline: Pipeline, parent: Operation) -> list[_Module]:
    """The ops directly in `parent` that a nested pipeline runs on."""
    children = [op for region in parent.regions for block in region.blocks for op in block.ops]
    local = all(getattr(step.configured, "function_local", False) for _, step in pipeline.passes())
    anchor = pipeline.anchor
    subjects: list[_Module] = []
    for op in children:
        if op.name != anchor and not (anchor == ANY_OP and op.has_trait(IsolatedFromAbove)):
            continue
        if isinstance(op, ModuleOp):
            subjects.append(_Module(op))
        elif op.has_trait(IsolatedFromAbove) and not op.operands:
            subjects.append(_Function(op, parent, [] if local else surroundings(op)))
        else:
            message = f"'{op.name}' op cannot anchor a pass pipeline: it is not isolated from above"
            raise RenError(diagnostic_at(op, message))
    return subjects
