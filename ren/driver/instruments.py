"""The instrumentations behind `ren-opt`'s dumps, timing, statistics and reproducers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

from xdsl.ir import Operation

from ren.driver.pass_manager import Instrumentation
from ren.driver.pipeline import Pass, Pipeline
from ren.driver.symbols import symbol_name
from ren.driver.text import print_ir
from ren.driver.verify import name_of


def _outermost(op: Operation) -> Operation:
    while (parent := op.parent_op()) is not None:
        op = parent
    return op


def _banner(title: str) -> str:
    rule = f"==={'-' * 73}===\n"
    return f"{rule}{f'... {title} ...'.center(79).rstrip()}\n{rule}"


@dataclass
class Dumps(Instrumentation):
    write: Callable[[str], None]
    show: Callable[[Operation], str]
    before: Callable[[Pass], bool]
    after: Callable[[Pass], bool]
    only_changes: bool = False
    only_failures: bool = False
    module_scope: bool = False
    _unchanged: str = field(default="", init=False)

    def watches(self, step: Pass) -> bool:
        return self.before(step) or self.after(step)

    def before_pass(self, step: Pass, op: Operation) -> None:
        if self.only_changes and self.after(step):
            self._unchanged = print_ir(op)
        if self.before(step):
            self._dump(f"Before {step.label}", op, self.show)

    def after_pass(self, step: Pass, op: Operation) -> None:
        if self.only_failures or not self.after(step):
            return
        if not self.only_changes or print_ir(op) != self._unchanged:
            self._dump(f"After {step.label}", op, self.show)

    def after_failed_pass(self, step: Pass, op: Operation) -> None:
        if self.only_failures or self.after(step):
            # Only the generic form can be trusted with invalid IR.
            title = step.label.replace(" (", " Failed (")
            self._dump(f"After {title}", op, lambda op: print_ir(op, generic=True))

    def _dump(self, title: str, op: Operation, show: Callable[[Operation], str]) -> None:
        if self.module_scope:
            symbol = symbol_name(op)
            title += f" ('{op.name}' operation{f': @{symbol}' if symbol else ''})"
            op = _outermost(op)
        self.write(f"// -----// IR Dump {title} //----- //\n{show(op)}\n")


class Timing(Instrumentation):
    """Wall time of each pass, its verification included, and of the stages around them."""

    def __init__(self) -> None:
        self._created = self._pass_started = perf_counter()
        self._stages: dict[str, float] = defaultdict(float)
        self._passes: dict[int, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = perf_counter()
        try:
            yield
        finally:
            self._stages[name] += perf_counter() - started

    def before_pass(self, step: Pass, op: Operation) -> None:
        self._pass_started = perf_counter()

    def after_pass(self, step: Pass, op: Operation) -> None:
        self._passes[id(step)] += perf_counter() - self._pass_started

    after_failed_pass = after_pass

    def report(self, pipeline: Pipeline, *, as_list: bool) -> str:
        total = perf_counter() - self._created
        rows = [("Parser", self._stages["Parser"])]
        rows += self._summed(pipeline) if as_list else self._tree(pipeline, "")
        rows += [("Output", self._stages["Output"])]
        if as_list:
            rows.sort(key=lambda row: -row[1])
        rest = total - sum(self._stages.values()) - sum(self._passes.values())
        rows += [("Rest", rest), ("Total", total)]
        return (
            f"{_banner('Execution time report')}  Total Execution Time: {total:.4f} seconds\n\n"
            "  ----Wall Time----  ----Name----\n"
        ) + "".join(f"  {time:8.4f} ({time / total:6.1%})  {name}\n" for name, time in rows)

    def _summed(self, pipeline: Pipeline) -> list[tuple[str, float]]:
        seconds: dict[str, float] = defaultdict(float)
        for _, step in pipeline.passes():
            seconds[step.label] += self._passes[id(step)]
        return list(seconds.items())

    def _tree(self, pipeline: Pipeline, indent: str) -> list[tuple[str, float]]:
        rows = []
        for item in pipeline.items:
            if isinstance(item, Pass):
                rows.append((indent + item.label, self._passes[id(item)]))
            else:
                total = sum(seconds for _, seconds in self._summed(item))
                rows.append((f"{indent}'{item.anchor}' Pipeline", total))
                rows += self._tree(item, indent + "  ")
        return rows


class Statistics(Instrumentation):
    """How many ops of each kind a pass found, and how many it left."""

    def __init__(self) -> None:
        self._found: dict[int, Counter[str]] = defaultdict(Counter)
        self._left: dict[int, Counter[str]] = defaultdict(Counter)

    def before_pass(self, step: Pass, op: Operation) -> None:
        self._found[id(step)].update(map(name_of, op.walk()))

    def after_pass(self, step: Pass, op: Operation) -> None:
        self._left[id(step)].update(map(name_of, op.walk()))

    after_failed_pass = after_pass

    def report(self, pipeline: Pipeline) -> str:
        lines = []
        for _, step in pipeline.passes():
            found, left = self._found[id(step)], self._left[id(step)]
            rows = [(found.total(), "ops-before"), (left.total(), "ops-after")]
            rows += [(count, f"fewer {name}") for name, count in sorted((found - left).items())]
            rows += [(count, f"more {name}") for name, count in sorted((left - found).items())]
            width = max(len(str(count)) for count, _ in rows)
            lines += [f"{step.label}\n", *(f"  (S) {n:{width}} {what}\n" for n, what in rows)]
        return _banner("Pass statistics report") + "".join(lines)


class LastPass(Instrumentation):
    """Keeps the pass that is running and the module as that pass found it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._anchors = {id(step): anchors for anchors, step in pipeline.passes()}
        self.pipeline: Pipeline | None = None
        self.ir = ""

    def before_pass(self, step: Pass, op: Operation) -> None:
        *outer, inner = self._anchors[id(step)]
        self.pipeline = Pipeline(inner, (step,))
        for anchor in reversed(outer):
            self.pipeline = Pipeline(anchor, (self.pipeline,))
        self.ir = print_ir(_outermost(op), locations=True)
