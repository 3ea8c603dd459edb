"""What MLIR's own lowering makes of random programs, and whether Ren agrees."""

import platform
import subprocess
from math import prod

import numpy as np

import ren
from ren.backends.arrays.program import ArrayProgram
from ren.backends.low_program import reachable_functions
from ren.dialects.low.ops import lookup_symbol
from support.standard.memory import MemRef, dense
from support.standard.programs import dtype_of
from support.standard.writer import Type, literal
from support.tools import require

LOWERING = (
    "convert-math-to-funcs,func.func(convert-vector-to-scf),expand-strided-metadata,lower-affine,"
    "arith-expand,func.func(convert-math-to-llvm),convert-math-to-libm,convert-scf-to-cf,"
    "convert-vector-to-llvm{force-32bit-vector-indices=false},finalize-memref-to-llvm,"
    "convert-arith-to-llvm,convert-func-to-llvm,convert-index-to-llvm,convert-ub-to-llvm,"
    "reconcile-unrealized-casts"
)
PIPELINING = "modulo-schedule{budget=0},pipeline-loops{force}"


def run_with_mlir(text):
    """What `@main` writes to standard output."""
    lower = [
        require("mlir-opt-19"),
        "--mlir-disable-threading",
        f"--pass-pipeline=builtin.module({LOWERING})",
    ]
    run = [require("mlir-cpu-runner-19"), "-O0", "--entry-point-result=void"]
    # At -O0, LLVM 19 fails to copy some of AVX-512's registers.
    run += ["--mattr=-avx512f"] * (platform.machine() == "x86_64")
    data = text.encode()
    for command in (lower, run):
        done = subprocess.run(command, input=data, capture_output=True, timeout=200)
        assert done.returncode == 0, f"{command[0]} failed: {done.stderr.decode()[:3000]}"
        data = done.stdout
    return data


def _outputs(program):
    return [
        *(MemRef("", type_, (), ()) for type_ in program.results),
        *(b.whole for b in program.buffers),
    ]


def _harness(program):
    """A function that calls the program, and writes the bytes of its results and buffers."""
    outputs, name, count = _outputs(program), program.name, len(program.results)
    top, lines = [], []
    for at, memref in enumerate(outputs):
        numbers = program.buffers[at - count].numbers if at >= count else [0]
        value = (
            dense(numbers, memref.shape, memref.item)
            if any(numbers) or len(set(map(repr, numbers))) > 1
            else literal(numbers[0], memref.item)
        )
        top.append(f'memref.global "private" @{name}_{at} : {memref} = dense<{value}>')
        lines.append(f"%o{at} = memref.get_global @{name}_{at} : {memref}")
    for at, (type_, number) in enumerate(program.scalars):
        lines.append(
            f"%s{at} = arith.constant {literal(number, type_)}" + f" : {type_}" * (type_.bits > 1)
        )
    for at, buffer in enumerate(program.buffers):
        source, old = f"%o{count + at}", buffer.whole
        if buffer.step > 1:
            shape, steps = list(buffer.memref.shape), [1] * (len(old.shape) - 1) + [buffer.step]
            strides = [prod(old.shape[axis + 1 :]) * step for axis, step in enumerate(steps)]
            part = buffer.memref.plain._replace(layout=f", strided<{strides}>")
            lines.append(
                f"%p{at} = memref.subview {source}{[0] * len(shape)} {shape} {steps}"
                f" : {old} to {part}"
            )
            source, old = f"%p{at}", part
        lines.append(f"%b{at} = memref.cast {source} : {old} to {buffer.memref}")
    operands = [
        *(f"%s{at}" for at in range(len(program.scalars))),
        *(f"%b{at}" for at in program.passed),
    ]
    types = [
        *(type_ for type_, _ in program.scalars),
        *(program.buffers[at].memref for at in program.passed),
    ]
    signature = f"({', '.join(map(str, types))}) -> ({', '.join(map(str, program.results))})"
    lines.append(
        f"%r:{count} = " * bool(count) + f"func.call @{name}({', '.join(operands)}) : {signature}"
    )
    for at, memref in enumerate(outputs):
        size = prod(memref.shape) * dtype_of(memref.item).itemsize
        lines += [f"memref.store %r#{at}, %o{at}[] : {memref}"] * (at < count)
        lines += [
            f"%a{at} = memref.extract_aligned_pointer_as_index %o{at} : {memref} -> index",
            f"%n{at} = arith.constant {size} : index",
            f"%w{at} = func.call @write(%out, %a{at}, %n{at}) : (i32, index, index) -> index",
        ]
    return "\n".join([*top, f"func.func @{name}_run(%out: i32) {{", *lines, "return", "}"])


