"""Random valid `low` programs, from a seed.

Each has a function `@main` of three integers that always ends, though it may divide by zero.
It stays inside memory of its own, and no result depends on an address or on the bits of a NaN.
"""

import operator
import random
from contextlib import contextmanager
from functools import cache
from itertools import product

from xdsl.ir import Block

from ren.dialects.low import ops
from ren.dialects.low.arithmetic import to_signed
from ren.dialects.low.attributes import to_attribute
from ren.dialects.low.builder import Builder
from ren.dialects.low.descriptors import descriptor_set, layout_of
from ren.dialects.low.names import set_name
from ren.dialects.low.semantics import Opcode
from ren.dialects.low.sets.portable import portable_type
from ren.dialects.low.types import StorageType, reg

_X86 = [reg("x86.gpr32"), reg("x86.gpr64")]
_SPIRV = ["i32", "i64", "i8", "i16", "i1", "f32", "f64"]
_PORTABLE = ["i32", "i64", "i1", "f64", "v4i32", "v4i64", "v4f64", "v4i1"]

# For each set: the types of values, how many of the first can count, and the type of a pointer.
_TYPES = {
    "ren.portable": (list(map(portable_type, _PORTABLE)), 2, portable_type("ptr")),
    "spirv.logical.core": (
        [reg("spirv.id", 1, each) for each in _SPIRV],
        3,
        reg("spirv.ptr.storage_buffer"),
    ),
    "test.low.core": ([reg("test.i32"), reg("test.i32", 4)], 1, reg("test.ptr")),
    "x86.scalar.core": (_X86, 2, reg("x86.gpr64")),
    "x86.avx2.core": (_X86, 2, reg("x86.gpr64")),
    "x86.avx512.core": (_X86, 2, reg("x86.gpr64")),
}
SETS = tuple(_TYPES)
MAX_TRIPS = 7
BUFFER_BYTES = 64


def program(seed, set_name=None):
    """A module. Unless one is named, the set depends on the seed."""
    return ProgramWriter(random.Random(seed), set_name or [*SETS[:4], *SETS][seed % 10]).module()


def arguments(seed):
    """Some lists of arguments for `@main`."""
    rng = random.Random(seed)
    return [
        [rng.choice([0, 1, -1, 5, rng.randint(-(2**31), 2**31 - 1)]) for _ in "abc"] for _ in "abc"
    ]


@cache
def _instructions(set_name):
    """The set's computations on our types, by opcode so that rare opcodes get their turn."""
    types = _TYPES[set_name][0]
    table = {}
    for each in descriptor_set(set_name).descriptors:
        semantic = each.semantic
        shows_nan = semantic.opcode is Opcode.BITCAST and semantic.layout.is_float
        usable = all(any(map(slot.accepts, types)) for slot in each.operands + each.results)
        computes = each.operands and each.results
        if usable and computes and not (each.addressing or each.ties or shows_nan):
            table.setdefault(semantic.opcode, []).append(each)
    return list(table.values())


