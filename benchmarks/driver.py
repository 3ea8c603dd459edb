"""ren-opt beside xdsl-opt, as whole commands: `python -m benchmarks.driver`."""

from __future__ import annotations

import compileall
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

I32 = "reg<spirv.id : i32>"


def chain(count: int, constant: str, add: str, multiply: str) -> str:
    """The same dataflow in any syntax: each op but a constant reads the two before it."""
    lines = []
    for index in range(2, count + 2):
        template = constant if index % 10 == 0 else (add, multiply)[index % 2]
        operands = f"%v{index - 1}, %v{index - 2}"
        lines.append(f"  %v{index} = {template.replace('AB', operands).replace('#', str(index))}\n")
    return "".join(lines)


def arith(count: int) -> str:
    body = chain(count, "arith.constant # : i32", "arith.addi AB : i32", "arith.muli AB : i32")
    return f"func.func @f(%v0: i32, %v1: i32) -> i32 {{\n{body}  func.return %v1 : i32\n}}\n"


def low_function(form: str, body: str) -> str:
    header = f"low.func.def target<spirv.logical.core> @f(%v0: {I32}, %v1: {I32}) -> ({I32})"
    return f"{header}{form} {{\n{body}  low.return %v1 : {I32}\n}}\n"


def low_asm(count: int) -> str:
    return low_function(" asm", chain(count, "OpConstant.i32 #", "OpIAdd AB", "OpIMul AB"))


def low_long(count: int) -> str:
    constant = f"low.const<spirv.op_constant.i32> {{i32_value = #}} : {I32}"
    add, multiply = (
        f"low.op<spirv.op_{stem}.i32>(AB) : ({I32}, {I32}) -> {I32}" for stem in ("iadd", "imul")
    )
    return low_function("", chain(count, constant, add, multiply))


SUBJECTS: dict[str, tuple[str, Callable[[int], str]]] = {
    "xdsl-opt, arith": ("xdsl-opt", arith),
    "ren-opt, low asm form": ("ren-opt", low_asm),
    "ren-opt, low long form": ("ren-opt", low_long),
}


def seconds(tool: str, path: Path) -> float:
    start = time.perf_counter()
    command = [Path(sys.executable).with_name(tool), path]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def best_times(folder: Path, count: int, repeats: int) -> dict[str, float]:
    """The subjects take turns, so that a busy moment does not fall on one of them."""
    best = dict.fromkeys(SUBJECTS, float("inf"))
    for _ in range(repeats):
        for name, (tool, make) in SUBJECTS.items():
            path = folder / "input.mlir"
            path.write_text(make(count))
            best[name] = min(best[name], seconds(tool, path))
    return best


@click.command(help=__doc__)
@click.option("--ops", default=20_000, show_default=True, help="Ops in the largest file.")
@click.option("--repeats", default=3, show_default=True, help="Runs of each; the best counts.")
def main(ops: int, repeats: int) -> None:
    # pip has compiled xdsl. It leaves an editable Ren to Python, which may be told not to.
    for package in ("ren", "dialects", "passes", "tools"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        small = best_times(Path(folder), 7, 3 * repeats)
        tenth, large = (best_times(Path(folder), count, repeats) for count in (ops // 10, ops))
    peer = next(iter(SUBJECTS))
    click.echo(f"{'':24}{'10 lines':>18}{f'{ops} ops':>18}{'10x the input':>16}")
    for name in SUBJECTS:
        cells = (f"{row[name]:.2f} s ({row[peer] / row[name]:.2f}x)" for row in (small, large))
        growth = f"{large[name] / tenth[name]:.1f}x the time"
        click.echo(f"{name:24}{''.join(f'{cell:>18}' for cell in cells)}{growth:>16}")


if __name__ == "__main__":
    main()
