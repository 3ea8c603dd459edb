"""The text of a random function as it grows, and the values that are in scope."""

import struct
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

WHOLE = ("i8", "i16", "i32", "i64", "index", "f32", "f64")
"""The elements whose vectors MLIR lays out in memory as it does their scalars."""
_FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1.5, 3.0, 1e-40, 1e30, 2.0**24 + 1, 2.0**31)


class Type(NamedTuple):
    element: str
    lanes: int = 0
    """0 for a scalar."""

    def __str__(self):
        return f"vector<{self.lanes}x{self.element}>" if self.lanes else self.element

    @property
    def bits(self):
        return 64 if self.element == "index" else int(self.element[1:])

    @property
    def is_float(self):
        return self.element[0] == "f"

    def of(self, element):
        return Type(element, self.lanes)

    @property
    def scalar(self):
        return Type(self.element)


INDEX, BOOL = Type("index"), Type("i1")


def literal(number, type_):
    if type_.is_float:
        return "0x" + struct.pack(">f" if type_.bits == 32 else ">d", number).hex().upper()
    if type_.bits == 1:
        return "true" if number % 2 else "false"
    half = 2 ** (type_.bits - 1)
    return str((number + half) % (2 * half) - half)


class Writer:
    def __init__(self, random):
        self.random, self.lines, self._numbers = random, [], count()
        self.top, self._constants = [], {}
        self.values, self.unused, self.ranges, self.memrefs = [], {}, [], []
        integers = ["i1", "i8", "i16", "i32", "i32", "i64", "index", f"i{random.randint(2, 63)}"]
        odd = f"i{random.randint(2, 63)}"
        self.elements = [*random.sample([*integers, odd], 2), random.choice(["f32", "f64"])]
        self.widths = [0, random.choice([0] * 12 + [1, 2, 2, 3, 4, 4, 4, 7, 8, 8, 12, 16, 34])]

    def chance(self, probability):
        return self.random.random() < probability

    def word(self, words):
        return self.random.choice(words.split())

    def any_type(self):
        return Type(self.random.choice(self.elements), self.random.choice(self.widths))

    def number(self, type_):
        random = self.random
        if type_.is_float:
            special = [*_FLOATS, float("inf"), -float("inf"), float("nan")]
            return random.choice(special) if self.chance(0.15) else random.uniform(-9, 9)
        half = 2 ** (type_.bits - 1)
        edges = [0, 1, -1, half, half - 1, half + 1, random.randint(-9, 9)]
        return (random.choice(edges) if self.chance(0.4) else random.getrandbits(64)) % (2 * half)

    def name(self):
        return f"%v{next(self._numbers)}"

    def op(self, text):
        """Its result is only a step toward another."""
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def keep(self, name, type_):
        self.values.append((name, type_))
        self.unused[name] = type_
        return name

    def constant(self, type_, number=None):
        numbers = [
            self.number(type_) if number is None else number for _ in range(type_.lanes or 1)
        ]
        text = ", ".join(literal(each, type_) for each in numbers)
        if type_.lanes:
            text = f"dense<[{text}]>" if number is None else f"dense<{literal(number, type_)}>"
        text = f"arith.constant {text}" + ("" if type_ == BOOL else f" : {type_}")
        if text not in self._constants:
            self._constants[text] = self.name()
            self.top.append(f"{self._constants[text]} = {text}")
        return self._constants[text]

    def index(self, number):
        return self.constant(INDEX, number)

    def find(self, type_):
        """A value in scope, and by preference one that nothing has used."""
        names = [name for name, own in self.values if own == type_]
        fresh = [name for name in names if name in self.unused]
        if not names or self.chance(0.08):
            return None
        self.unused.pop(name := self.random.choice(fresh or names[-6:]), None)
        return name

    @contextmanager
    def scope(self):
        lists = self.values, self.ranges, self.memrefs
        sizes, outer, self.unused = list(map(len, lists)), self.unused, {}
        yield
        for each, size in zip(lists, sizes, strict=True):
            del each[size:]
        self.unused = outer