class ProgramWriter:
    def __init__(self, rng, set_name):
        self.rng = rng
        self.builder = Builder(set_name)
        self.set = self.builder.descriptor_set
        self.types, counters, self.pointer = _TYPES[set_name]
        self.counters, self.word = self.types[:counters], self.types[0]
        self.scopes = []
        self.buffers = []
        self.recent = []
        self.helper = None

    def module(self):
        for name, size in (("helper", 3), ("main", 14)):
            self.function(name, size)
        return self.builder.module

    def function(self, name, size):
        rng, builder = self.rng, self.builder
        results = [self.word, *rng.choices(self.types, k=3 if name == "main" else 1)]
        with builder.function(name, dict.fromkeys("abc", self.word), results) as parameters:
            self.scopes, self.recent = [list(parameters)], []
            self.buffers = [self.buffer(stream) for stream in (1, 2)] if name == "main" else []
            entry = parameters[0].owner
            self.statements(size, depth=0)
            if "low.br" not in self.set.forbidden_ops and rng.random() < 0.3:
                self.diamond(entry)
                self.statements(3, depth=1)
            builder.return_(self.checksum(), *map(self.pick, results[1:]))
        self.helper = name
        if rng.random() < 0.3:
            del builder.module.body.block.last_op.properties["asm"]

    def checksum(self):
        """Depends on memory and on many values, so that few faults can hide."""
        words = [v for v in self.scopes[0] if v.type == self.word and self.rng.random() < 0.7]
        words += [self.load_word(buffer) for buffer in self.buffers]
        total, factor = self.pick(self.word), self.constant(self.word, 31)
        for word in words:
            total = self.apply(Opcode.ADD, self.apply(Opcode.MUL, total, factor), word)
        return total

    # Values

    def insert(self, op):
        results = self.builder.insert(op)
        if results and self.rng.random() < 0.3:
            set_name(results[0], self.rng.choice(["x", "x_1", "7", "step", "a-b"]))
        return results

    def offer(self, values):
        self.scopes[-1].extend(values)

    @contextmanager
    def scope(self, values=()):
        self.scopes.append(list(values))
        yield
        self.scopes.pop()

    def visible(self):
        return [value for scope in self.scopes for value in scope]

    def pick(self, type_):
        found = [value for value in self.visible() if value.type == type_]
        if not found or self.rng.random() < 0.15:
            return self.literal(type_)
        return self.rng.choice(found[-3:] if self.rng.random() < 0.6 else found)

    def constant(self, type_, value):
        return self.insert(ops.make_constant(self.set, type_, value))[0]

    def literal(self, type_):
        layout, rng = layout_of(type_), self.rng
        if type_.data.units > 1:
            return self.insert(ops.ConcatOp([self.pick(self.word) for _ in range(4)], [type_]))[0]
        if layout.is_float:
            return self.constant(type_, rng.choice([0.0, -0.0, 1.0, -2.5, 3.0, float("inf")]))
        top = 1 << layout.element_bits - 1
        return self.constant(type_, rng.choice([0, 0, 1, -1, 2, 3, top, rng.randrange(top)]))

    def apply(self, opcode, *operands, predicate=""):
        descriptor = self.set.find(opcode, [each.type for each in operands], predicate)
        return self.insert(ops.instruction(descriptor, operands))[0]

    def condition(self):
        if self.rng.random() < 0.15:
            return self.constant(self.set.condition or self.word, self.rng.randrange(2))
        predicate = self.rng.choice(self.predicates(self.word))
        return self.apply(
            Opcode.CMP, self.pick(self.word), self.pick(self.word), predicate=predicate
        )

    def predicates(self, type_):
        rows = self.set.with_opcode(Opcode.CMP)
        return [row.semantic.predicate for row in rows if row.operands[0].accepts(type_)]

    def one_of(self, type_, numbers):
        """A constant, or with two numbers a value that no pass can know."""
        if len(numbers) == 1:
            return self.constant(type_, numbers[0])
        unknown = self.apply(Opcode.CMP, *(self.pick(self.word) for _ in "ab"), predicate="eq")
        with self.builder.if_(unknown):
            self.builder.yield_(self.constant(type_, numbers[0]))
            self.builder.else_()
            self.builder.yield_(self.constant(type_, numbers[1]))
        return self.builder.results[0]

    # Statements

    def statements(self, count, depth):
        simple = [self.compute] * 6 + [self.repeat] * 2 + [self.access] * 3
        simple += [self.tie, self.miscellany] + [self.accumulate] * (2 if depth else 0)
        nested = [self.if_, self.for_, self.for_, self.while_, self.while_]
        for _ in range(count):
            if self.rng.random() < (0.25, 0.2, 0.08, 0)[depth]:
                self.offer(map(self.load_word, self.buffers[: self.rng.randrange(3)]))
                self.rng.choice(nested)(depth + 1)
            else:
                self.rng.choice(simple)()

    def compute(self):
        rng = self.rng
        descriptor = rng.choice(rng.choice(_instructions(self.set.name)))
        operands = [self.pick(next(filter(s.accepts, self.types))) for s in descriptor.operands]
        if descriptor.effects and rng.random() < 0.8:
            operands[1] = self.constant(operands[1].type, rng.choice([1, 3, -7]))
        immediates = {
            each.name: [rng.choice(each.allowed) for _ in range(each.length)]
            if each.kind == "list"
            else rng.choice([0 if 0 in each.allowed else 1, rng.choice(each.allowed)])
            for each in descriptor.immediates
        }
        self.remember(ops.instruction(descriptor, operands, immediates))

    def remember(self, op):
        self.offer(self.insert(op))
        self.recent.append(op)

    def repeat(self):
        visible = {*self.visible(), *(pointer for _, pointer, _ in self.buffers)}
        visible.update(index for _, _, (_, *indices) in self.buffers for index in indices)
        if usable := [op for op in self.recent if visible.issuperset(op.operands)]:
            self.offer(self.insert(self.rng.choice(usable[-4:]).clone()))

    def tie(self):
        """Consumes a value of this block, so that no loop can bring its consumer round again."""
        if not self.scopes[-1]:
            return
        value = self.rng.choice(self.scopes[-1])
        self.scopes[-1].remove(value)
        tied = self.set.by_mnemonic.get("test.tied.any")
        if tied and value.type == self.word:
            self.offer(self.insert(ops.instruction(tied, [value])))
        else:
            self.offer(self.insert(ops.MoveOp([value], [value.type])))

    def miscellany(self):
        kind, value = self.rng.randrange(4), self.pick(self.rng.choice(self.types))
        if value.type.data.units > 1:
            offset = {"entries": to_attribute({"offset": kind})}
            self.offer(self.insert(ops.SliceOp([value], [self.word], offset)))
        elif kind == 0:
            self.insert(ops.FenceOp())
        elif kind == 1 and self.helper:
            self.offer(self.builder.call(self.helper, *(self.pick(self.word) for _ in "abc")))
        else:
            self.offer(self.insert(ops.CopyOp([value], [value.type])))

    # Memory

    def buffer(self, stream):
        """Its storage, its address, and its stream with the indices that may be used."""
        entries = to_attribute({"byte_alignment": 64, "byte_length": BUFFER_BYTES})
        (storage,) = self.insert(ops.ReserveOp([], [StorageType("stack")], {"entries": entries}))
        (pointer,) = self.insert(ops.AddressOp([storage], [self.pointer]))
        portable = self.set.name == "ren.portable"
        indices = [self.constant(self.types[1], 0)] if portable else []
        buffer = (storage, pointer, (stream, *indices))
        for place in self.places():
            self.store(buffer, place)
        return buffer

    def places(self):
        return (0, 1) if self.set.name.startswith(("ren", "x86")) else (0,)

    def memory_op(self, buffer, place, *value):
        _, pointer, (stream, *indices) = buffer
        family = self.set.name.partition(".")[0]
        verb = "store" if value else "load"
        mnemonic, operands, immediates = {
            "ren": (
                f"{verb}.i32",
                [*value, pointer, *indices],
                {"offset": place, "stream": self.rng.choice([0, stream, stream])},
            ),
            "spirv": (f"Op{verb.title()}.storage_buffer.i32", [pointer, *value], {}),
            "test": (f"test.{verb}.v4i32", [pointer, *value], {}),
            "x86": (f"mov.{verb}.gpr32", [*value, pointer], {"disp32": 4 * place}),
        }[family]
        return ops.instruction(self.set.by_mnemonic[mnemonic], operands, immediates)

    def store(self, buffer, place):
        type_ = self.types[1] if self.set.name == "test.low.core" else self.word
        self.insert(self.memory_op(buffer, place, self.pick(type_)))

    def load_word(self, buffer):
        (value,) = self.insert(self.memory_op(buffer, 0))
        if value.type == self.word:
            return value
        return self.insert(
            ops.SliceOp([value], [self.word], {"entries": to_attribute({"offset": 0})})
        )[0]

    def access(self):
        if not self.buffers:
            return
        buffer, place, kind = (
            self.rng.choice(self.buffers),
            self.rng.choice(self.places()),
            self.rng.random(),
        )
        if kind < 0.3:
            self.store(buffer, place)
        elif kind < 0.8 or "low.spill" in self.set.forbidden_ops:
            self.remember(self.memory_op(buffer, place))
        elif kind < 0.9:
            self.insert(ops.SpillOp([self.pick(self.word), buffer[0]]))
        else:
            self.offer(self.insert(ops.ReloadOp([buffer[0]], [self.word])))

    def accumulate(self):
        """In a loop, this load looks invariant and like an earlier one, but is neither."""
        if not self.buffers:
            return
        buffer = self.rng.choice(self.buffers)
        (old,) = self.insert(self.memory_op(buffer, 0))
        self.insert(self.memory_op(buffer, 0, self.apply(Opcode.ADD, old, self.pick(old.type))))

    # Control flow

    def some_types(self):
        return self.rng.choices([self.word] * 4 + self.types, k=self.rng.randrange(4))

    def if_(self, depth):
        types = self.some_types()
        with self.builder.if_(self.condition()):
            for arm in range(2 if types or self.rng.random() < 0.5 else 1):
                if arm:
                    self.builder.else_()
                with self.scope():
                    self.statements(self.rng.randrange(4), depth)
                    self.builder.yield_(*map(self.pick, types))
        self.offer(self.builder.results)

    def bounds(self, bits, trips):
        """Choices of start, limit and stride, often at the edge of the range, that end soon."""
        rng = self.rng
        while True:
            stride = rng.choice([1, 1, 1, 2, 3, -1, -2, 1 << bits - 2])
            base = rng.choice([0, 0, 0, -4, -9, (1 << bits - 1) - 6, (1 << bits - 1) + 3])
            starts = [base + rng.choice([0, 0, 1, 2]) for _ in range(rng.choice([1, 1, 2]))]
            limits = [
                base + stride * rng.randrange(-1, MAX_TRIPS) + rng.choice([0, 0, -1, 1])
                for _ in range(rng.choice([1, 1, 2]))
            ]
            if all(trips(*pair, stride) for pair in product(starts, limits)):
                return starts, limits, stride

    def for_(self, depth):
        rng, type_, signed = self.rng, self.rng.choice(self.counters), self.rng.random() < 0.5
        bits = layout_of(type_).bits

        def ends(start, limit, stride):
            low, high = (_read(each, bits, signed) for each in (start, limit))
            return stride > 0 and high - low <= MAX_TRIPS * stride

        starts, limits, stride = self.bounds(bits, ends)
        steps = self.steps(stride, signed)
        lower, upper, step = (self.one_of(type_, each) for each in (starts, limits, steps))
        inits = [self.pick(each) for each in self.some_types()]
        factor = self.constant(type_, rng.choice([2, 3])) if rng.random() < 0.25 else None
        unroll = factor is None and rng.random() < 0.15
        with (
            self.builder.for_(lower, upper, step, inits, signed=signed, unroll=unroll) as args,
            self.scope(args),
        ):
            loop_block = args[0].owner
            self.statements(rng.randrange(1, 5), depth)
            self.builder.yield_(*(self.pick(each.type) for each in inits))
        self.offer(self.builder.results)
        if factor is not None:
            loop = loop_block.parent_op()
            loop.operands = [*loop.operands, factor]
            loop.properties["unroll_by"] = ops.base.UNIT

    def steps(self, stride, signed):
        return [stride, stride + 1][: self.rng.choice([1, 1, 1, 2])]

    def while_(self, depth):
        """Only its counter is in both tuples for sure, and that at different places."""
        rng, builder, type_ = self.rng, self.builder, self.rng.choice(self.counters)
        bits = layout_of(type_).bits
        predicate = rng.choice(self.predicates(type_))
        negated = predicate == "eq" and self.set.condition is None and type_ == self.word
        early, swapped = rng.random() < 0.3, rng.random() < 0.3

        def ends(start, limit, stride):
            for trip in range(MAX_TRIPS + 1):
                pair = [start + (trip + early) * stride, limit][:: -1 if swapped else 1]
                pair = [_read(each, bits, predicate[0] == "s") for each in pair]
                if getattr(operator, predicate[-2:])(*pair) == negated:
                    return trip or rng.random() < 0.2
            return False

        starts, limits, stride = self.bounds(bits, ends)
        start, limit = self.one_of(type_, starts), self.one_of(type_, limits)
        inits = [self.pick(each) for each in self.some_types()]
        with builder.while_([start, *inits]) as (counter, *header):
            with self.scope([*header, *self.shared_copy(counter)]):
                self.statements(rng.randrange(3), depth)
                if early:
                    counter = self.apply(Opcode.ADD, counter, self.constant(type_, stride))
                pair = [counter, limit][:: -1 if swapped else 1]
                go = self.apply(Opcode.CMP, *pair, predicate=predicate)
                if negated:
                    go = self.apply(Opcode.CMP, go, self.constant(type_, 0), predicate="eq")
                forwarded = [self.pick(each) for each in self.some_types()]
            *body, counter = builder.condition(go, *forwarded, counter)
            with self.scope([*body, *self.shared_copy(counter)]):
                self.statements(rng.randrange(1, 4), depth)
                if not early:
                    counter = self.apply(Opcode.ADD, self.constant(type_, stride), counter)
                builder.yield_(counter, *(self.pick(each.type) for each in inits))
        self.offer(builder.results)

    def shared_copy(self, counter):
        """A copy that a tie may consume, as it may not the counter."""
        return self.insert(ops.CopyOp([counter], [counter.type]))

    def diamond(self, entry):
        """Two blocks that join in a third, where the function goes on."""
        types = self.some_types()
        arms, join = [Block(), Block()], Block(arg_types=types)
        self.insert(ops.CondBranchOp(self.condition(), *arms))
        entry.parent.add_block([*arms, join])
        for arm in arms:
            self.builder._blocks[-1] = arm
            with self.scope():
                self.statements(3, depth=1)
                self.insert(ops.BranchOp(join, [self.pick(each) for each in types]))
        self.builder._blocks[-1] = join
        self.offer(join.args)


def _read(number, bits, signed):
    number %= 1 << bits
    return to_signed(number, bits) if signed else number
