"""What random programs leave out: undefined behaviour, storage over time, and the rarer ops."""

import math

import numpy as np
import pytest

import ren
from ren.translate.native import ObjectFile


@pytest.fixture(params=["cpu", "python"])
def compiled(request):
    def make(signature, body, others=""):
        return ren.compile(f"{others}\nfunc.func @f{signature} {{\n{body}\n}}", "f", request.param)

    return make


def one_op(compiled, op, types, result):
    parameters = ", ".join(f"%{name}: {type_}" for name, type_ in zip("ab", types, strict=False))
    return compiled(f"({parameters}) -> {result}", f"%r = {op}\nreturn %r : {result}")


@pytest.mark.parametrize(
    ("name", "type_", "a", "b", "expected"),
    [
        ("remsi", "i32", -(2**31), -1, 0),
        ("divsi", "i7", -64, -1, -64),
        ("shli", "i32", 3, 33, 6),
        ("shli", "i7", 1, 7, 0),
        ("shrsi", "i7", -8, 9, -4),
        ("ceildivsi", "i8", -128, 3, -42),  # MLIR 19 gets this one wrong.
        ("ceildivsi", "i8", -128, -128, 1),
        ("floordivsi", "i1", 0, 1, False),
        ("maxnumf", "f32", math.nan, -math.inf, -math.inf),
    ],
)
def test_edges_of_binary_ops(compiled, name, type_, a, b, expected):
    function = one_op(compiled, f"arith.{name} %a, %b : {type_}", [type_] * 2, type_)
    assert function(a, b) == (expected,)


@pytest.mark.parametrize("device", ["cpu", "python"])
@pytest.mark.parametrize("name", ["divsi", "remsi", "floordivsi", "ceildivsi", "remui"])
def test_licm_adds_no_trap_to_a_loop_that_does_not_run(name, device):
    module = ren.parse(f"""func.func @f(%a: i32, %b: i32, %n: index) -> i32 {{
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %r = scf.for %i = %zero to %n step %one iter_args(%old = %a) -> (i32) {{
        %q = arith.{name} %a, %b : i32
        %new = arith.addi %old, %q : i32
        scf.yield %new : i32
      }}
      return %r : i32
    }}""")
    ren.run_pipeline(module, "licm")
    function = ren.compile(module, device=device)
    assert function(12, 0, 0) == (12,)
    assert function(12, 4, 2) == ((18,) if "div" in name else (12,))
    with pytest.raises(ren.RenError, match="by zero"):
        function(12, 0, 1)


def test_floats_out_of_range_saturate(compiled):
    function = one_op(compiled, "arith.fptosi %a : f64 to i16", ["f64"], "i16")
    assert [function(x)[0] for x in (1e9, -1e9, math.nan)] == [32767, -32768, 0]


@pytest.mark.parametrize("name", ["expm1", "log1p", "asinh", "atanh", "acosh"])
def test_functions_keep_their_digits(compiled, name):
    x = 1e-12 + (name == "acosh")
    (found,) = one_op(compiled, f"math.{name} %a : f64", ["f64"], "f64")(x)
    assert found == getattr(math, name)(x)


def test_a_trap_is_an_error_at_its_op_and_the_next_call_works(compiled):
    function = compiled(
        "(%a: i32, %b: i32, %ok: i1) -> i32",
        'cf.assert %ok, "größer \\22*/"\n%r = arith.divsi %a, %b : i32\nreturn %r : i32',
    )
    for arguments, message in [
        ((1, 0, True), ":4:6: error: .* divides by zero"),
        ((-(2**31), -1, True), "overflows"),
        ((1, 1, False), r':3:1: error: assertion failed: größer "\*/'),
    ]:
        with pytest.raises(ren.RenError, match=message):
            function(*arguments)
    assert function(-7, 2, True) == (-3,)


def test_a_global_lasts_between_calls(compiled):
    function = compiled(
        "(%x: i16) -> i16",
        """%g = memref.get_global @"the total" : memref<i16>
        %old = memref.load %g[] : memref<i16>
        %new = arith.addi %old, %x : i16
        memref.store %new, %g[] : memref<i16>
        return %new : i16""",
        'memref.global @"the total" : memref<i16> = dense<-5>',
    )
    assert [function(3), function(3)] == [(-2,), (1,)]


def test_an_alloca_that_outlives_its_iteration_is_new_each_time(compiled):
    function = compiled(
        "(%n: i32) -> i32",
        """%one = arith.constant 1 : i32
        %first = memref.alloca() : memref<i32>
        memref.store %one, %first[] : memref<i32>
        cf.br ^loop(%first : memref<i32>)
      ^loop(%last: memref<i32>):
        %next = memref.alloca() : memref<i32>
        memref.store %n, %next[] : memref<i32>
        %old = memref.load %last[] : memref<i32>
        %new = arith.addi %old, %old : i32
        memref.store %new, %next[] : memref<i32>
        %more = arith.cmpi slt, %new, %n : i32
        cf.cond_br %more, ^loop(%next : memref<i32>), ^done
      ^done:
        return %new : i32""",
    )
    assert function(100) == (128,)


