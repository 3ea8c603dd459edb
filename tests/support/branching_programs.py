"""Random standard-dialect programs of calls, branches and loops, rich in constants and dead code.

Each prints as it goes, and has no undefined behaviour.
"""

from random import Random

_BINARY = ("addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxui")
_PREDICATES = ("eq", "ne", "slt", "ule", "sge", "ugt")


def program(seed, functions=4):
    """Its entry is `@run{seed}`, which takes nothing. A function calls earlier ones, or itself."""
    writer = _Writer(Random(seed), f"f{seed}_")
    for number in range(functions):
        writer.function(number)
    writer.lines.append(f"func.func @run{seed}() {{")
    for pair in ((0, 1), (3, -7), (2, 2)):
        a, b = map(writer.constant, pair)
        writer.show(writer.call(functions - 1, a, b))
    return "\n".join([*writer.lines, "return\n}"])


class _Writer:
    def __init__(self, rng, prefix):
        self.rng, self.prefix = rng, prefix
        self.lines, self.values = [], []
        self.names = self.number = 0

    def fresh(self, sigil="%v"):
        self.names += 1
        return f"{sigil}{self.names}"

    def emit(self, text):
        self.lines.append(f"{(name := self.fresh())} = {text}")
        return name

    def constant(self, value):
        return self.emit(f"arith.constant {value} : i32")

    def pick(self):
        if self.rng.random() < 0.35:
            return self.constant(self.rng.choice([0, 1, 1, -1, 2**31 - 1]))
        return self.rng.choice(self.values[-4:] if self.rng.random() < 0.7 else self.values)

    def condition(self):
        a, b = self.pick(), self.pick()
        return self.emit(f"arith.cmpi {self.rng.choice(_PREDICATES)}, {a}, {b} : i32")

    def call(self, number, a, b):
        return self.emit(f"func.call @{self.prefix}{number}({a}, {b}) : (i32, i32) -> i32")

    def show(self, value):
        wide = self.emit(f"arith.extsi {value} : i32 to i64")
        self.lines.append(f"func.call @show({wide}) : (i64) -> ()")

    def function(self, number):
        self.number, self.values = number, ["%a", "%b"]
        visibility = self.rng.choice(["private", "private", ""])
        self.lines.append(
            f"func.func {visibility} @{self.prefix}{number}(%a: i32, %b: i32) -> i32 {{"
        )
        if self.rng.random() < 0.15:
            self.recurse()
        self.statements(3, depth=2)
        for _ in range(self.rng.choice([0, 0, 1, 2])):
            self.rng.choice([self.diamond, self.early_return, self.switch, self.back_edge])()
            self.statements(1, depth=1)
        self.lines.append(f"return {self.pick()} : i32\n}}")

    def recurse(self):
        rest = self.emit(f"arith.andi %a, {self.constant(3)} : i32")
        more = self.emit(f"arith.cmpi ne, {rest}, {self.constant(0)} : i32")
        less = self.emit(f"arith.subi {rest}, {self.constant(1)} : i32")
        self.lines.append(f"scf.if {more} {{")
        self.show(self.call(self.number, less, "%b"))
        self.lines.append("}")

    def statements(self, count, depth):
        kinds = [self.binary, self.binary, self.division, self.select, self.effect, self.callee]
        for _ in range(count):
            kind = self.rng.choice(kinds + [self.if_, self.for_, self.while_] * (depth > 0))
            self.values.append(kind(depth - 1))

    def binary(self, _):
        return self.emit(f"arith.{self.rng.choice(_BINARY)} {self.pick()}, {self.pick()} : i32")

    def division(self, _):
        name = self.rng.choice(["divsi", "remsi", "divui", "ceildivui", "shrsi", "shli"])
        return self.emit(
            f"arith.{name} {self.pick()}, {self.constant(self.rng.randint(1, 9))} : i32"
        )

    def select(self, _):
        return self.emit(f"arith.select {self.condition()}, {self.pick()}, {self.pick()} : i32")

    def effect(self, _):
        self.show(value := self.pick())
        return value

    def callee(self, depth):
        if not self.number:
            return self.binary(depth)
        return self.call(self.rng.randrange(self.number), self.pick(), self.pick())

    def scope(self, depth, *arguments):
        """Some statements, and a value that they leave."""
        outer, self.values = self.values, [*self.values, *arguments]
        self.statements(self.rng.randint(0, 2), depth)
        value, self.values = self.pick(), outer
        return value

    def if_(self, depth):
        result = self.emit(f"scf.if {self.condition()} -> i32 {{")
        self.lines.append(f"scf.yield {self.scope(depth)} : i32\n}} else {{")
        self.lines.append(f"scf.yield {self.scope(depth)} : i32\n}}")
        return result

    def for_(self, depth):
        counter, carried, start = self.fresh(), self.fresh(), self.pick()
        low, high, step = map(self.constant, (0, self.rng.randrange(3), 1))
        bounds = f"{counter} = {low} to {high} step {step}"
        result = self.emit(f"scf.for {bounds} iter_args({carried} = {start}) -> i32 : i32 {{")
        self.lines.append(f"scf.yield {self.scope(depth, counter, carried)} : i32\n}}")
        return result

    def while_(self, depth):
        loop, left, carried, count, value = (self.fresh() for _ in range(5))
        inits = f"{left} = {self.constant(self.rng.randrange(3))}, {carried} = {self.pick()}"
        self.lines.append(f"{loop}:2 = scf.while ({inits}) : (i32, i32) -> (i32, i32) {{")
        more = self.emit(f"arith.cmpi sgt, {left}, {self.constant(0)} : i32")
        self.lines.append(f"scf.condition({more}) {self.scope(0, carried)}, {left} : i32, i32")
        self.lines.append(f"}} do {{\n^body({value}: i32, {count}: i32):")
        less = self.emit(f"arith.subi {count}, {self.constant(1)} : i32")
        self.lines.append(f"scf.yield {less}, {self.scope(depth, value)} : i32, i32\n}}")
        return f"{loop}#0"

    def join(self, label):
        self.values.append(self.fresh())
        self.lines.append(f"{label}({self.values[-1]}: i32):")

    def diamond(self):
        side, end = self.fresh("^b"), self.fresh("^b")
        self.lines.append(
            f"cf.cond_br {self.condition()}, {side}, {end}({self.pick()} : i32)\n{side}:"
        )
        self.lines.append(f"cf.br {end}({self.scope(1)} : i32)")
        self.join(end)

    def early_return(self):
        side, end = self.fresh("^b"), self.fresh("^b")
        self.lines.append(f"cf.cond_br {self.condition()}, {side}, {end}\n{side}:")
        self.lines.append(f"return {self.scope(1)} : i32\n{end}:")

    def switch(self):
        end = self.fresh("^b")
        cases = ", ".join(f"{key}: {end}({self.pick()} : i32)" for key in ("default", 1, -1))
        self.lines.append(f"cf.switch {self.pick()} : i32, [{cases}]")
        self.join(end)

    def back_edge(self):
        head, end, left, carried = self.fresh("^b"), self.fresh("^b"), self.fresh(), self.fresh()
        self.lines.append(f"cf.br {head}({self.constant(2)}, {self.pick()} : i32, i32)")
        self.lines.append(f"{head}({left}: i32, {carried}: i32):")
        value = self.scope(0, carried)
        less = self.emit(f"arith.subi {left}, {self.constant(1)} : i32")
        more = self.emit(f"arith.cmpi sgt, {less}, {self.constant(0)} : i32")
        again = f"{head}({less}, {value} : i32, i32)"
        self.lines.append(f"cf.cond_br {more}, {again}, {end}({value} : i32)")
        self.join(end)
