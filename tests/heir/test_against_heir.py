"""The same program through HEIR's own lowering to LLVM, and through Ren."""

import struct
import subprocess

import pytest

from support.heir import heir_opt, run
from support.tools import require

HEAD = """
!q = !mod_arith.int<7681 : i32>
!p = !mod_arith.int<12289 : i32>
#ring = #polynomial.ring<coefficientType = !q, polynomialModulus = <1 + x**8>>
!c = !polynomial.polynomial<ring = #ring>
!e = !polynomial.polynomial<ring = #ring, form = eval>
#seventh = #polynomial.primitive_root<value = #mod_arith.value<7098 : !q>, degree = 16 : i32>
"""
WORDS = [1, 7680, 3839, 3840, 3841, 0, 1234, 77]
START = """
%t = mod_arith.encapsulate %raw : tensor<8xi32> -> tensor<8x!q>
%x = polynomial.from_tensor %t : tensor<8x!q> -> !c
%v = polynomial.from_tensor %t : tensor<8x!q> -> !e
"""
BODIES = {
    "ntt": """%e = polynomial.ntt %x <root = #seventh> : !c
        %r = polynomial.to_tensor %e : !e -> tensor<8x!q>""",
    "intt": """%c = polynomial.intt %v <root = #seventh> : !e
        %r = polynomial.to_tensor %c : !c -> tensor<8x!q>""",
    "default roots": """%e = polynomial.ntt %x : !c
        %p = polynomial.mul %e, %v : !e
        %c = polynomial.intt %p : !e
        %r = polynomial.to_tensor %c : !c -> tensor<8x!q>""",
    "constants": """%y = polynomial.constant int<-3 + 5x**7> : !c
        %s = mod_arith.constant 4000 : !q
        %p = polynomial.sub %x, %y : !c
        %c = polynomial.mul_scalar %p, %s : !c, !q
        %r = polynomial.to_tensor %c : !c -> tensor<8x!q>""",
    "mod_switch": """%c = polynomial.apply_coefficientwise(%x : !c) {
        ^bb0(%a: !q, %k: index):
          %b = mod_arith.mod_switch %a : !q to !p
          %i = mod_arith.lift standard %b : !p -> i32
          %u = mod_arith.encapsulate %i : i32 -> !q
          %d = mod_arith.reduce %u : !q
          polynomial.yield %d : !q
        } -> !c
        %r = polynomial.to_tensor %c : !c -> tensor<8x!q>""",
    "barrett_reduce": """%factor = arith.constant dense<7680> : tensor<8xi26>
        %narrow = arith.trunci %raw : tensor<8xi32> to tensor<8xi26>
        %products = arith.muli %narrow, %factor : tensor<8xi26>
        %rough = mod_arith.barrett_reduce %products <modulus = 7681> : tensor<8xi26>
        %wide = arith.extui %rough : tensor<8xi26> to tensor<8xi32>
        %less = mod_arith.subifge %wide, %raw : tensor<8xi32>
        %ones = arith.constant dense<1> : tensor<8xi32>
        %halves = arith.shrui %less, %ones : tensor<8xi32>
        %r = mod_arith.encapsulate %halves : tensor<8xi32> -> tensor<8x!q>""",
}
LIFT = "%words = mod_arith.lift standard %r : tensor<8x!q> -> tensor<8xi32>"


def by_heir(body):
    """The program prints each word as two bytes."""
    text = f"""{HEAD} llvm.func @putchar(i32) -> i32
    func.func @main() {{
      %raw = arith.constant dense<{WORDS}> : tensor<8xi32> {START} {body} {LIFT}
      %eight = arith.constant 8 : i32
      affine.for %at = 0 to 8 {{
        %low = tensor.extract %words[%at] : tensor<8xi32>
        %high = arith.shrui %low, %eight : i32
        llvm.call @putchar(%low) : (i32) -> i32
        llvm.call @putchar(%high) : (i32) -> i32
      }}
      return
    }}"""
    lowered = heir_opt(text, "--attach-ntt-roots", "--heir-polynomial-to-llvm")
    older = lowered.replace("inbounds|nuw", "inbounds")  # HEIR's MLIR is newer than the runner's.
    command = [require("mlir-cpu-runner-19", "mlir-runner"), "--entry-point-result=void"]
    done = subprocess.run(command, input=older.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return list(struct.unpack("<8H", done.stdout))


@pytest.mark.parametrize("name", BODIES)
def test_both_give_the_same_words(name):
    text = f"""{HEAD} func.func @f(%raw: tensor<8xi32>) -> tensor<8xi32> {{
      {START} {BODIES[name]} {LIFT}
      return %words : tensor<8xi32>
    }}"""
    assert run(text, WORDS, device="cpu") == [by_heir(BODIES[name])]