def test_allocas_in_a_loop_do_not_pile_up_and_impossible_ones_trap():
    function = ren.compile("""func.func @f(%size: index) {
      affine.for %i = 0 to 2000 {
        %m = memref.alloca(%size) : memref<?x4xf64>
        func.call @use(%m) : (memref<?x4xf64>) -> ()
      }
      return
    }
    func.func private @use(%m: memref<?x4xf64>) attributes {no_inline} {
      %x = affine.load %m[0, 0] : memref<?x4xf64>
      %zero = arith.cmpf oeq, %x, %x : f64
      cf.assert %zero, "it starts as zeros"
      return
    }""")
    assert function(4096) == ()  # 256 MiB in all, which no stack holds
    for size in (-1, 2**59 + 1):
        with pytest.raises(ren.RenError, match="more memory than there is"):
            function(size)


def test_streams_hold_for_one_call_when_llvm_inlines_it(compiled):
    """The buffers change roles in each call."""
    m = "memref<4xi32>"
    function = compiled(
        f"(%a: {m}, %b: {m}, %n: index)",
        f"""affine.for %i = 0 to %n {{
          func.call @step(%a, %b) : ({m}, {m}) -> ()
          func.call @step(%b, %a) : ({m}, {m}) -> ()
        }}
        return""",
        f"""func.func private @step(%from: {m} {{llvm.noalias}}, %to: {m} {{llvm.noalias}}) {{
          %x = affine.load %from[0] : {m}
          %y = arith.addi %x, %x : i32
          affine.store %y, %to[0] : {m}
          return
        }}""",
    )
    a, b = np.ones(4, np.int32), np.ones(4, np.int32)
    function(a, b, 5)
    assert (a[0], b[0]) == (1024, 512)


def test_inline_does_not_take_a_callees_streams_for_the_callers():
    module = ren.parse("""func.func private @put(%m: memref<i32>, %x: i32) {
      memref.store %x, %m[] : memref<i32>
      return
    }
    func.func @f(%a: memref<i32> {llvm.noalias}, %b: memref<i32>, %x: i32) -> i32 {
      memref.store %x, %a[] : memref<i32>
      func.call @put(%b, %x) : (memref<i32>, i32) -> ()
      %y = memref.load %b[] : memref<i32>
      return %y : i32
    }""")
    ren.run_pipeline(module, "convert-to-low,inline")
    assert "call" not in ren.print_ir(module)
    a, b = np.zeros((), np.int32), np.zeros((), np.int32)
    assert ren.compile(module, device="python")(a, b, 7) == (7,)


def test_vector_ops_survive_being_cloned():
    module = ren.parse("""func.func @f(%a: vector<2xi8>) -> vector<2xi16> {
      %less = arith.cmpi slt, %a, %a : vector<2xi8>
      %b = arith.select %less, %a, %a : vector<2xi1>, vector<2xi8>
      %c = arith.extsi %b : vector<2xi8> to vector<2xi16>
      return %c : vector<2xi16>
    }""").clone()
    ren.verify(module)
    assert ren.compile(module)([-1, 2])[0].tolist() == [-1, 2]


def test_views_of_bytes_and_of_metadata(compiled):
    strided = "memref<?xi32, strided<[?], offset: ?>>"
    function = compiled(
        "(%raw: memref<32xi8>, %n: index) -> (index, index, index, index, memref<2x2xi32>)",
        f"""%four = arith.constant 4 : index
        %words = memref.view %raw[%four][%n] : memref<32xi8> to memref<?xi32>
        %odd = memref.subview %words[1] [%four] [2] : memref<?xi32>
            to memref<?xi32, strided<[2], offset: 1>>
        %any = memref.cast %odd : memref<?xi32, strided<[2], offset: 1>> to {strided}
        %p:4 = memref.extract_strided_metadata %any : {strided} -> memref<i32>, index, index, index
        %rank = memref.rank %any : {strided}
        %square = memref.reinterpret_cast %p#0 to offset: [0], sizes: [2, 2], strides: [1, 3]
            : memref<i32> to memref<2x2xi32, strided<[1, 3]>>
        %copy = memref.alloc() : memref<2x2xi32>
        memref.copy %square, %copy : memref<2x2xi32, strided<[1, 3]>> to memref<2x2xi32>
        return %p#1, %p#2, %p#3, %rank, %copy : index, index, index, index, memref<2x2xi32>""",
    )
    *numbers, copy = function(np.arange(8, dtype=np.int32).view(np.int8), 7)
    assert (numbers, copy.tolist()) == ([1, 4, 2, 1], [[1, 4], [2, 5]])


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("", "", np.s_[:]),
        (", strided<[?, ?]>", ", strided<[?]>", np.s_[:, ::2]),
        (", strided<[?, ?]>", ", strided<[?]>", np.s_[:, :1]),
    ],
)
def test_collapsing_axes_of_unknown_size(compiled, old, new, part):
    old, new = f"memref<?x?xi8{old}>", f"memref<?xi8{new}>"
    function = one_op(compiled, f"memref.collapse_shape %a [[0, 1]] : {old} into {new}", [old], new)
    array = np.arange(12, dtype=np.int8).reshape(3, 4)[part]
    assert function(array)[0].tolist() == array.reshape(-1).tolist()


