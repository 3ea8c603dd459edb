"""Calling converted functions: from Python, from the command line, and from C."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ren
from support.commands import command  # noqa: F401
from support.tools import require

TEXT = """
func.func @scale(%k: i32, %x: memref<?x2xi32> {llvm.noalias},
                 %y: memref<?x2xi32, strided<[?, ?], offset: ?>>) -> (index, i7) {
  %zero = arith.constant 0 : index
  %n = memref.dim %x, %zero : memref<?x2xi32>
  affine.for %i = 0 to %n {
    func.call @"row.of.two"(%k, %x, %y, %i)
        : (i32, memref<?x2xi32>, memref<?x2xi32, strided<[?, ?], offset: ?>>, index) -> ()
  }
  %low = arith.trunci %k : i32 to i7
  return %n, %low : index, i7
}
func.func private @"row.of.two"(%k: i32, %x: memref<?x2xi32>,
                                %y: memref<?x2xi32, strided<[?, ?], offset: ?>>, %i: index) {
  affine.for %j = 0 to 2 {
    %u = memref.load %x[%i, %j] : memref<?x2xi32>
    %v = arith.divsi %u, %k : i32
    memref.store %v, %y[%i, %j] : memref<?x2xi32, strided<[?, ?], offset: ?>>
  }
  return
}
func.func @halve(%x: memref<3xf64, strided<[-2], offset: 4>>, %v: vector<3xf32>) -> vector<3xf32> {
  %half = arith.constant 0.5 : f64
  %u = affine.load %x[2] : memref<3xf64, strided<[-2], offset: 4>>
  %w = arith.mulf %u, %half : f64
  affine.store %w, %x[0] : memref<3xf64, strided<[-2], offset: 4>>
  %r = math.sqrt %v : vector<3xf32>
  return %r : vector<3xf32>
}
"""


@pytest.fixture(scope="module", params=["cpu", "python"])
def scale(request):
    return ren.compile(TEXT, "scale", request.param)


def numbers(rows=3):
    return np.arange(0, 20 * rows, 10, dtype=np.int32).reshape(rows, 2)


def test_arrays_are_used_where_they_lie(scale):
    x, whole = numbers(), np.zeros((2, 6), np.uint32)
    x.flags.writeable = False
    assert scale(-5, x, whole.T[::-2]) == (3, -5)
    assert whole.view(np.int32).tolist() == [[0, -8, 0, -4, 0, 0], [0, -10, 0, -6, 0, -2]]
    assert scale(1, numbers(0), numbers(0)) == (0, 1)


def test_wrong_arguments_are_refused_before_anything_runs(scale):
    x, y, frozen = numbers(), numbers(), numbers()
    frozen.flags.writeable = False
    uneven = np.zeros(3, [("pair", np.int32, 2), ("pad", np.int8)])["pair"]
    for arguments, error, message in [
        ((2, x), TypeError, "is given 2 arguments"),
        ((2.0, x, y), TypeError, "%k: i32: it is a float, not an integer"),
        ((2**32, x, y), ValueError, "does not fit in 32 bits"),
        ((2, x.tolist(), y), TypeError, "it is a list, not a plain NumPy array"),
        ((2, np.ma.array(x), y), TypeError, "MaskedArray"),
        ((2, x.astype(np.int64), y), TypeError, "holds int64, not int32 or uint32"),
        ((2, x.astype(">i4"), y), TypeError, "holds >i4"),
        ((2, x.T, y), ValueError, r"shape is \(2, 3\), not \(\?, 2\)"),
        ((2, x[0], y), ValueError, r"shape is \(2,\)"),
        ((2, x[::2], y), ValueError, "not C-contiguous"),
        ((2, x, uneven), ValueError, r"strides are \(9, 4\) bytes"),
        ((2, x, frozen), ValueError, "read-only"),
        ((2, y[:2], y[1:]), ValueError, "%x is marked llvm.noalias, but .* overlaps that of %y"),
    ]:
        with pytest.raises(error, match=message):
            scale(*arguments)
    assert (y == numbers()).all()
    scale(10, y[:1], y[1:2])  # Neighbours do not overlap.
    assert y[1].tolist() == [0, 1]


def test_each_thread_gets_its_own_trap(scale):
    def call(k):
        try:
            return scale(k % 2, numbers(40), numbers(40))
        except ren.RenError as error:
            return error.diagnostics[0].message

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(40))) == ["'div_s.i32' divides by zero", (40, 1)] * 20


def test_only_what_the_entry_needs_is_converted_and_the_module_stays():
    module = ren.parse(TEXT + "func.func @other(%t: tensor<4xf32>) { return }")
    before, data = ren.print_ir(module), np.arange(5.0) + 6
    assert ren.compile(module, "halve")(data[::-2], [1, 4, 9])[0].tolist() == [1, 2, 3]
    assert (data.tolist(), ren.print_ir(module)) == ([6, 7, 8, 9, 3], before)
    with pytest.raises(ren.RenError, match=r"cannot convert 'func\.func' to low: it uses tensor"):
        ren.compile(module, "other")


def test_a_signature_that_was_edited_is_refused():
    module = ren.parse(TEXT)
    ren.run_pipeline(module, "convert-to-low")
    for old, new in [("(i32, memref", "(i64, memref"), ("(i32, memref", "(i32 memref")]:
        with pytest.raises(ren.RenError, match="signature in the abi of @scale does not fit"):
            ren.compile(ren.print_ir(module).replace(old, new), "scale")


def test_ren_run_takes_lists_and_files_at_every_stage(command):  # noqa: F811
    Path("k.mlir").write_text(TEXT)
    np.save("x.npy", np.asfortranarray(numbers(2).astype(">i4")))
    assert command("ren-opt k.mlir -p convert-to-low,cse -o k.loom").exit_code == 0
    for file in ("k.mlir", "k.loom"):
        done = command(f"ren-run {file} --entry scale --arg -10 --arg x.npy --arg u32:0*4 --check")
        assert done.stdout.splitlines() == [
            *("2", "-10", "%x = [[0, 10], [20, 30]]"),
            f"%y = [[0, {2**32 - 1}], [{2**32 - 2}, {2**32 - 3}]]",
        ]
    done = command("ren-run k.mlir --entry halve --arg f64:1,2,3 --arg 0.01,4,9")
    assert done.stdout == "[0.1, 2.0, 3.0]\n%x = [1.5, 2.0, 3.0]\n"
    command("ren-run k.mlir --entry scale --arg 5 --arg x.npy --arg 2x2xi32:0*4 -o out.npz")
    saved = {name: array.tolist() for name, array in np.load("out.npz").items()}
    assert saved == {"result0": 2, "result1": 5, "x": [[0, 10], [20, 30]], "y": [[0, 2], [4, 6]]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--arg 1", "takes 3 arguments, but is given 1"),
        ("--arg 1 --arg f32:1,2 --arg i32:1,2", "its elements are i32, not f32"),
        ("--arg 1 --arg i32:1,2,3 --arg i32:1,2", "it has 3 elements, not a multiple of 2"),
        ("--arg 1 --arg 2x1xi32:1,2 --arg i32:1,2", "its shape is (2, 1), not (?, 2)"),
        ("--arg 1 --arg 1,2 --arg i32:1,2", "a memref is a list such as"),
        ("--arg 1 --arg none.npy --arg i32:1,2", "none.npy"),
        ("--arg 1,2 --arg i32:1,2 --arg i32:1,2", "it needs 1 number, not 2"),
        ("--arg 0 --arg i32:1,2 --arg i32:1,2", "k.mlir:17:10: error: 'div_s.i32' divides by zero"),
        ("--arg 1 --arg i32:1*4 --arg i32:1,2", "@scale crashed"),
        ("--arg 1 --arg i32:1,2 --arg i32:1,2 -o out.npy", "gives or changes 3"),
    ],
)
def test_ren_run_explains_what_is_wrong(command, arguments, message):  # noqa: F811
    Path("k.mlir").write_text(TEXT)
    done = command(f"ren-run k.mlir --entry scale {arguments}")
    assert (done.exit_code, done.stdout) == (1, "") and message in done.stderr


LIBRARY = """
memref.global "private" constant @table : memref<2xf32> = dense<[0.0, 1.0]>
func.func private @expf(f32) -> f32
func.func @powers(%n: index) -> memref<?xf32> {
  %table = memref.get_global @table : memref<2xf32>
  %new = memref.alloc(%n) : memref<?xf32>
  affine.for %i = 0 to %n {
    %x = affine.load %table[%i mod 2] : memref<2xf32>
    %y = math.exp %x : f32
    %z = func.call @expf(%y) : (f32) -> f32
    affine.store %z, %new[%i] : memref<?xf32>
  }
  return %new : memref<?xf32>
}
"""
MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include "k.h"
int main(void) {
  const int32_t x[] = {0, 300, 600, 900};
  int32_t y[5] = {0};
  int64_t rows, size;
  int8_t low;
  float *powers;
  scale(130, x, 2, y, 1, 2, 1, 2, &rows, &low);
  powers_of(3, &powers, &size);
  printf("%d %d %d %d %d %d %.2f", (int)rows, low, y[2], y[3], y[4], (int)size, powers[1]);
  free(powers);
}
"""


