"""What whole programs cost to compile and to call: `python -m benchmarks.programs`."""

import tempfile
from time import perf_counter

import click

import ren
from benchmarks.overheads import in_new_process, operands, random_poly
from benchmarks.race import race, threads, timed
from ren import rlwe
from ren.backends.cpu.runtime import NativeProgram
from ren.support.collector import collector_paused


class Running:
    """Adds up the time that compiled programs run for, which is no part of compiling them."""

    def __enter__(self):
        self.seconds, self._call = 0.0, NativeProgram.__call__

        def call(*arguments):
            start = perf_counter()
            self._call(*arguments)
            self.seconds += perf_counter() - start

        NativeProgram.__call__ = call
        return self

    def __exit__(self, *_):
        NativeProgram.__call__ = self._call


def beyond_kernels(action):
    with Running() as running:
        return timed(action) - running.seconds


def long_program(count, changed=None):
    """Each five operations: two rotations, a relinearized product, a plain product and a sum."""

    def program(a, b, key):
        for step in range(count // 5):
            left = rlwe.apply_galois(a, 3 ** (step % 8 + 1), key)
            right = rlwe.apply_galois([part * b[0] for part in a], 5, key)
            product = rlwe.relinearize(rlwe.tensor(left, b), key)
            a = [x - y if step == changed else x + y for x, y in zip(product, right, strict=True)]
        return a

    arguments = operands()
    print(beyond_kernels(lambda: ren.jit(program)(*arguments)))


def hybrid_operands(n=65536, limbs=24, special=6):
    """A ciphertext at the top level, and a key with digits of `special` limbs."""
    ring = ren.RingSpec(n, ren.ntt_primes(n, [60] + [50] * (limbs - 1) + [60] * special))
    part, half = random_poly(ring[:limbs]), random_poly(ring)
    pairs = [(half.clone(), half.clone()) for _ in range(-(-limbs // special))]
    return (part, part.clone()), rlwe.KeySwitchKey(pairs, special, special)


def every_level(n=65536):
    ct, key = hybrid_operands(n)
    multiply, rotate = ren.jit(rlwe.multiply), ren.jit(rlwe.apply_galois)

    def descend(ct=ct):
        while len(ct[0].ring.moduli) > 1:
            ct = multiply(ct, rotate(ct, 5, key), key)

    print(beyond_kernels(descend))


def new_step(n=65536):
    """How much longer a rotation by a new step takes than a repeat, and what LLVM was given."""
    from ren.backends.llvm import codegen

    ct, key = hybrid_operands(n)
    rotate, modules, prepare = ren.jit(rlwe.apply_galois), [], codegen._prepare
    rotate(ct, 5, key)
    codegen._prepare = lambda *arguments: modules.append(arguments) or prepare(*arguments)
    try:
        first, again = (
            sorted(beyond_kernels(lambda k=k: rotate(ct, 5**k, key)) for k in range(2, 9))[3]
            for _ in range(2)
        )
    finally:
        codegen._prepare = prepare
    return first - again, len(modules)


def through_the_driver(n=16384):
    """From a parsed multiply to its plan: as ops, by `run_pipeline`, and as a device does it."""
    from ren.driver.entry import read_entry
    from ren.passes.manager import plan_for
    from ren.passes.ring.form_routines import form_routines

    module = ren.parse(ren.export(rlwe.multiply, *operands(n)))

    @collector_paused()
    def directly(copy):
        for call in form_routines(read_entry(copy, None)).calls:
            plan_for(call.arg.routine.body)

    def timer(route):
        copy = module.clone()
        return timed(lambda: route(copy))

    routes = {"driver": lambda copy: ren.run_pipeline(copy, "ren-optimize"), "direct": directly}
    return race(routes, 2, timer)


def call_cost(n=16384):
    """Of a jitted multiply, all but the time in native code."""
    arguments, multiply = operands(n), ren.jit(rlwe.multiply)
    multiply(*arguments)
    ((compiled,),) = multiply._programs._known._values.values()
    program, native = compiled.executable[0], []
    walk = program._walk

    def timed_walk(*given):
        start = perf_counter()
        reached = walk(*given)
        native.append(perf_counter() - start)
        return reached

    program._walk = timed_walk
    return sorted(timed(lambda: multiply(*arguments)) - native.pop() for _ in range(201))[100]


def reading_a_loop(steps):
    ring = ren.RingSpec(1024, ren.ntt_primes(1024, [50] * 2))
    x = y = random_poly(ring)
    start = perf_counter()
    for _ in range(steps):
        y = y * x + x
        (y + x).tolist()
    print(perf_counter() - start)


def _cold(*calls):
    with tempfile.TemporaryDirectory() as cache:
        return [in_new_process(call, cache, "programs")[0] for call in calls]


def _long():
    cold, changed = _cold("long_program(1000)", "long_program(1000, changed=77)")
    return f"1,000 ciphertext operations: {cold:.2f} s cold, {changed:.2f} s with one changed"


def _step():
    extra, modules = new_step()
    return f"a rotation by a new step: {extra * 1e3:.1f} ms more, and {modules} modules for LLVM"


def _driver():
    best = through_the_driver()
    return (
        f"a multiply's plan: {best['driver'] * 1e3:.1f} ms through run_pipeline, "
        f"{best['driver'] / best['direct']:.2f}x the direct route"
    )


def _call():
    short, long = (call_cost(n) * 1e6 for n in (64, 16384))
    return (
        f"a jitted multiply, beyond its kernels: {short:.0f} us at n=64, and {long:.0f} us at "
        "n=16384, whose kernels push Python out of the processor's caches"
    )


def _loop():
    (short,), (long,) = (_cold(f"reading_a_loop({steps})") for steps in (20, 200))
    return f"a loop that reads its state: {short:.2f} s for 20 steps, {long:.2f} s for 200"


ROWS = {
    "long": _long,
    "levels": lambda: f"multiply and rotate at 23 levels, cold: {_cold('every_level()')[0]:.1f} s",
    "step": _step,
    "driver": _driver,
    "call": _call,
    "loop": _loop,
}


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(ROWS))
def main(rows):
    """All on one thread, and without the time for which the compiled code runs."""
    with threads(1):
        for row in rows or ROWS:
            print(ROWS[row](), flush=True)


if __name__ == "__main__":
    main()
