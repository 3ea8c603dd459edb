"""Programs for HEIR's front end, each with what it means in NumPy."""

import subprocess
from collections.abc import Callable
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

SETTINGS = [*product(("lattigo", "openfhe"), (True, False), (False, True))]
"""The back end, whether preprocessing is split off, and whether loops are unrolled."""


class Model(NamedTuple):
    text: str
    function: Callable
    shapes: list
    """Of the arguments, whose values are from -1 to 1."""
    tolerance: float = 2e-4
    """Wider where HEIR puts a polynomial in a function's place."""
    options: str = ""

    def arguments(self, seed=0):
        rng = np.random.default_rng(seed)
        return [rng.uniform(-1, 1, shape).astype(np.float32) for shape in self.shapes]


def lowered(model, backend="lattigo", split=True, unroll=False, slots=1024, then=()):
    """What `heir-opt` makes of it. That comes from `pip install --no-deps heir-py`."""
    program = Path(find_spec("heir").submodule_search_locations[0], "heir-opt")
    options = f"enable-split-preprocessing={split:d} unroll-fhe-kernel-loops={unroll:d}"
    flags = [
        f"--annotate-module=backend={backend} scheme=ckks",
        f"--mlir-to-ckks=min-slot-count={slots} {options} {model.options}",
        *then,
    ]
    return subprocess.check_output([program, *flags], input=model.text, text=True)


def tensor(*shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}f32>" if shape else "f32"


def weights(*shape):
    rng = np.random.default_rng(shape)
    return (rng.uniform(-1, 1, shape) / np.sqrt(shape[-1])).astype(np.float32)


def constant(name, array):
    digits = np.asarray(array, "<f4").tobytes().hex()
    return f'%{name} = arith.constant dense<"0x{digits}"> : {tensor(*np.shape(array))}'


def model(shapes, result, lines, function, **options):
    """The arguments are `%x` and `%y`, and the last line gives `%result`."""
    args = ", ".join(
        f"%{name}: {tensor(*shape)} {{secret.secret}}"
        for name, shape in zip("xy", shapes, strict=False)
    )
    body = "".join(f"  {line}\n" for line in [*lines, f"return %result : {tensor(*result)}"])
    text = f"func.func @main({args}) -> {tensor(*result)} {{\n{body}}}\n"
    return Model(text, function, shapes, **options)


def layer(result, x, matrix, bias):
    rows, columns = matrix.shape
    return [
        constant(f"{result}_matrix", matrix),
        constant(f"{result}_bias", bias),
        f"%{result} = linalg.matvec ins(%{result}_matrix, %{x} : {tensor(rows, columns)}, "
        f"{tensor(columns)}) outs(%{result}_bias : {tensor(rows)}) -> {tensor(rows)}",
    ]


def reduced(line):
    return [
        "%zero = arith.constant dense<0.0> : tensor<f32>",
        f"%sum = {line}",
        "%result = tensor.extract %sum[] : tensor<f32>",
    ]


def dot_product(size=64):
    line = f"linalg.dot ins(%x, %y : {tensor(size)}, {tensor(size)}) outs(%zero : tensor<f32>)"
    return model([(size,), (size,)], (), reduced(f"{line} -> tensor<f32>"), np.dot)


def matrix_vector(rows=64, columns=64):
    matrix, bias = weights(rows, columns), weights(rows)
    lines = layer("result", "x", matrix, bias)
    return model([(columns,)], (rows,), lines, lambda x: matrix @ x + bias)


def wide_matrix(rows=10, columns=100):
    return matrix_vector(rows, columns)


def polynomial(size=1024):
    v, coefficients = tensor(size), [0.25, -0.5, 0.75, 1.5, 0.125]
    lines = [f"%c{k} = arith.constant dense<{c}> : {v}" for k, c in enumerate(coefficients)]
    for k, (last, name) in enumerate([("c0", "s1"), ("s1", "s2"), ("s2", "s3"), ("s3", "result")]):
        lines += [
            f"%p{k} = arith.mulf %{last}, %x : {v}",
            f"%{name} = arith.addf %p{k}, %c{k + 1} : {v}",
        ]
    return model([(size,)], (size,), lines, lambda x: np.polyval(coefficients, x))


def exponential(size=1024):
    bounds = "degree = 7 : i32, domain_lower = -1.0 : f64, domain_upper = 1.0 : f64"
    lines = [f"%result = math.exp %x {{{bounds}}} : {tensor(size)}"]
    return model([(size,)], (size,), lines, np.exp)


def tanh_layer(size=32):
    matrix, bias = weights(8, size), weights(8)
    bounds = "degree = 15 : i32, domain_lower = -3.0 : f64, domain_upper = 3.0 : f64"
    lines = [*layer("z", "x", matrix, bias), f"%result = math.tanh %z {{{bounds}}} : {tensor(8)}"]
    return model([(size,)], (8,), lines, lambda x: np.tanh(matrix @ x + bias), tolerance=2e-3)


