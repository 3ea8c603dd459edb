"""Random `ring` text with routines, integer operands, views and loops, and its exact meaning."""

from random import Random

from ren import Residue, RingSpec, dtypes, ntt_primes
from support.exact import Exact

DOMAINS = ("coeff", "ntt")
_WIDE = RingSpec(8, ntt_primes(8, [30, 30, 30]))
_NARROW = RingSpec(4, ntt_primes(4, [20, 20]), dtypes.uint32)
RINGS = {
    "a012": _WIDE,
    "a01": _WIDE[:2],
    "a12": _WIDE[1:],
    "a20": _WIDE.with_moduli(_WIDE.moduli[::-2]),
    "b01": _NARROW,
    "b1": _NARROW[1:],
}
"""By family and limbs. No op goes from one family to the other."""
_WHOLE = {"a": "a012", "b": "b01"}


class _Function:
    """Each value is a name, a type `(ring, domain)`, and a function from the environment."""

    def __init__(self, program, types, integers):
        self.program, self.rng, self.lines, self.steps = program, program.rng, [], []
        self.types, self.integers = types, [f"%k{i}" for i in range(integers)]
        self.values = [(self.fresh(), type_) for type_ in types]
        self.parameters = [name for name, _ in self.values]

    def fresh(self):
        self.program.count += 1
        return f"%v{self.program.count}"

    def emit(self, text, types, compute):
        names = [self.fresh() for _ in types]
        self.lines.append(f"{', '.join(names)} = {text}")
        self.steps.append((names, compute))
        self.values += zip(names, types, strict=True)
        return names

    def unary(self, op, name, source, target, compute, extra=""):
        given = f"{spelled(source)}{', !ring.int' * ('%' in extra)}"
        text = f"ring.{op} {name}{extra} : {given} -> {spelled(target)}"
        return self.emit(text, [target], lambda env: [compute(env[name], env)])[0]

    def constant(self, type_):
        value, ring = self.rng.choice([0, 1, -2, 2**40]), RINGS[type_[0]]
        exact = Exact.of([value, *[0] * (ring.n - 1)], ring)
        return self.emit(f"ring.constant {value} : {spelled(type_)}", [type_], lambda _: [exact])[0]

    def take(self, wanted):
        """A value of this type, converted from some recent one."""
        family, ring = wanted[0][0], RINGS[wanted[0]]
        related = [value for value in self.values if value[1][0][0] == family]
        if not related or self.rng.random() < 0.05:
            return self.constant(wanted)
        name, here = self.rng.choice(related[-6:] + related[:2])
        if not ring.is_quotient_of(RINGS[here[0]]):
            there = _WHOLE[family], "coeff"
            lifted = lambda x, _, to=RINGS[there[0]]: x.lift_to_ring(to, Residue.BALANCED)  # noqa: E731
            name, here = self.unary("to_ring", name, here, there, lifted), there
        if here[0] != wanted[0]:
            there = wanted[0], here[1]
            name = self.unary("to_ring", name, here, there, lambda x, _: x.to_quotient_ring(ring))
            here = there
        if here != wanted:
            op = "ntt" if wanted[1] == "ntt" else "intt"
            name = self.unary(op, name, here, wanted, lambda x, _: x)
        return name

    def integer(self):
        if self.integers and self.rng.random() < 0.6:
            return self.rng.choice(self.integers)
        name, value = self.fresh(), self.rng.choice([3, 5, -1, 7, 2**70 + 1, 1])
        self.lines.append(f"{name} = ring.constant {value} : !ring.int")
        self.steps.append(([name], lambda env: [value]))
        return name

    def grow(self, length, depth):
        for _ in range(length):
            if not self.program.takes_step():
                continue
            kind = self.rng.choice(
                ["add", "sub", "mul", "scalar", "rescale", "call", "call", "for"]
            )
            type_ = self.program.some_type()
            if kind in ("add", "sub", "mul"):
                self.binary(kind, (type_[0], "ntt") if kind == "mul" else type_)
            elif kind == "rescale":
                ring, source = RINGS["a01"], ("a012", type_[1])
                rescaled = lambda x, _, ring=ring: x.rescale(ring.moduli)  # noqa: E731
                self.unary("rescale", self.take(source), source, ("a01", "coeff"), rescaled)
            elif kind == "call" and self.program.functions:
                self.call(*self.rng.choice(list(self.program.functions.items())))
            elif kind == "for" and depth < 2:
                self.loop(depth)
            else:
                self.with_scalar(type_)

    def binary(self, op, type_):
        a, b = self.take(type_), self.take(type_)
        method = getattr(Exact, f"__{op}__")
        text = f"ring.{op} {a}, {b} : {spelled(type_)}"
        self.emit(text, [type_], lambda env: [method(env[a], env[b])])

    def with_scalar(self, type_):
        name, k = self.take(type_), self.integer()
        if self.rng.random() < 0.5:
            self.unary("scale", name, type_, type_, lambda x, env: x * env[k], f", {k}")
        else:
            moved = lambda x, env: x.automorphism(env[k])  # noqa: E731
            self.unary("automorphism", name, type_, type_, moved, f", {k}")

    def call(self, name, callee):
        given = [*map(self.take, callee.types), *(self.integer() for _ in callee.integers)]
        text = f"func.call @{name}({', '.join(given)}) : {callee.signature()}"
        self.emit(text, callee.results, lambda env: callee(*[env[each] for each in given]))

    def loop(self, depth):
        types = [self.program.some_type() for _ in range(self.rng.randint(1, 3))]
        first, trips = list(map(self.take, types)), self.rng.choice([0, 1, 2, 3, 4, 5, 6])
        body = _Function(self.program, types, 0)
        body.integers, body.values = self.integers, self.values[-2:] + body.values
        body.finish(self.rng.randint(0, 2), depth + 1, types, "scf.yield")
        bounds = [self.fresh() for _ in range(3)]
        for name, value in zip(bounds, (1, 2 * trips, 2), strict=True):
            self.lines.append(f"{name} = arith.constant {value} : index")
        carried = ", ".join(f"{a} = {b}" for a, b in zip(body.parameters, first, strict=True))
        head = "scf.for {} = {} to {} step {}".format(self.fresh(), *bounds)

        def compute(env):
            values = [env[name] for name in first]
            for _ in range(trips):
                values = body.run(env | dict(zip(body.parameters, values, strict=True)))
            return values

        text = f"{head} iter_args({carried}) -> ({listed(types)}) {{\n{body.text()}\n}}"
        self.emit(text, types, compute)

    def finish(self, length, depth, results, terminator):
        self.grow(length, depth)
        self.results, self.returned = results, list(map(self.take, results))
        self.lines.append(f"{terminator} {', '.join(self.returned)} : {listed(results)}")

    def text(self):
        return "\n".join(self.lines)

    def signature(self):
        inputs = [*map(spelled, self.types), *["!ring.int"] * len(self.integers)]
        return f"({', '.join(inputs)}) -> ({listed(self.results)})"

    def run(self, env):
        for names, compute in self.steps:
            env.update(zip(names, compute(env), strict=True))
        return [env[name] for name in self.returned]

    def __call__(self, *values):
        return self.run(dict(zip(self.parameters + self.integers, values, strict=True)))


