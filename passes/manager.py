"""Runs steps on the working forms. Nothing here needs xdsl."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from ren.ir import Node
from ren.ir.function import Function
from ren.ir.plan import Plan
from ren.ir.rewrite import Observer
from ren.ir.stages import first_unready
from ren.passes.forms import Form, FormPass, Refusal
from ren.passes.pipelines import PIPELINES, UNOPTIMIZED
from ren.passes.registry import find_passes
from ren.support.progress import progress


@cache
def step_named(name: str) -> FormPass:
    (info,) = find_passes(name) or ()
    step = info.resolve()
    assert isinstance(step, FormPass)
    return step


def run_steps(
    subject: Function | Plan, steps: Iterable[FormPass], observer: Observer | None = None
) -> Function | Plan:
    """A plan has been through the steps on graphs, so they leave it alone."""
    done: set[str | None] = {None}
    for step in steps:
        progress(step.name)
        if isinstance(subject, Function):
            if step.needs not in done:
                _require(step, subject.root)
            subject = _run_on_function(step, subject, observer)
        elif step.form is Form.PLAN:
            subject = step.run(subject, None)
        done.add(step.name)
    return subject


def _require(step: FormPass, root: Node) -> None:
    needs = f"'{step.name}' needs '{{}}' to run first"
    if step.form is Form.PLAN:
        raise Refusal(needs.format(step.needs), None)
    if unready := first_unready(root, step.needs or ""):
        raise Refusal(f"{needs.format(unready.missing)}: {unready.found}", unready.node)


def _run_on_function(
    step: FormPass, function: Function, observer: Observer | None
) -> Function | Plan:
    if step.form is Form.GRAPH:
        return function.rewritten(step.run, observer)
    result: Function | Plan = step.run(function, observer)
    return result


def plan_for(routine: Function | Plan, *, optimize: bool = True) -> Plan:
    """Of a function that makes no calls. A step that it has been through changes nothing."""
    if isinstance(routine, Plan):
        return routine
    places = dict(routine.places)

    def keep_place(before: Node, after: Node) -> None:
        if before in places:
            places.setdefault(after, places[before])

    names = PIPELINES["ren-optimize"] if optimize else UNOPTIMIZED
    try:
        plan = run_steps(routine, map(step_named, names), keep_place if places else None)
    except Refusal as refusal:
        located = Function(routine.name, routine.args, routine.root, places)
        raise located.error_at(refusal.node or routine.root, refusal.reason) from None
    assert isinstance(plan, Plan)
    return plan
