"""Random functions in MLIR's standard dialects that have no undefined behaviour and no poison."""

from math import prod
from random import Random
from typing import NamedTuple

import numpy as np

from support.standard.memory import Memory, MemRef, any_strides, dense
from support.standard.writer import BOOL, INDEX, WHOLE, Type


class Buffer(NamedTuple):
    """An argument is every `step`th item of these, along the last axis."""

    memref: MemRef
    numbers: list
    step: int = 1

    @property
    def whole(self):
        shape = self.memref.shape
        return self.memref.plain._replace(shape=(*shape[:-1], *(n * self.step for n in shape[-1:])))

    def array(self):
        return np.array(self.numbers, dtype_of(self.memref.item)).reshape(self.whole.shape)


def dtype_of(type_):
    code = "f" if type_.is_float else "b" if type_.bits == 1 else "u"
    return np.dtype(f"{code}{max(1, 2 ** (type_.bits - 1).bit_length() // 8)}")


class Program(NamedTuple):
    name: str
    text: str
    """With the globals and functions that only it uses."""
    scalars: list
    """The type and the value of each first argument."""
    buffers: list
    passed: list
    """For each memref argument, the position of its buffer. One may be passed twice."""
    results: list


def _names(values):
    return ", ".join(values)


def _types(types):
    return ", ".join(map(str, types))


def _typed(values, types):
    return f"{_names(values)} : {_types(types)}" if values else ""