def _comparable(array, item):
    """All NaNs are alike, and the bits above an odd width mean nothing."""
    if item.is_float:
        return list(map(repr, array.reshape(-1).tolist()))
    return [int(each) % 2**item.bits for each in array.reshape(-1).tolist()]


def expected_outputs(programs):
    calls = [f"func.call @{each.name}_run(%out) : (i32) -> ()" for each in programs]
    main = ["func.func @main() {", "%out = arith.constant 1 : i32", *calls, "return", "}"]
    parts = [part for each in programs for part in (each.text, _harness(each))]
    data = run_with_mlir(
        "\n".join(["func.func private @write(i32, index, index) -> index", *parts, *main])
    )
    expected, start = [], 0
    for program in programs:
        expected.append([])
        for memref in _outputs(program):
            dtype = dtype_of(memref.item if memref.item.bits > 1 else Type("i8"))
            array = np.frombuffer(data, dtype, prod(memref.shape), start)
            expected[-1].append(_comparable(array, memref.item))
            start += array.nbytes
    assert start == len(data)
    return expected


def outputs_in_ren(module, program, device):
    arrays = [buffer.array() for buffer in program.buffers]
    views = [
        a[..., :: b.step] if b.step > 1 else a for a, b in zip(arrays, program.buffers, strict=True)
    ]
    function = ArrayProgram(lookup_symbol(module, program.name), device)
    results = function(
        *(number for _, number in program.scalars), *(views[at] for at in program.passed)
    )
    pairs = zip([*map(np.array, results), *arrays], _outputs(program), strict=True)
    return [_comparable(array, memref.item) for array, memref in pairs]


def _compare(module, program, wanted, stage):
    for device in ("python", "cpu"):
        found = outputs_in_ren(module, program, device)
        for position, lists in enumerate(zip(found, wanted, strict=True)):
            wrong = [(at, a, b) for at, (a, b) in enumerate(zip(*lists, strict=True)) if a != b]
            assert not wrong, (
                f"@{program.name} on {device} after {stage}, output {position}: "
                f"(entry, ours, MLIR's) = {wrong[:4]}"
            )


def _code(module, program):
    functions = reachable_functions(lookup_symbol(module, program.name))
    return [(op, op.properties.get("schedule")) for each in functions for op in each.walk()]


def check(programs, through_text=False, pipelining=PIPELINING):
    """Gives how many of the programs the pipeliner changed. The others need not run twice."""
    expected, changed = expected_outputs(programs), 0
    module = ren.parse("\n".join(each.text for each in programs), "random.mlir")
    if through_text:
        module = ren.parse(ren.print_ir(module), "printed.mlir")
    ren.run_pipeline(module, "convert-to-low")
    if through_text:
        module = ren.parse(ren.print_ir(module), "printed.loom")
    for program, wanted in zip(programs, expected, strict=True):
        _compare(module, program, wanted, "convert-to-low")
    before = [_code(module, each) for each in programs]
    ren.run_pipeline(module, pipelining)
    for program, wanted, old in zip(programs, expected, before, strict=True):
        if _code(module, program) != old:
            _compare(module, program, wanted, pipelining)
            changed += 1
    return changed
