"""Each kernel three ways, behind the same loop in C."""

import ctypes
import re
import subprocess

import numpy as np

import ren
from benchmarks import kernels
from ren.errors import listening
from ren.passes.pipelines import UNROLLING
from ren.translate.native import ObjectFile

_LOWERING = (
    *("--lower-affine", "--convert-scf-to-cf", "--convert-vector-to-llvm"),
    *("--convert-math-to-llvm", "--finalize-memref-to-llvm", "--convert-arith-to-llvm"),
    # With descriptors in place of pointers, MLIR would drop `llvm.noalias`.
    "--convert-func-to-llvm=use-bare-ptr-memref-call-conv",
    *("--convert-cf-to-llvm", "--reconcile-unrealized-casts"),
)
_C_TYPES = {"f32": "float", "f64": "double", "i32": "unsigned", "index": "long", "memref": "void *"}
_PAGE, _STAGGER = 4096, 1024


def _output(data, *command):
    return subprocess.run(command, input=data, capture_output=True, check=True, timeout=60).stdout


def unpipelined(name):
    module = ren.parse(kernels.text(name))
    with listening(lambda remark: None):
        ren.run_pipeline(module, ["convert-to-low", *UNROLLING])
    return module


def by_mlir(name, target):
    cpu = f"-mcpu={target.cpu}"
    code = _output(kernels.text(name).encode(), "mlir-opt-19", *_LOWERING)
    code = _output(code, "mlir-translate-19", "--mlir-to-llvmir")
    code = _output(code, "opt-19", "-O3", f"-mtriple={target.triple}", cpu)
    return _output(code, "llc-19", "-O3", cpu, "-relocation-model=pic", "-filetype=obj")


def objects(name, target):
    return {
        "Ren": ObjectFile(ren.parse(kernels.text(name)), cpu=target.cpu).code(),
        "unpipelined": ObjectFile(unpipelined(name), cpu=target.cpu).code(),
        "MLIR": by_mlir(name, target),
    }


def placed(arguments):
    """The arrays, a fixed distance apart within their pages: that decides which loads stall."""
    arrays = []
    for array in (each for each in arguments if isinstance(each, np.ndarray)):
        room = np.empty(array.nbytes + _PAGE, np.uint8)
        start = (-_STAGGER * len(arrays) - room.ctypes.data) % _PAGE
        arrays.append(room[start : start + array.nbytes].view(array.dtype).reshape(array.shape))
        arrays[-1][...] = array
    return arrays


def repeater(name, code, stem):
    """Links `code`, and gives a function that calls it so many times on the `placed` arrays."""
    header = re.search(rf"@{name}\((.*)\) {{", kernels.text(name))[1]
    types = [_C_TYPES[each] for each in re.findall(r": (\w+)", header)]
    places = iter(range(len(types)))
    given = [
        f"arrays[{next(places)}]" if isinstance(each, np.ndarray) else repr(each)
        for each in kernels.arguments(name)
    ]
    source = f"""
        void {name}({", ".join(types)});
        void repeat(long times, void **arrays) {{ while (times--) {name}({", ".join(given)}); }}
    """
    stem.with_suffix(".o").write_bytes(code)
    linking = ("-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", stem.with_suffix(".so"))
    _output(source.encode(), "cc", "-O1", *linking, stem.with_suffix(".o"), "-xc", "-", "-lm")
    function = ctypes.CDLL(str(stem.with_suffix(".so"))).repeat

    def repeat(times, arrays):
        pointers = (ctypes.c_void_p * len(arrays))(*(each.ctypes.data for each in arrays))
        function(ctypes.c_long(times), pointers)

    return repeat
