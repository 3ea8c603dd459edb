"""The order of a program's calls, and how long each of its values must stay in memory."""

from __future__ import annotations

from typing import NamedTuple

from ren.ir.function import Function
from ren.ir.node import Node
from ren.ir.op import Op
from ren.ir.routine import Call
from ren.ir.storage import viewed


class Turn(NamedTuple):
    call: Call
    sources: tuple[Node, ...]
    """Arguments, results, and views of them."""
    results: list[Node]
    once: bool
    """It reads only what is the same in every run, and writes no output."""
    released: list[Node]
    """The arguments and results that nothing needs afterwards."""


class Liveness(NamedTuple):
    turns: list[Turn]
    direct: dict[Node, int]
    """The results that are written straight into an output, with its position."""
    copied: list[tuple[Node, int]]
    """The other outputs: arguments, views and repeats."""
    kept: set[Node]
    """The results of `once` calls that every run reads. Their other results are temporaries."""

    @staticmethod
    def of(program: Function) -> Liveness:
        """`program` holds only calls and views."""
        outputs = [(output, position) for position, output in enumerate(program.root.src)]
        direct = {output: at for output, at in reversed(outputs) if output.op is Op.RESULT}
        last_use = {viewed(s)[0]: user for user in (*program.calls, program.root) for s in user.src}
        constant = {arg for arg in program.args if arg.base.arg.constant}
        turns = []
        for node in program.calls:
            call: Call = node.arg
            results, read = call.routine(node.src, *call[1:]), [viewed(s)[0] for s in node.src]
            if once := constant.issuperset(read) and direct.keys().isdisjoint(results):
                constant.update(results)
            touched = dict.fromkeys((*read, *results))
            released = [value for value in touched if last_use.get(value, node) is node]
            turns.append(Turn(call, node.src, results, once, released))
        copied = [(output, at) for output, at in outputs if direct.get(output) != at]
        read_again = [*program.root.src, *(s for it in turns if not it.once for s in it.sources)]
        kept = constant.difference(program.args).intersection(viewed(s)[0] for s in read_again)
        return Liveness(turns, direct, copied, kept)
