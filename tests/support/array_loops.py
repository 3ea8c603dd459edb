"""Random `low` loops over arrays, with every kind of dependence that pipelining must keep.

`@main(x, y, z, lower, upper, step)` stays within `REACH` elements of each pointer for up to
`MOST_TRIPS` iterations of a step up to 3. `x` and `y` may overlap; `z` is a stream of its own.
"""

from random import Random
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from ren.dialects.low.builder import Builder
from ren.dialects.low.sets.portable import portable_type

MOST_TRIPS = 12
REACH = 4 * 3 * (MOST_TRIPS + 1) + 16
I64, POINTER = portable_type("i64"), portable_type("ptr")


class ArrayLoop(NamedTuple):
    module: ModuleOp
    bits: int
    signed: bool
    step: int | None
    """Given if it is a constant, in which case the argument is ignored."""


def array_loop(seed, traps=False):
    """With `traps`, it has assertions, and accesses that are in bounds only because of one."""
    return _Writer(Random(seed), is_while=seed % 2, traps=traps).write()


class _Writer:
    def __init__(self, random, is_while, traps):
        self.traps = traps
        self.random, self.is_while, self.b = random, is_while, Builder()
        self.counter = random.choice(("i64", "i64", "i32"))
        self.signed = random.random() < 0.5
        self.step = random.choice((1, 1, 2, 3, None, None))
        self.scales = random.choice(([1], [1], [4], [-1], [2], [1, 2, 0, -1]))

    def write(self):
        b, random = self.b, self.random
        with b.function("bump", {"p": POINTER}, [I64]) as (pointer,):
            old = b.emit("load.i64", pointer, b.const("i64", 1))
            b.perform("store.i64", b.emit("add.i64", old, old), pointer, b.const("i64", 1))
            b.return_(old)
        if self.traps:
            with b.function("require", {"holds": portable_type("i1")}, []) as (holds,):
                b.perform("assert.i1", holds)
                b.return_()
        parameters = dict.fromkeys("xyz", POINTER)
        parameters |= dict.fromkeys(("lower", "upper", "step"), portable_type(self.counter))
        carried = random.randint(0, 4)
        with b.function("main", parameters, [I64] * carried) as (x, y, z, lower, upper, step):
            self.arrays = random.choice(([(x, 1), (z, 2)], [(x, 1), (y, 1), (z, 2)], [(x, 0)]))
            self.lower, self.invariant = lower, b.const("i64", 77)
            step = step if self.step is None else b.const(self.counter, self.step)
            inits = [b.const("i64", 3 + 5 * k) for k in range(carried)]
            (self.while_ if self.is_while else self.for_)(upper, step, inits, x)
            b.return_(*b.results[:carried])
        return ArrayLoop(b.module, int(self.counter[1:]), self.signed, self.step)

    def for_(self, upper, step, inits, x):
        b = self.b
        with b.for_(self.lower, upper, step, [*inits, x], signed=self.signed) as (i, *state):
            values = self.statements(i, state[:-1], state[-1], self.random.randint(3, 9))
            b.yield_(*self.hand_on(values, state[:-1]), self.advance(state[-1]))

    def while_(self, upper, step, inits, x):
        """Sometimes it also stops at a zero in memory, so that a load decides the condition."""
        b, random = self.b, self.random
        with b.while_([self.lower, x, *inits]) as (i, cursor, *state):
            values = self.statements(i, state, cursor, random.choice((0, 0, 2)))
            go = b.emit(f"cmp.{'s' if self.signed else 'u'}lt.{self.counter}", i, upper)
            if random.random() < 0.3:
                low_bits = b.emit("and.i64", self.load(i, cursor), b.const("i64", 15))
                go = b.emit("and.i1", go, b.emit("cmp.ne.i64", low_bits, b.const("i64", 0)))
            *state, cursor, i = b.condition(go, *self.hand_on(values, state), cursor, i)
            values = self.statements(i, state, cursor, random.randint(3, 8))
            following = b.emit(f"add.{self.counter}", i, step)
            b.yield_(following, self.advance(cursor), *self.hand_on(values, state))

    def advance(self, cursor):
        return self.b.emit("ptr_add", cursor, self.b.const("i64", 8))

    def hand_on(self, values, state):
        """New values mostly, but also invariants and other carried values."""
        return [self.random.choice(self.random.choice((values[-3:], values))) for _ in state]

    def position(self, i):
        b = self.b
        if self.counter == "i64":
            return b.emit("sub.i64", i, self.lower)
        if self.signed or self.is_while:
            return b.emit("zext.i32.i64", b.emit("sub.i32", i, self.lower))
        return b.emit("sub.i64", *(b.emit("zext.i32.i64", each) for each in (i, self.lower)))

    def place(self, i, cursor):
        b, random = self.b, self.random
        pointer, stream = random.choice(self.arrays)
        scale, offset = random.choice(self.scales), random.randint(-4, 4)
        if random.random() < 0.1:
            pointer, stream, index = cursor, self.arrays[0][1], b.const("i64", 0)
        elif scale == 4:
            index = b.emit("shl_imm.i64", self.position(i), shift=2)
        else:
            index = b.emit("mul.i64", self.position(i), b.const("i64", scale))
        if random.random() < 0.3:
            index, offset = b.emit("add.i64", index, b.const("i64", offset)), 0
        return (pointer, index), {"offset": offset, "stream": stream}

    def load(self, i, cursor):
        operands, immediates = self.place(i, cursor)
        return self.b.emit("load.i64", *operands, **immediates)

    def guard(self, i, cursor, value):
        """Fails one time in a few. What it tests is ready early, or only after a long chain."""
        b, random = self.b, self.random
        tested = random.choice((self.position(i), value, self.load(i, cursor)))
        for _ in range(random.choice((0, 0, 3))):
            tested = b.emit("mul.i64", tested, b.const("i64", 0x9E3779B1))
        low_bits = b.emit("and.i64", tested, b.const("i64", 7))
        bad = b.const("i64", random.randint(1, 7))
        holds = b.emit("cmp.ne.i64", low_bits, bad)
        kind = random.choices(("assert", "if", "call"), (6, 1, 1))[0]
        if kind == "assert":
            b.perform("assert.i1", holds)
        elif kind == "if":
            with b.if_(b.emit("cmp.eq.i64", low_bits, bad)):
                b.perform("assert.i1", b.const("i1", 0))
        else:
            b.call("require", holds)
        pointer, stream = random.choice(self.arrays)
        index = b.emit("select.i64", holds, low_bits, b.const("i64", 1 << 20))
        if random.random() < 0.4:
            return [b.emit("load.i64", pointer, index, stream=stream)]
        if random.random() < 0.5:
            b.perform("store.i64", value, pointer, index, stream=stream)
        return []

    def statements(self, i, state, cursor, count):
        b, random = self.b, self.random
        values = [self.invariant, *state]

        def pick():
            return random.choice(values[-4:] if random.random() < 0.8 else values)

        for _ in range(count):
            kind = random.choices(
                ("load", "store", "compute", "vector", "scatter", "if", "call"),
                (10, 6, 8, 3, 0.5, 1, 0.3),
            )[0]
            if self.traps and random.random() < 0.3:
                values += self.guard(i, cursor, pick())
            elif kind == "load":
                values.append(self.load(i, cursor))
            elif kind == "store":
                operands, immediates = self.place(i, cursor)
                b.perform(
                    "store.i64",
                    b.emit("xor.i64", pick(), self.position(i)),
                    *operands,
                    **immediates,
                )
            elif kind == "compute":
                values.append(b.emit(f"{random.choice(('add', 'mul', 'sub'))}.i64", pick(), pick()))
            elif kind == "vector":
                source, target = self.place(i, cursor), self.place(i, cursor)
                lanes = b.emit("load.v4i64", *source[0], **source[1])
                lanes = b.emit("add.v4i64", lanes, b.emit("splat.v4i64", pick()))
                b.perform("store.v4i64", lanes, *target[0], **target[1])
            elif kind == "scatter":
                pointer, stream = random.choice(self.arrays)
                index = b.emit("and.i64", pick(), b.const("i64", 7))
                b.perform("store.i64", pick(), pointer, index, stream=stream)
            elif kind == "if":
                with b.if_(b.emit("cmp.ult.i64", pick(), pick())):
                    b.yield_(self.load(i, cursor))
                    b.else_()
                    b.yield_(pick())
                values += b.results
            else:
                values += b.call("bump", self.arrays[0][0])
        return values