def iteration(size=16, steps=3, **options):
    """Each step takes `s` to `(s*s + x) / 2`."""
    v = tensor(size)
    lines = [
        f"%half = arith.constant dense<0.5> : {v}",
        f"%result = affine.for %i = 0 to {steps} iter_args(%s = %x) -> {v} {{",
        f"  %square = arith.mulf %s, %s : {v}",
        f"  %sum = arith.addf %square, %x : {v}",
        f"  %next = arith.mulf %sum, %half : {v}",
        f"  affine.yield %next : {v}",
        "}",
    ]

    def function(x):
        s = x
        for _ in range(steps):
            s = (s * s + x) / 2
        return s

    return model([(size,)], (size,), lines, function, **options)


def short_budget(size=16):
    """HEIR bootstraps it, for want of levels. One ring holds it whole."""
    return iteration(size, 4, options="greedy-level-budget=4")


def long_loop(size=16):
    """It is so deep that Ren bootstraps it too."""
    return iteration(size, 24, options="greedy-level-budget=4")


def relu(size=1024):
    v, bounds = tensor(size), "domain_lower = -1.0, domain_upper = 1.0"
    lines = [
        f"%zero = arith.constant dense<0.0> : {v}",
        f"%result = arith.maximumf %x, %zero {{{bounds}}} : {v}",
    ]
    options = {"options": "use-composite-relu", "tolerance": 1e-2}
    return model([(size,)], (size,), lines, lambda x: np.maximum(x, 0), **options)


def network(inputs=64, hidden=32, outputs=8):
    w1, b1 = weights(hidden, inputs), weights(hidden)
    w2, b2 = weights(outputs, hidden), weights(outputs)
    lines = [
        *layer("z", "x", w1, b1),
        f"%h = arith.mulf %z, %z : {tensor(hidden)}",
        *layer("result", "h", w2, b2),
    ]
    return model([(inputs,)], (outputs,), lines, lambda x: w2 @ (w1 @ x + b1) ** 2 + b2)


def distance(size=256):
    v = tensor(size)
    total = f"linalg.reduce {{ arith.addf }} ins(%squares : {v}) outs(%zero : tensor<f32>)"
    lines = [
        f"%d = arith.subf %x, %y : {v}",
        f"%squares = arith.mulf %d, %d : {v}",
        *reduced(f"{total} dimensions = [0]"),
    ]
    return model([(size,), (size,)], (), lines, lambda x, y: np.sum((x - y) ** 2))


def convolution(size=16):
    kernel, side = weights(3, 3), size - 2
    out = tensor(side, side)
    lines = [
        constant("kernel", kernel),
        f"%zero = arith.constant dense<0.0> : {out}",
        f"%result = linalg.conv_2d ins(%x, %kernel : {tensor(size, size)}, {tensor(3, 3)}) "
        f"outs(%zero : {out}) -> {out}",
    ]

    def function(x):
        return np.einsum("ijkl,kl", np.lib.stride_tricks.sliding_window_view(x, (3, 3)), kernel)

    return model([(size, size)], (side, side), lines, function)


def strided_convolution(size=8, channels=4):
    kernel, shape = weights(channels, 1, 2, 2), (1, channels, size // 2, size // 2)
    x, out = tensor(1, 1, size, size), tensor(*shape)
    steps = "dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>"
    lines = [
        constant("kernel", kernel),
        f"%zero = arith.constant dense<0.0> : {out}",
        f"%result = linalg.conv_2d_nchw_fchw {{{steps}}} "
        f"ins(%x, %kernel : {x}, {tensor(*kernel.shape)}) outs(%zero : {out}) -> {out}",
    ]

    def function(x):
        return np.einsum("ikjl,fkl->fij", x.reshape(size // 2, 2, -1, 2), kernel[:, 0])

    return model([(1, 1, size, size)], shape, lines, function)


def matrix_product(rows=4, inner=5, columns=3):
    a, b, out = tensor(rows, inner), tensor(inner, columns), tensor(rows, columns)
    lines = [
        f"%zero = arith.constant dense<0.0> : {out}",
        f"%result = linalg.matmul ins(%x, %y : {a}, {b}) outs(%zero : {out}) -> {out}",
    ]
    return model([(rows, inner), (inner, columns)], (rows, columns), lines, np.matmul)


def long_vectors(size=3000):
    """Each spans several ciphertexts."""
    v = tensor(size)
    lines = [
        f"%product = arith.mulf %x, %y : {v}",
        f"%negated = arith.negf %x : {v}",
        f"%result = arith.addf %product, %negated : {v}",
    ]
    return model([(size,), (size,)], (size,), lines, lambda x, y: x * y - x)


def scalars():
    lines = [
        "%three = arith.constant 3.0 : f32",
        "%product = arith.mulf %x, %y : f32",
        "%result = arith.subf %three, %product : f32",
    ]
    return model([(), ()], (), lines, lambda x, y: 3 - x * y)


MODELS = {
    make.__name__: make
    for make in (
        dot_product,
        distance,
        matrix_vector,
        wide_matrix,
        matrix_product,
        convolution,
        strided_convolution,
        polynomial,
        exponential,
        tanh_layer,
        iteration,
        network,
        long_vectors,
        scalars,
        relu,
        short_budget,
        long_loop,
    )
}
