"""Random NumPy programs on vectors, as source text, and a check of them on ciphertexts."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ren import ckks

MAX_DEPTH = 12
GIVEN = ckks.Params(MAX_DEPTH, slots=64, scale_bits=45, value_bits=20, security=None)
"""Whatever runs on these shares its compiled code."""
SHALLOW = ckks.Params(3, slots=32, scale_bits=45, value_bits=20, bootstrap=True, security=None)
"""Likewise, for what must bootstrap."""
_CASES = 48
"""Inputs on which a program's constants are chosen, so that its values stay of a useful size."""


def refreshed(x):
    return x if isinstance(x, np.ndarray) else x.bootstrap()


_NAMES = {"np": np, "ckks": ckks, "refreshed": refreshed}


@dataclass(frozen=True)
class Program:
    lines: tuple
    """Line `i` is an expression of `x[j]`, with `j` below `i` plus the number of arguments."""
    constants: tuple
    inputs: tuple
    """Tuples of arguments, all drawn alike."""
    results: int

    def __call__(self, *arguments):
        x = list(arguments)
        for line in self.lines:
            x.append(eval(line, _NAMES | {"x": x, "c": self.constants}))
        return tuple(x[-self.results :])

    def __str__(self):
        count = len(self.inputs[0])
        lines = [f"x[{place}] = {line}" for place, line in enumerate(self.lines, count)]
        data = [f"x[:{count}] = {self.inputs[-1]!r}", f"c = {self.constants!r}"]
        return "\n".join([*data, *lines, f"return x[-{self.results}:]"])

    def shortened(self):
        return (replace(self, lines=self.lines[:end]) for end in range(1, len(self.lines)))