def test_rare_vector_ops_and_memrefs_of_vectors(compiled):
    function = compiled(
        "(%m: memref<?xvector<2xi16>>, %x: i16, %at: index) -> (vector<4xi16>, vector<3xindex>)",
        """%a = memref.load %m[%at] : memref<?xvector<2xi16>>
        %first = vector.extract %a[%at] : i16 from vector<2xi16>
        %b = vector.from_elements %x, %first : vector<2xi16>
        %c = scf.execute_region -> vector<4xi16> {
          %mixed = vector.interleave %a, %b : vector<2xi16> -> vector<4xi16>
          scf.yield %mixed : vector<4xi16>
        }
        %d = vector.splat %x : vector<2xi16>
        memref.store %d, %m[%at] : memref<?xvector<2xi16>>
        %steps = vector.step : vector<3xindex>
        %top = affine.max affine_map<()[s0] -> (s0 * s0 * 7, 5)>()[%at]
        %e = vector.insert %top, %steps[%at] : index into vector<3xindex>
        return %c, %e : vector<4xi16>, vector<3xindex>""",
    )
    pairs = np.array([[1, 2], [3, 4]], np.int16)
    assert [each.tolist() for each in function(pairs, -9, 1)] == [[3, -9, 4, 4], [0, 7, 2]]
    assert pairs.tolist() == [[1, 2], [-9, -9]]


def test_a_transfer_past_the_end_touches_nothing_there(compiled):
    function = compiled(
        "(%m: memref<?xf32>, %at: index, %pad: f32) -> vector<8xf32>",
        """%v = vector.transfer_read %m[%at], %pad : memref<?xf32>, vector<8xf32>
        %w = arith.negf %v : vector<8xf32>
        vector.transfer_write %w, %m[%at] : vector<8xf32>, memref<?xf32>
        return %v : vector<8xf32>""",
    )
    data = np.arange(8, dtype=np.float32)
    assert function(data[:5], 3, 9)[0].tolist() == [3, 4, 9, 9, 9, 9, 9, 9]
    assert data.tolist() == [0, 1, 2, -3, -4, 5, 6, 7]


@pytest.mark.parametrize(("flags", "packed"), [("", False), ("fastmath<reassoc>", True)])
def test_llvm_vectorizes_a_sum_only_if_it_may(flags, packed):
    module = ren.parse(f"""func.func @sum(%m: memref<?xf32>, %n: index, %zero: f32) -> f32 {{
      %total = affine.for %i = 0 to %n iter_args(%sum = %zero) -> f32 {{
        %x = affine.load %m[%i] : memref<?xf32>
        %next = arith.addf %sum, %x {flags} : f32
        affine.yield %next : f32
      }}
      return %total : f32
    }}""")
    assembly = ObjectFile(module, cpu="x86-64-v3", triple="x86_64-linux-gnu").assembly()
    assert ("vaddps" in assembly) == packed
    assert ren.compile(module)(np.arange(100, dtype=np.float32), 100, 0) == (4950,)


def test_a_constant_is_cast_between_widths_that_do_not_divide(compiled):
    """MLIR 19 gets this one wrong."""
    lanes = [-145626, 1, 8, -220984, -129800, 256342, -262144, 88167]
    function = compiled(
        "(%out: memref<19xi8>)",
        f"""%zero = arith.constant 0 : index
        %lanes = arith.constant dense<{lanes}> : vector<8xi19>
        %bytes = vector.bitcast %lanes : vector<8xi19> to vector<19xi8>
        vector.store %bytes, %out[%zero] : memref<19xi8>, vector<19xi8>
        return""",
    )
    function(out := np.zeros(19, np.int8))
    packed = sum(lane % 2**19 << 19 * at for at, lane in enumerate(lanes))
    assert out.tobytes() == packed.to_bytes(19, "little")
