"""A plug-in with a dialect, and passes that show what the pass manager does."""

from dataclasses import dataclass
from typing import Literal

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    result_def,
)
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import VerifyException

from ren.dialects.locations import diagnostic_at, error_at, note_at
from ren.driver import register_dialect, register_pass
from ren.errors import report


@irdl_attr_definition
class Box(ParametrizedAttribute, TypeAttribute):
    name = "toy.box"
    size: IntAttr

    @classmethod
    def parse_parameters(cls, parser):
        with parser.in_angle_brackets():
            return [IntAttr(parser.parse_integer())]

    def print_parameters(self, printer):
        printer.print_string(f"<{self.size.data}>")

    def verify(self):
        if self.size.data < 1:
            raise VerifyException("a box holds at least one thing")

    def alias_hint(self):
        return "box"


@irdl_op_definition
class Shake(IRDLOperation):
    name = "toy.shake"
    box = operand_def(Box)
    result = result_def(Box)
    assembly_format = "$box attr-dict `:` type($box) `->` type($result)"


@irdl_op_definition
class Forgetful(IRDLOperation):
    """Its custom form loses its attributes."""

    name = "toy.forgetful"

    @classmethod
    def parse(cls, parser):
        return cls()

    def print(self, printer):
        pass


register_dialect(Dialect("toy", [Shake, Forgetful], [Box]))


def functions(module):
    return [op for op in module.walk() if op.name == "func.func"]


@register_pass
@dataclass(frozen=True)
class Tag(ModulePass):
    """Append a word to each function's tag."""

    name = "toy-tag"
    word: str = "x"
    times: int = 1
    loud: bool = False
    side: Literal["left", "right"] = "right"
    sizes: tuple[int, ...] = ()

    def apply(self, ctx, op):
        word = (self.word.upper() if self.loud else self.word) * self.times
        word += "".join(map(str, self.sizes))
        for function in functions(op):
            old = function.attributes.get("tag", StringAttr("")).data
            function.attributes["tag"] = StringAttr(
                old + word if self.side == "right" else word + old
            )


@register_pass
@dataclass(frozen=True)
class Act(ModulePass):
    """Behave, or misbehave, as told."""

    name = "toy-act"
    how: Literal["idle", "remark", "refuse", "break", "crash", "interrupt"]

    def apply(self, ctx, op):
        function = functions(op)[-1]
        last = function.body.block.last_op
        match self.how:
            case "remark":
                report(diagnostic_at(function, f"saw {len(functions(op))} functions", "remark"))
            case "refuse":
                raise error_at(function, "limb 12 is missing", note_at(last, "needed here"))
            case "break":
                function.body.block.detach_op(last)
            case "crash":
                raise KeyError("oops")
            case "interrupt":
                raise KeyboardInterrupt