class _Function(Memory):
    def __init__(self, random, name):
        super().__init__(random)
        self.symbol, self.others = name, []
        self.outputs = dict.fromkeys(("i64", "f32", "f64"), 0)

    def sink(self):
        """Stores each value that nothing has used, so that a wrong one shows."""
        for name, type_ in list(self.unused.items()):
            wide = type_ if type_.is_float else type_.of("i64")
            value, at = self.cast(name, type_, wide), self.outputs[wide.element]
            self.outputs[wide.element] += type_.lanes or 1
            place = f"%{wide.element}[{self.index(at)}] : memref<?x{wide.element}>"
            dialect, place = ("vector", f"{place}, {wide}") if wide.lanes else ("memref", place)
            if self.ranges and not wide.is_float and self.chance(0.5):
                value = self.binary("addi", value, self.op(f"{dialect}.load {place}"), wide)
            self.lines.append(f"{dialect}.store {value}, {place}")
        self.unused.clear()

    def statements(self, count, depth):
        nested = [self.for_, self.for_, self.for_, self.if_, self.while_, self.switch, self.call]
        for _ in range(count):
            pick = self.random.random()
            if pick < (0.28, 0.1, 0)[depth]:
                self.random.choice(nested)(depth + 1)
            elif pick < 0.6 and self.memrefs:
                (self.access if self.chance(0.75 + depth / 10) else self.view)()
            elif pick < 0.63 - depth / 100 and self.chance(1 - depth / 3):
                self.allocate()
            else:
                self.compute()

    def block(self, depth, types, end, arguments=(), counter=None, most=3):
        with self.scope():
            self.ranges += [counter] if counter else []
            self.values += arguments
            self.statements(self.random.randint(1, most), depth)
            values = [self.get(type_) for type_ in types]
            self.sink()
            self.lines.append(end(values) if callable(end) else f"{end} {_typed(values, types)}")

    def open(self, types, text):
        """Starts an op that has regions, and gives its results."""
        names = [self.name() for _ in types]
        self.lines.append(f"{_names(names)} = {text}" if names else text)
        return list(zip(names, types, strict=True))

    def close(self, results):
        self.lines.append("}")
        for name, type_ in results:
            self.keep(name, type_)

    def some_types(self):
        return [self.any_type() for _ in range(self.random.choice([0, 1, 1, 2]))]

    def carried(self, types):
        arguments = [(self.name(), type_) for type_ in types]
        return arguments, _names(f"{name} = {self.get(type_)}" for name, type_ in arguments)

    def for_(self, depth):
        random, types, counter = self.random, self.some_types(), self.name()
        low, step = random.choice([0, 0, 0, 1, -3]), random.choice([1, 1, 1, 2, 3])
        high, (arguments, inits) = (
            low + random.choice([1, 5, 12, 20][: 5 - depth]),
            self.carried(types),
        )
        carrying = f" iter_args({inits}) -> ({_types(types)})" if types else ""
        if self.chance(0.3):
            upper = (
                high
                if self.chance(0.5)
                else f"min affine_map<()[s0] -> (s0 + {low}, {high})>()[%n]"
            )
            results = self.open(
                types, f"affine.for {counter} = {low} to {upper} step {step}{carrying} {{"
            )
            self.block(
                depth,
                types,
                "affine.yield",
                [*arguments, (counter, INDEX)],
                (counter, low, high - 1, True),
                4,
            )
            return self.close(results)
        type_ = INDEX if self.chance(0.75) else Type(random.choice(["i32", "i64", "i8", "i13"]))
        upper = self.index(high)
        if self.chance(0.6):
            upper = self.binary(
                "subi", upper, self.below(random.choice([3, high - low + 1])), INDEX
            )
        bounds = [self.index(low), upper, self.index(step)]
        if self.chance(0.15):
            bounds[2] = self.binary("addi", self.below(2), 1, INDEX)
        if type_ != INDEX:
            bounds = [self.op(f"arith.index_cast {each} : index to {type_}") for each in bounds]
        header = f"scf.for {counter} = {bounds[0]} to {bounds[1]} step {bounds[2]}{carrying}"
        results = self.open(types, f"{header} {{" if type_ == INDEX else f"{header} : {type_} {{")
        index = (
            counter if type_ == INDEX else self.op(f"arith.index_cast {counter} : {type_} to index")
        )
        self.block(
            depth,
            types,
            "scf.yield",
            [*arguments, (counter, type_)],
            (index, low, high - 1, False),
            4,
        )
        return self.close(results)

    def while_(self, depth):
        types, counter, limit = self.some_types(), self.name(), self.below(9)
        (arguments, inits), every = self.carried(types), [INDEX, *types]
        inits = _names(filter(None, [f"{counter} = {self.index(0)}", inits]))
        results = self.open(
            every, f"scf.while ({inits}) : ({_types(every)}) -> ({_types(every)}) {{"
        )
        test = self.binary("cmpi ult,", counter, limit, INDEX)
        self.block(
            2,
            types,
            lambda v: f"scf.condition({test}) {_typed([counter, *v], every)}",
            arguments,
            most=1,
        )
        arguments = [(self.name(), type_) for type_ in every]
        self.lines += [
            "} do {",
            f"^bb0({_names(f'{name}: {type_}' for name, type_ in arguments)}):",
        ]
        following = self.binary("addi", arguments[0][0], 1, INDEX)
        self.block(
            depth,
            types,
            lambda v: f"scf.yield {_typed([following, *v], every)}",
            arguments,
            (arguments[0][0], 0, 7, False),
        )
        self.close(results)

    def if_(self, depth):
        types, dialect, test = self.some_types(), "scf", self.get(BOOL)
        if self.chance(0.3):
            counter = next((name for name, *_, affine in self.ranges if affine), "%n")
            dialect, bound = (
                "affine",
                self.random.choice(["d0 * 2 - s0 >= 0", "d0 mod 3 == 0, s0 >= 2"]),
            )
            test = f"affine_set<(d0)[s0] : ({bound})>({counter})[%n]"
        results = self.open(
            types, f"{dialect}.if {test}{f' -> ({_types(types)})' if types else ''} {{"
        )
        self.block(depth, types, f"{dialect}.yield", most=2)
        if types or self.chance(0.5):
            self.lines.append("} else {")
            self.block(depth, types, f"{dialect}.yield", most=2)
        self.close(results)

    def switch(self, depth):
        types = self.some_types()
        results = self.open(
            types, f"scf.index_switch {self.below(5)}{f' -> {_types(types)}' if types else ''}"
        )
        for case in [*(f"case {n}" for n in self.random.sample(range(5), 3)), "default"]:
            self.lines.append(f"{case} {{")
            self.block(2, types, "scf.yield", most=1)
            self.lines.append("}")
        self.lines.pop()
        self.close(results)

    def call(self, depth):
        callee = _Function(self.random, f"{self.symbol}_{self.name()[1:]}")
        callee.elements, callee.widths, callee.outputs = self.elements, self.widths, self.outputs
        types, results = [self.any_type() for _ in range(2)], self.some_types()
        # LLVM 19 misreads a constant vector of an odd width that a function returns.
        results = [each for each in results if not each.lanes or each.element in WHOLE]
        memrefs = [self.random.choice(self.memrefs) for _ in range(2)] if self.memrefs else []
        callee.memrefs = [each._replace(name=f"%m{i}") for i, each in enumerate(memrefs)]
        self.others += [
            callee.finished("private ", [INDEX, *types], results, ["", ""] + [""] * 3, 2, depth)
        ]
        self.others += callee.others
        operands = [
            "%n",
            *map(self.get, types),
            *(each.name for each in memrefs),
            "%i64, %f32, %f64",
        ]
        signature = _types(
            [INDEX, *types, *memrefs, *(f"memref<?x{each}>" for each in self.outputs)]
        )
        text = (
            f"func.call @{callee.symbol}({_names(operands)}) : ({signature}) -> ({_types(results)})"
        )
        for name, type_ in self.open(results, text):
            self.keep(name, type_)

    def branches(self):
        """A loop of blocks, with a diamond or a switch in it."""
        types = [INDEX, self.any_type()]
        head, left, right, join, done = (f"^b{self.name()[2:]}" for _ in range(5))
        limit, zero, start = self.below(6), self.index(0), self.get(types[1])
        self.sink()
        self.lines.append(f"cf.br {head}({_typed([zero, start], types)})")
        counter, value, passed, merged, last = (self.name() for _ in range(5))
        self.lines.append(f"{head}({counter}: index, {value}: {types[1]}):")
        flag, edge = (
            self.op(f"arith.index_cast {counter} : index to i3"),
            f"{left}({value} : {types[1]})",
        )
        if self.chance(0.5):
            self.lines.append(
                f"cf.switch {flag} : i3, [default: {right}, 1: {edge}, "
                f"-4: {join}({value} : {types[1]})]"
            )
        else:
            self.lines.append(
                f"cf.cond_br {self.op(f'arith.trunci {flag} : i3 to i1')}, {edge}, {right}"
            )
        # The blocks stand in another order than they run in.
        self.lines.append(f"{join}({merged}: {types[1]}):")
        again = self.binary("cmpi ult,", counter, limit, INDEX)
        onward = _typed([self.binary("addi", counter, 1, INDEX), merged], types)
        self.lines.append(f"cf.cond_br {again}, {head}({onward}), {done}({merged} : {types[1]})")
        for label, arguments in ((f"{left}({passed}: {types[1]})", [passed]), (right, [value])):
            self.lines.append(f"{label}:")
            self.block(
                1,
                types[1:],
                lambda v: f"cf.br {join}({_typed(v, types[1:])})",
                [(arguments[0], types[1])],
                (counter, 0, 5, False),
                2,
            )
        self.lines.append(f"{done}({last}: {types[1]}):")
        self.keep(last, types[1])

    def add_global(self):
        memref = self.any_memref(self.name()).plain._replace(writable=self.chance(0.6))
        numbers = [self.number(memref.item) for _ in range(prod(memref.shape))]
        symbol, kind = f"@{self.symbol}_data", "" if memref.writable else "constant "
        value = dense(numbers, memref.shape, memref.item)
        self.others.append(f'memref.global "private" {kind}{symbol} : {memref} = dense<{value}>')
        self.lines.append(f"{memref.name} = memref.get_global {symbol} : {memref}")
        self.memrefs.append(memref)

    def finished(self, visibility, types, results, marks, count, depth=0):
        self.values += zip(["%n", *(self.name() for _ in types[1:])], types, strict=True)
        outputs = [(f"%{each}", f"memref<?x{each}>") for each in self.outputs]
        memrefs = [*((each.name, each) for each in self.memrefs), *outputs]
        parameters = [f"{name}: {type_}" for name, type_ in self.values]
        parameters += [
            f"{name}: {type_}{mark}" for (name, type_), mark in zip(memrefs, marks, strict=False)
        ]
        if self.chance(0.25):
            self.add_global()
        self.statements(count, depth)
        if self.chance(0.06):
            self.branches()
        if not depth and not any(" iter_args" in line or ".for" in line for line in self.lines):
            self.for_(1)
        values = [self.get(type_) for type_ in results]
        self.sink()
        header = (
            f"func.func {visibility}@{self.symbol}({_names(parameters)}) -> ({_types(results)}) {{"
        )
        return (
            "\n  ".join([header, *self.top, *self.lines, f"return {_typed(values, results)}"])
            + "\n}"
        )


