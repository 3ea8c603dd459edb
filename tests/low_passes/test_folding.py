"""Each instruction's folds, against the interpreter on the unfolded instruction."""

from itertools import product

import pytest

from ren.backends.low_interpreter import Interpreter
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import from_bits
from ren.dialects.low.builder import Builder
from ren.dialects.low.descriptors import descriptor_set, layout_of
from ren.driver import parse, run_pipeline
from ren.errors import RenError


def binary_instructions():
    for name in ("ren.portable", "spirv.logical.core", "x86.scalar.core"):
        for each in descriptor_set(name).descriptors:
            layout, slots = each.semantic.layout, each.operands
            sampled = str(layout) in ("i32", "v2i64", "i1", "f32") and not each.immediates
            if sampled and len(slots) == 2 and slots[0] == slots[1] and slots[0].type:
                yield pytest.param(name, each, id=each.key)


def outcome(module, name, value):
    try:
        return repr(Interpreter(module).call(name, value))
    except RenError as error:
        return error.diagnostics[0].message


@pytest.mark.parametrize(("set_name", "descriptor"), list(binary_instructions()))
def test_folds_agree_with_execution(set_name, descriptor):
    builder, type_ = Builder(set_name), descriptor.operands[0].type
    layout = layout_of(type_)
    literals = [0.0, -0.0, 1.0] if layout.is_float else [0, 1, -1]
    if ops.make_constant(builder.descriptor_set, type_, literals[0]) is None:
        literals = []
    pairs = list(product([None, *literals], repeat=2))
    for number, pair in enumerate(pairs):
        with builder.function(f"f{number}", {"x": type_}, [descriptor.results[0].type]) as (x,):
            made = [
                ops.make_constant(builder.descriptor_set, type_, n) for n in pair if n is not None
            ]
            constants = iter([builder.insert(op)[0] for op in made])
            operands = [x if each is None else next(constants) for each in pair]
            builder.return_(builder.emit(descriptor.mnemonic, *operands))
    folded = builder.module.clone()
    run_pipeline(folded, "canonicalize")
    values = [
        from_bits(bits, layout) for bits in (0, 7, 1 << layout.bits - 1, (1 << layout.bits) - 1)
    ]
    for number, value in product(range(len(pairs)), values):
        name = f"f{number}"
        assert outcome(folded, name, value) == outcome(builder.module, name, value), pairs[number]


def test_unrolling_refuses_a_factor_below_one():
    with pytest.raises(RenError, match="factor must be at least 1"):
        run_pipeline(parse(""), "unroll-loops{factor=0}")
