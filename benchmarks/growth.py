"""Memory over a long life, and cost at ten times the size: `python -m benchmarks.growth`."""

import gc
import multiprocessing
import os
import resource
import tempfile
import time

import click
import psutil

import ren
from ren import driver
from ren.translate.native import ObjectFile

MIB = 2**20


def program(ops=200, limbs=4, functions=1, n=1024, first_constant=3):
    """Each function is a chain of products, sums, automorphisms and constants of its own."""
    lines = [f"!p = !ring.poly<{n}, {list(ren.ntt_primes(n, [50] * limbs))}, ntt>"]
    for number in range(functions):
        lines.append(f"func.func @f{number}(%v0: !p, %v1: !p) -> !p {{")
        for k in range(2, ops + 2):
            op = (
                f"mul %v{k - 1}, %v{k - 2}",
                f"add %v{k - 1}, %v{k // 2}",
                f"scale %v{k - 1}, {first_constant + number + k}",
                f"automorphism %v{k - 1}, {2 * (k % 8) + 1}",
            )[k % 4]
            lines.append(f"  %v{k} = ring.{op} : !p")
        lines.append(f"  func.return %v{ops + 1} : !p\n}}")
    return "\n".join(lines)


def chain_of_calls(functions):
    lines = ["func.func private @f0(i32) -> i32"]
    lines += (
        f"""func.func @f{k}(%a: i32) -> i32 {{
          %b = func.call @f{k - 1}(%a) : (i32) -> i32
          %c = arith.addi %a, %b : i32
          func.return %c : i32
        }}"""
        for k in range(1, functions + 1)
    )
    return "\n".join(lines)


def per_function_passes(text):
    driver.run_pipeline(driver.parse(text), "func.func(cse,canonicalize)")


def compile_and_run(text):
    compiled = ren.compile(text, device="cpu")
    compiled(*(ren.Poly.const(2, ring, "cpu") for ring, _ in compiled.inputs))


def resident_after_each_quarter(step, count):
    sizes = []
    for number in range(1, count + 1):
        step(number)
        if number % (count // 4) == 0:
            gc.collect()
            sizes.append(f"{psutil.Process().memory_info().rss / MIB:.1f}")
    return f"{', '.join(sizes)} MiB after each quarter"


def calls():
    ring = ren.RingSpec(1024, ren.ntt_primes(1024, [50, 50]))
    x, function = ren.Poly(range(1024), ring), ren.jit(lambda x, y: x * y + x)
    latest = [x]

    def call(_):
        latest[0] = function(latest[0], x)

    return f"100,000 calls: {resident_after_each_quarter(call, 100_000)}"


def compilations():
    """Each has its own prime, and so its own tables."""
    primes = ren.ntt_primes(64, [30] * 1000)

    def compile_one(number):
        x = ren.Poly.from_residues([range(64)], ren.RingSpec(64, [primes[number - 1]]), "ntt")
        ren.jit(lambda x: x.rotate(number) * number)(x)

    return f"1,000 compilations: {resident_after_each_quarter(compile_one, 1000)}"


def cost(work, small, text):
    """Seconds, and MiB above what the process held after a small job of the same kind."""
    work(small)
    held, start = psutil.Process().memory_info().rss, time.perf_counter()
    work(text)
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - held) / MIB


def to_object(text):
    ObjectFile(ren.parse(text)).code()


def in_a_new_process(function, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["REN_CACHE_DIR"] = cache
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(function, arguments)


def scaling(what, usual, work, make=program, **fixed):
    sizes = usual, 10 * usual
    small = program(ops=8, limbs=1) if make is program else make(2)
    costs = [in_a_new_process(cost, work, small, make(**fixed, **{what: size})) for size in sizes]
    shown = (f"{size} in {s:.2f} s, {m:.1f} MiB" for size, (s, m) in zip(sizes, costs, strict=True))
    return f"{what}: {'; '.join(shown)}; time x{costs[1][0] / costs[0][0]:.1f}"


PARTS = {
    "calls": lambda: in_a_new_process(calls),
    "compilations": lambda: in_a_new_process(compilations),
    "ops": lambda: scaling("ops", 200, compile_and_run),
    "limbs": lambda: scaling("limbs", 16, compile_and_run, ops=40),
    "functions": lambda: scaling("functions", 5, to_object, ops=8),
    "passes": lambda: scaling("functions", 200, per_function_passes, chain_of_calls),
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    for part in parts or PARTS:
        click.echo(PARTS[part]())


if __name__ == "__main__":
    main()
