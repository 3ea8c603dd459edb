"""A package that adds one of each thing that a plug-in can."""

from dataclasses import dataclass

from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ren.backends.python import PythonBackend
from ren.dialects.low import descriptors
from ren.dialects.low.semantics import Layout, Opcode, uniform
from ren.dialects.ring.builder import RingBuilder
from ren.driver import register_dialect, register_pass


@irdl_op_definition
class SquareOp(IRDLOperation):
    name = "acme.square"
    input = operand_def()
    result = result_def()


@register_pass
@dataclass(frozen=True)
class LowerAcme(ModulePass):
    name = "lower-acme"

    def apply(self, ctx, op):
        for square in [each for each in op.walk() if isinstance(each, SquareOp)]:
            b = RingBuilder(InsertPoint.before(square))
            Rewriter.replace_op(square, [], [b.intt(b.mul(square.input, square.input))])


def bytes_only():
    byte, slot = Layout("i8"), descriptors.Slot(("acme.r",))
    semantic = uniform(Opcode.ADD, byte, 2)
    add = descriptors.Descriptor("acme.add", "add", semantic, (slot, slot), (slot,))
    return descriptors.DescriptorSet(
        "acme.core", {"acme.r": descriptors.RegisterClass(byte)}, [add]
    )


class Backend(PythonBackend):
    def compile(self, job):
        print(f"{self.name} compiles @{job.source.name}")
        return super().compile(job)


register_dialect(Dialect("acme", [SquareOp]))
descriptors.register_descriptor_set("acme.core", "acme", "core", bytes_only)