class _Writer:
    def __init__(self, rng, longest, deepest):
        self.rng, self.longest, self.deepest = rng, longest, deepest
        self.is_complex = rng.random() < 0.3
        self.lines, self.constants, self.depths, self.values = [], [], [], []
        length = self.length()
        for _ in range(rng.integers(1, 4)):
            shape = _CASES, length if rng.random() < 0.8 else self.length()
            low, size = rng.choice([-1, -1, 0]), rng.choice([1, 1, 1, 0.05, 30])
            values = rng.uniform(low, 1, shape) * size
            is_complex = self.is_complex and rng.random() < 0.7
            self.values.append(values + 1j * rng.permutation(values) if is_complex else values)
            self.depths.append(0)

    def length(self):
        most = self.rng.choice([2, 8, self.longest, self.longest])
        return int(self.rng.integers(1, min(most, self.longest) + 1))

    def clear(self, value):
        self.constants.append(value)
        return f"c[{len(self.constants) - 1}]"

    def numbers(self, *shape):
        values = self.rng.uniform(-1, 1, shape)
        is_complex = self.is_complex and self.rng.random() < 0.4
        return values + 1j * self.rng.uniform(-1, 1, shape) if is_complex else values

    def operand(self, length):
        kind, other = self.rng.integers(5), self.length() if length == 1 else length
        if kind == 0:
            return self.clear(int(self.rng.integers(-3, 4)) * (1j if self.is_complex else 1))
        if kind == 1:
            return self.clear(self.numbers(other) * self.rng.integers(0, 2, other))
        return self.clear(self.numbers(other) if kind == 2 else self.numbers(1)[0])

    def matrix(self, columns):
        rows = columns if self.rng.random() < 0.4 else self.length()
        density = self.rng.choice([1, 1, 1, 0.3, 0.05, 0], p=[0.25, 0.25, 0.2, 0.2, 0.08, 0.02])
        matrix = self.numbers(rows, columns) * (self.rng.random((rows, columns)) < density)
        return np.triu(np.tril(matrix, 1), -1) if self.rng.random() < 0.15 else matrix

    def series(self, size):
        kind = self.rng.choice(["Polynomial", "Chebyshev", "Legendre"])
        degree = int(self.rng.choice([0, 1, 2, 2, 3, 3, 4, 5, 7, 8, 12, 15]))
        terms = self.numbers(degree + 1) * (self.rng.random(degree + 1) < 0.7)
        series = getattr(np.polynomial, kind)(terms, domain=(-size, size))
        return self.clear(series), degree.bit_length() + 1

    def choices(self, at):
        """Ways to go on from `x[at]`. Each gives an expression, and the most levels it spends."""
        rng, x, length = self.rng, f"x[{at}]", self.values[at].shape[1]
        fitting = [
            i
            for i, v in enumerate(self.values)
            if 1 in (length, v.shape[1]) or v.shape[1] == length
        ]
        other = int(rng.choice(fitting))
        y, late = f"x[{other}]", max(self.depths[other] - self.depths[at], 0)
        size = float(np.abs(self.values[at]).max()) * 1.5 + 0.01
        sign, power, shift = rng.choice(["+", "-"]), int(rng.integers(0, 6)), rng.integers(-9, 10)
        masks = int(self.values[other].shape[1] != length)
        yield lambda: (f"{x} {sign} {y}", late + masks)
        yield lambda: (f"{y} {sign} {x} * {y}", late + 1 + masks)
        yield lambda: (f"{x} * {y}", late + 1)
        yield lambda: (f"{x} {sign} {self.operand(length)}", int(length == 1))
        yield lambda: (f"{self.operand(length)} {rng.choice(['+', '-', '*'])} {x}", 1)
        yield lambda: (f"-{x} / {rng.choice([2, 0.25, -3.7])}", 1)
        yield lambda: (f"{x} ** {power}", 3)
        yield lambda: (f"np.square({x})", 1)
        yield lambda: (f"np.roll({x}, {shift})", 1)
        yield lambda: (f"np.{rng.choice(['sum', 'mean'])}({x}, keepdims=True)", 1)
        yield lambda: (f"{x} - np.mean({x})", 2)
        yield lambda: (f"{x} * np.dot({x}, {self.clear(self.numbers(length))})", 2)
        yield lambda: (f"{y} + {x} @ {x}", late + 2)
        yield lambda: (f"{self.clear(self.matrix(length))} @ {x}", 1)
        yield lambda: (f"{x} @ {self.clear(self.matrix(length).T)}", 1)
        yield lambda: (lambda name, depth: (f"{name}({x})", depth))(*self.series(size))
        if np.iscomplexobj(self.values[at]):
            yield lambda: (f"np.{rng.choice(['real', 'imag', 'conj'])}({x})", 1)
            yield lambda: (f"np.conj({x}) * {y}", late + 1)
        else:
            f, degree = rng.choice(["np.tanh", "np.cos"]), int(rng.choice([3, 6, 7, 15, 31]))
            call = f"ckks.approximate({f}, {x}, (-{size}, {size}), {degree})"
            yield lambda: (call, degree.bit_length() + 1)
            yield lambda: (f"ckks.relu({x}, {size})", 7)
        if self.deepest > MAX_DEPTH:
            yield lambda: (f"refreshed({x})", 0)

    def append(self, line, depth):
        scope = _NAMES | {"c": self.constants}
        code = compile(line, "<program>", "eval")
        cases = zip(*self.values, strict=True)
        self.values.append(np.array([eval(code, scope | {"x": case}) for case in cases]))
        self.lines.append(line)
        self.depths.append(depth)

    def extend(self):
        last = len(self.values) - 1
        at = last if self.rng.random() < 0.8 else int(self.rng.integers(last + 1))
        choices = list(self.choices(at))
        line, spent = choices[self.rng.integers(len(choices))]()
        if (depth := self.depths[at] + spent) > self.deepest:
            return
        self.append(line, depth)
        if (size := np.abs(self.values[-1]).max()) > 40:
            if depth < self.deepest:
                self.append(f"x[{last + 1}] / {size / 3:.3g}", depth + 1)
            else:
                del self.lines[-1], self.values[-1], self.depths[-1]


def random_program(seed, longest, deepest=MAX_DEPTH):
    """No vector is longer than `longest`."""
    rng = np.random.default_rng(seed)
    writer = _Writer(rng, longest, deepest)
    inputs = tuple(zip(*writer.values, strict=True))
    for _ in range(rng.choice([1, 3, 6, 12, 24]) + deepest - MAX_DEPTH):
        writer.extend()
    results = 1 if rng.random() < 0.8 else 2
    return Program(tuple(writer.lines), tuple(writer.constants), inputs, results)


@cache
def keys_for(params):
    """With every rotation, so that they serve any program."""
    secret = ckks.SecretKey(params)
    return secret, secret.public_keys(rotations=range(min(params.slots, 32)), conjugation=True)


def errors_of(program, circuit, secret, keys, inputs):
    """The largest error for each tuple of arguments. Types and lengths must be NumPy's."""
    errors = []
    for arguments in inputs:
        results = circuit(keys, *map(keys.encrypt, arguments))
        found = map(secret.decrypt, results if isinstance(results, tuple) else [results])
        pairs = list(zip(found, program(*arguments), strict=True))
        assert all((a.shape, a.dtype) == (b.shape, b.dtype) for a, b in pairs), "wrong type"
        errors.append(max(np.abs(a - b).max() for a, b in pairs))
    return errors