def random_program(seed):
    random = Random(seed)
    w = _Function(random, f"f{seed}")
    types = [Type(element) for element in w.elements]
    scalars = [(INDEX, random.randint(0, 15)), *((type_, w.number(type_)) for type_ in types)]
    buffers, passed = [], []
    for position in range(random.randint(1, 3)):
        if not (position and w.chance(0.25)):
            memref, step = w.any_memref(""), 1
            if memref.shape and w.chance(0.2):
                memref, step = memref._replace(layout=any_strides(len(memref.shape))), 2
            buffers.append(
                Buffer(
                    memref, [w.number(memref.item) for _ in range(step * prod(memref.shape))], step
                )
            )
        passed.append(len(buffers) - 1)
        w.memrefs.append(buffers[-1].memref._replace(name=f"%m{position}"))
    passed += range(len(buffers), len(buffers) + len(w.outputs))
    marks = [" {llvm.noalias}" * (passed.count(each) == 1 and w.chance(0.6)) for each in passed]
    results = random.sample(types, random.randint(0, 2))
    text = w.finished("", [type_ for type_, _ in scalars], results, marks, random.randint(0, 2))
    for element, size in w.outputs.items():
        buffers.append(Buffer(MemRef("", Type(element), (size + 1,), (True,)), [0] * (size + 1)))
    return Program(w.symbol, "\n".join([*w.others, text]), scalars, buffers, passed, results)