def test_c_calls_an_object_as_its_header_says(command):  # noqa: F811
    Path("k.mlir").write_text(TEXT + LIBRARY.replace("@powers", "@powers_of"))
    Path("main.c").write_text(MAIN)
    assert command("ren-translate k.mlir --to object -o k.o --header k.h").exit_code == 0
    header = " ".join(Path("k.h").read_text().replace(" * ", " ").split())
    assert "its offset is in4_y_offset; its size0 is in5_y_size0; its stride0 is" in header
    assert "memref<?xf32>; its size0 is out1; free() it." in header
    subprocess.run([require("cc"), "-Wall", "-Werror", "main.c", "k.o", "-lm"], check=True)
    assert subprocess.check_output(["./a.out"], text=True) == "2 2 4 2 6 3 15.15"


def test_a_function_may_not_replace_one_that_the_code_needs(command):  # noqa: F811
    text = "func.func @expf(%x: f32) -> f32 { %y = math.exp %x : f32 return %y : f32 }"
    done = command("ren-translate --to asm", input=text)
    assert done.exit_code == 1 and "'expf' would replace the C library's" in done.stderr
    assert ren.compile(text)(0) == (1,)


@pytest.mark.parametrize("device", ["cpu", "python"])
def test_a_function_that_frees_its_argument_is_refused(device):
    text = "func.func @f(%x: memref<?xf32>) {\n  memref.dealloc %x : memref<?xf32>\n  return\n}"
    with pytest.raises(ren.RenError, match="2:3: error: this frees an argument"):
        ren.compile(text, device=device)


def test_an_integer_past_every_float_is_a_value_error():
    same = ren.compile("func.func @f(%x: f64) -> f64 { return %x : f64 }", device="python")
    with pytest.raises(ValueError, match="cannot pass this as %x: f64: it is too large"):
        same(10**400)
