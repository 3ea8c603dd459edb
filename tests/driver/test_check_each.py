"""`--check-each` names the first pass that changes a result, and says what it cannot check."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from xdsl.passes import ModulePass

from ren import driver

EXAMPLES = Path(__file__).parents[2] / "examples"
RING = """!c = !ring.poly<8, [17, 97], coeff>
!u = !ring.poly<8, [17, 97]>
func.func @"a.f"(%x: !c, %y: !c) -> !u {
  %p = ring.mul %x, %y : !c, !c -> !u
  %s = ring.add %p, %x : !u, !c -> !u
  func.return %s : !u
}"""
LIFT = """!s = !ring.poly<2, [1073741789], coeff>
!b = !ring.poly<2, [1073741789, 5], coeff>
func.func @f(%x: !s) -> !b {
  %y = ring.to_ring %x, balanced : !s -> !b
  func.return %y : !b
}"""
EQUAL = """low.func.def target<ren.portable> @f(%a: reg<ren.s : i64>) -> (reg<ren.s : i1>) asm {
  %most = const.i64 9223372036854775807
  %below = cmp.slt.i64 %a, %most
  return %below
}"""


@driver.register_pass
@dataclass(frozen=True)
class Miscompile(ModulePass):
    """Replace a word of the text."""

    name = "miscompile"
    old: str
    new: str

    def apply(self, ctx, op):
        text = driver.print_ir(op)
        assert self.old in text, text
        changed = driver.parse(text.replace(self.old, self.new, 1)).body.block
        for each in list(op.ops):
            op.body.block.erase_op(each)
        op.body.block.add_ops([changed.detach_op(each) for each in list(changed.ops)])


def wrong(old, new):
    return f'miscompile{{old="{old}" new="{new}"}}'


@pytest.mark.parametrize(
    ("text", "pipeline"),
    [
        (RING, "ren-pipeline,cse"),
        (RING, "ren-optimize,ring-to-low,canonicalize"),
        (RING, "ren-optimize,ring-to-low{target=gpu},cse"),
        (RING, f"func.func(simplify),{wrong('%p, %x : ', '%p, %x  : ')}"),
        (
            (EXAMPLES / "loops/axpy.loom").read_text(),
            "modulo-schedule,pipeline-loops{force},scf-to-cf",
        ),
        ((EXAMPLES / "low/count.loom").read_text(), "any(while-to-for,unroll-loops,cse)"),
    ],
    ids=range(6),
)
def test_right_passes_go_unremarked(opt, text, pipeline):
    checked = opt("--check-each", "-p", pipeline, input=text)
    assert (checked.exit_code, checked.stderr) == (0, "")
    assert checked.stdout == opt("-p", pipeline, input=text).stdout


@pytest.mark.parametrize(
    ("text", "pipeline", "note"),
    [
        (RING, f"simplify,{wrong('ring.add', 'ring.sub')},ren-pipeline", "of result 0 modulo 17"),
        (RING, f"func.func(cse,{wrong('ring.add', 'ring.sub')})", "random coefficients"),
        (RING, f"ren-optimize,{wrong('limb.add', 'limb.sub')},ring-to-low", "of result 0"),
        (RING, f"ren-optimize,ring-to-low,{wrong('= sub.', '= add.')},cse", "result 0"),
        (RING, f"ren-optimize,ring-to-low{{target=gpu}},{wrong('= sub.', '= add.')}", "result 0"),
        (LIFT, wrong("balanced", "nonnegative"), "modulo 5"),
        (EQUAL, f"cse,{wrong('cmp.slt', 'cmp.sle')}", "%a = 9223372036854775807"),
        ((EXAMPLES / "loops/axpy.loom").read_text(), wrong("fma.", "fms."), "of %y was"),
        ((EXAMPLES / "loops/axpy.loom").read_text(), wrong("i64 0", "i64 -4"), "out of bounds"),
    ],
    ids=range(9),
)
def test_the_wrong_pass_is_named(opt, text, pipeline, note):
    result = opt("--check-each", "-p", pipeline, "-o", "out", input=text)
    assert result.exit_code == 1
    assert "error: pass 'miscompile' changed a result of @" in result.stderr
    assert note in result.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "pipeline", "reason"),
    [
        ("func.func @f(%a: i32) -> i32 { return %a : i32 }", "cse,cse", "not i32"),
        (EQUAL, wrong("@f", "@g"), "removed or renamed it"),
        (LIFT, wrong("89, 5]", "89, 13]"), "changed its signature"),
        ("%x = OpConstant.i32 1", "cse,cse", "skips this fragment"),
    ],
    ids=range(4),
)
def test_what_is_skipped_is_said_once(opt, text, pipeline, reason):
    result = opt("--check-each", "-p", pipeline, input=text)
    assert result.exit_code == 0
    assert result.stderr.count("remark: --check-each skips ") == 1
    assert reason in result.stderr


def test_large_lowered_code_is_skipped(opt, monkeypatch):
    monkeypatch.setattr("ren.driver.trials.MAX_LOWERED_WORDS", 8)
    result = opt("--check-each", "--ren-optimize", "--ring-to-low", input=RING)
    assert (result.exit_code, "too slow to interpret" in result.stderr) == (0, True)