def spelled(type_):
    return "!{}_{}".format(*type_)


def listed(types):
    return ", ".join(map(spelled, types))


def _alias(name, domain):
    ring = RINGS[name]
    fields = f"{ring.n}, {list(ring.moduli)}, {domain}, i{8 * ring.dtype.itemsize}"
    return f"{spelled((name, domain))} = !ring.poly<{fields}>"


class CallProgram:
    """Each step has its own seed, so that one that is `left_out` changes little else."""

    def __init__(self, seed, left_out=()):
        self.rng, self.count, self.functions = Random(seed), 0, {}
        self.seed, self.left_out, self.length = seed, left_out, 0
        self.ring_names = ["a012", *self.rng.sample(list(RINGS), self.rng.randint(1, 3))]
        parts = [_alias(name, domain) for name in RINGS for domain in DOMAINS]
        for name in ("first", "second", "main"):
            types = [self.some_type() for _ in range(self.rng.choice([0, 1, 1, 2, 2, 3, 3]))]
            function = _Function(self, types, 0 if name == "main" else self.rng.randint(0, 2))
            results = [self.some_type() for _ in range(self.rng.randint(1, 3))]
            function.finish(5 if name == "main" else 2, name == "first", results, "func.return")
            typed = [f"{n}: {spelled(t)}" for n, t in zip(function.parameters, types, strict=True)]
            typed += [f"{integer}: !ring.int" for integer in function.integers]
            head = f"{'private ' * (name != 'main')}@{name}({', '.join(typed)})"
            parts.append(f"func.func {head} -> ({listed(results)}) {{\n{function.text()}\n}}")
            self.functions[name] = function
        self.text, main = "\n".join(parts), self.functions["main"]
        rings = [RINGS[name] for name, _ in main.types]
        self.inputs = [([self.rng.randrange(r.q) for _ in range(r.n)], r) for r in rings]
        self.expected = [each.tolist() for each in main(*(Exact.of(*it) for it in self.inputs))]

    def some_type(self):
        return self.rng.choice(self.ring_names), self.rng.choice(DOMAINS)

    def takes_step(self):
        self.length += 1
        self.rng.seed(self.seed << 16 | self.length)
        return self.length not in self.left_out
