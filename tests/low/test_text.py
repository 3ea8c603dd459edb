"""Reading and printing, where the exact bytes or the Python API matter."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from xdsl.utils.exceptions import VerifyException

from ren.dialects.locations import location_of
from ren.dialects.low import ops
from ren.dialects.low.interfaces import LoopLike, erase_storages, storages
from ren.dialects.low.names import name_of
from ren.dialects.low.parser import parse_low
from ren.dialects.low.printer import print_low
from ren.dialects.low.sniff import is_low
from ren.driver.text import parse, print_ir
from ren.driver.verify import verify
from ren.errors import RenError
from support.tools import require

EVERY_OP = (Path(__file__).parents[1] / "lit/dialects/low/roundtrip.loom").read_text("utf-8")
I32 = "reg<spirv.id : i32>"
EMPTY_TUPLES = """\
low.scf.while {
  low.scf.condition %condition : reg<spirv.id : i1>
} do {
  low.scf.yield
}
"""
DIFFERENT_TUPLES = f"""\
%terminal, %candidate = low.scf.while(%before = %initial : {I32}) -> ({I32}, {I32}) {{
  %next = OpIAdd %before, %one
  %keep_going = OpULessThan %next, %limit
  low.scf.condition %keep_going, %before, %next : reg<spirv.id : i1>, {I32}, {I32}
}} do(%body_state: {I32}, %body_candidate: {I32}) {{
  low.scf.yield %body_candidate : {I32}
}}
"""


def first(module, kind):
    return next(op for op in module.walk() if isinstance(op, kind))


@pytest.mark.parametrize(
    "text",
    [
        EMPTY_TUPLES,
        DIFFERENT_TUPLES,
        f"{EMPTY_TUPLES}\n{DIFFERENT_TUPLES}",
        f"// one\n{EMPTY_TUPLES}\n// two\n\n{DIFFERENT_TUPLES}",
        # Without these types the fragments would not read back as the same IR.
        "%a = test.const.i32 1 : reg<test.i32>\n%b = test.add.i32 %a, %a\n",
        "%b = low.op<test.tied.any>(%a) : (reg<test.i64>) -> reg<test.i64>\n",
        "low.return\n",
        "%b = OpIAdd %a, %a\nreturn %a, %b\n",
        f"%b = OpIAdd %a, %a\nlow.return %b, %c : {I32}, {I32}\n",
        f"low.scf.for signed [%a to %b step %c] do(%i: {I32}) {{\n}}\n",
        "barrier\n%a = const.i64 1 : reg<ren.s : i64>\n",
    ],
)
def test_fragments_come_back_byte_for_byte(text):
    module = parse(text)
    assert print_low(module) == text
    assert print_low(parse(print_ir(module, generic=True))) == text


def test_mlir_opt_keeps_all_but_the_names():
    tool = require("mlir-opt", "mlir-opt-19")
    generic = print_ir(parse(EVERY_OP), generic=True)
    done = subprocess.run(
        [tool, "--allow-unregistered-dialect"], input=generic, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    returned = print_low(parse(done.stdout))
    assert re.sub(r"[%^][\w$-]+", "_", returned) == re.sub(r"[%^][\w$-]+", "_", EVERY_OP)


def test_locations_are_printed_on_request_and_read_back():
    text = print_low(parse_low(DIFFERENT_TUPLES, "a.loom", first_line=10), locations=True)
    assert str(location_of(first(parse(text), ops.InstructionOp))) == "a.loom:11:11"


def test_clones_get_names_of_their_own():
    module = parse("%x = OpIAdd %a, %a\n%x_1 = OpIAdd %x, %x\n%7 = OpIAdd %x_1, %x\n")
    block = first(module, ops.FragmentOp).entry
    block.add_ops([op.clone() for op in block.ops])
    assert print_low(module).splitlines()[3:] == [
        "%x_2 = OpIAdd %a, %a",
        "%x_1_1 = OpIAdd %x, %x",
        "%0 = OpIAdd %x_1, %x",
    ]


def test_a_name_hides_no_value_that_is_still_needed():
    module = parse(DIFFERENT_TUPLES)
    first(module, ops.InstructionOp).result.name_hint = "limit"
    assert "OpULessThan %limit_1, %limit\n" in print_low(module)


def test_the_interfaces_of_while():
    module = parse(DIFFERENT_TUPLES)
    loop = first(module, LoopLike)
    groups = storages(loop)
    assert [
        ([name_of(source.value) for source in sources], list(map(name_of, holders)))
        for sources, holders in groups
    ] == [
        (["initial", "body_candidate"], ["before"]),
        (["before"], ["body_state", "terminal"]),
        (["next"], ["body_candidate", "candidate"]),
    ]
    assert (loop.bounds, name_of(loop.condition)) == (None, "keep_going")
    assert loop.is_invariant(loop.inits[0])
    assert not loop.is_invariant(loop.next_values[0])
    erase_storages(loop, [groups[1]])
    verify(module)
    assert print_low(module).startswith(f"%candidate = low.scf.while(%before = %initial : {I32})")


def use_header_in_body(loop):
    loop.back_edge.operands[0] = loop.header_args[0]


def use_result_inside(loop):
    loop.back_edge.operands[0] = loop.results[0]


def swap_definition_and_use(loop):
    add = loop.before.first_op
    add.detach()
    loop.before.insert_op_before(add, loop.condition_op)


def use_a_stranger(loop):
    loop.operands[0] = first(parse(DIFFERENT_TUPLES), LoopLike).results[0]


def use_an_erased_value(loop):
    loop.before.erase_op(loop.before.first_op, safe_erase=False)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (use_header_in_body, "uses %before, which is not visible outside the region"),
        (use_result_inside, "uses %terminal, which exists only after the op"),
        (swap_definition_and_use, "uses %next, before its definition"),
        (use_a_stranger, "uses %terminal, which is defined outside the function"),
        (use_an_erased_value, "uses a value that has been erased"),
    ],
)
def test_scoping_of_ir_changed_in_python(damage, message):
    module = parse(DIFFERENT_TUPLES)
    damage(first(module, LoopLike))
    with pytest.raises(VerifyException, match=message):
        first(module, ops.FragmentOp).verify_()


def test_a_return_in_a_nested_region_needs_no_driver():
    module = parse_low("%c = OpConstantTrue.bool\nlow.scf.if %c {\n  return\n}")
    with pytest.raises(VerifyException, match="must end a block of the function itself"):
        first(module, ops.ReturnOp).verify_()


def test_deep_nesting_is_an_error():
    with pytest.raises(RenError, match="nested too deeply"):
        parse("%c = OpConstantTrue.bool\n" + "low.scf.if %c {" * 2000 + "}" * 2000)


def test_a_fragment_whose_text_would_lose_a_type_prints_in_generic_form():
    module = parse("%d = copy %c : reg<test.i32> -> reg<test.i32>\nlow.scf.if %c {\n}")
    module.body.op.entry.erase_op(first(module, ops.CopyOp))
    (free,) = first(parse(print_ir(module)), ops.FragmentOp).entry.args
    assert str(free.type) == "!low.reg<test.i32>"


def test_a_fragment_that_a_pass_has_emptied_prints_in_generic_form():
    module = parse("%d = copy %c : reg<test.i32> -> reg<test.i32>")
    module.body.op.entry.erase_op(first(module, ops.CopyOp))
    assert first(parse(print_ir(module)), ops.FragmentOp).descriptor_set.name == "test.low.core"


def test_dominance_needs_no_driver():
    module = parse_low(
        """low.cond_br %c, ^some, ^exit : reg<test.i32>
           ^some:
             %a = test.const.i32 1
             low.br ^exit
           ^exit:
             return %a"""
    )
    with pytest.raises(VerifyException, match="whose definition does not dominate this use"):
        module.verify()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (DIFFERENT_TUPLES, True),
        (EVERY_OP, True),
        ("%x = add.gpr32 %a, %b", True),
        ("amdgpu.target<gfx1100> @t", True),
        ("", False),
        ("// low.return\nfunc.func @f() { return }", False),
        ("%x = arith.constant 1 : i32", False),
        ("func.func private @f(!low.reg<test.i32>)", False),
        ('"low.return"() : () -> ()', False),
    ],
)
def test_the_syntax_is_told_from_the_content(text, expected):
    assert is_low(text) == expected


def test_damaged_text_is_refused_with_a_place_or_else_prints_stably():
    rng = random.Random(0)
    header, *functions = re.split(r"\n(?=low.kernel.def|low.func.def)", EVERY_OP)
    accepted = 0
    for _ in range(400):
        prefix, victim = rng.choice([*((header, f) for f in functions), ("", DIFFERENT_TUPLES)])
        pieces = re.findall(r"reg<[^>]*>|[%^@]?[\w.$-]+|\s+|.", victim)
        pieces[rng.randrange(len(pieces))] = rng.choice(["", rng.choice(pieces)])
        try:
            text = print_ir(parse(f"{prefix}\n{''.join(pieces)}"))
        except RenError as error:
            assert all(each.location for each in error.diagnostics)
        else:
            assert print_ir(parse(text)) == text
            accepted += 1
    assert 0 < accepted < 400
