"""Runs straight-line integer PTX on NumPy arrays, with an entry for each thread in a row of blocks.

It knows only the instructions that Ren's kernels need, and fails on any other. It checks every
address, and that a barrier lies between a thread's use of shared memory and another's write.
"""

import operator
import re

import numpy as np

WORD = np.uint64
_NOBODY, _SEVERAL = -1, -2
_PLAIN = {"add": operator.add, "sub": operator.sub, "neg": operator.neg, "not": operator.invert}
_PLAIN |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_PLAIN |= {"min": np.minimum, "max": np.maximum, "mov": lambda a: a, "cvta": lambda a: a}
_PLAIN |= {"shl": operator.lshift, "shr": operator.rshift, "cvt": lambda a: a}


class Kernel:
    def __init__(self, text):
        self.parameters = re.findall(r"\.param .* (\S+?),?$", text.partition("{")[0], re.M)
        self.threads = int(re.search(r"\.reqntid (\d+)", text)[1])
        shared = re.search(r"\.shared .* (\S+)\[(\d+)\]", text)
        self.shared_name, self.shared_bytes = (shared[1], int(shared[2])) if shared else ("", 0)
        self.code = []
        for line in re.sub(r"//.*", "", text.partition("{")[2]).split(";")[:-1]:
            name, _, operands = line.strip("{} \t\n").replace("\t", " ").partition(" ")
            if not name.startswith("."):
                self.code.append((name.split("."), re.findall(r"\{.*?\}|[^,\s]+", operands)))


def kernels_of(ptx):
    parts = re.split(r"\.visible \.entry ([\w$]+)", ptx)
    return dict(zip(parts[1::2], map(Kernel, parts[2::2]), strict=True))


def _typed(value, kind):
    """Cut to the type's width, and signed if it is."""
    if kind == "pred":
        return value & WORD(1)
    spare = 64 - int(kind[1:])
    return (value << WORD(spare)).view(np.int64 if kind[0] == "s" else WORD) >> spare


def _high_product(a, b):
    low = WORD(2**32 - 1)
    middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32)
    return (a >> 32) * (b >> 32) + (middle >> 32) + ((a & low) * (b >> 32) + (middle & low) >> 32)


class Grid:
    """`find(addresses, size)` gives the bytes that hold them all, and their offsets there."""

    def __init__(self, kernel, columns, row, arguments, find):
        self.kernel, self.find = kernel, find
        self.number = np.arange(kernel.threads * columns)
        self.group, thread = np.divmod(self.number, kernel.threads)
        ids = {"%tid.x": thread, "%ctaid.x": self.group, "%ctaid.y": np.array([row])}
        self.values = {name: value.astype(WORD) for name, value in ids.items()}
        given = {**dict(zip(kernel.parameters, arguments, strict=True)), kernel.shared_name: 0}
        self.values |= {name: np.array([value], WORD) for name, value in given.items()}
        self.shared = np.full(kernel.shared_bytes * columns, 0xAB, np.uint8)
        self.writer, self.reader = (np.full(self.shared.size // 4, _NOBODY) for _ in "wr")

    def read(self, operand):
        if operand.startswith("["):
            base, _, offset = operand[1:-1].partition("+")
            return self.read(base) + self.read(offset or "0")
        if operand.startswith("{"):
            low, high = map(self.read, re.findall(r"[^{},\s]+", operand))
            return _typed(low, "u32") | high << 32
        is_name = operand in self.values
        return self.values[operand] if is_name else np.array([int(operand, 0) % 2**64], WORD)

    def run(self):
        for (name, *kinds), operands in self.kernel.code:
            if name == "bar":
                self.writer[:] = self.reader[:] = _NOBODY
            elif name == "st":
                words, places = self.cells(kinds, operands[0], self.writer)
                words[places] = self.read(operands[1])
            elif name != "ret":
                result = self.compute(name, kinds, operands[1:]).astype(WORD)
                for half, target in enumerate(re.findall(r"[^{},\s]+", operands[0])):
                    self.values[target] = result >> 32 * half

    def cells(self, kinds, operand, marks):
        size = int(kinds[-1][1:]) // 8
        addresses = np.broadcast_to(self.read(operand), self.number.shape).astype(np.int64)
        assert not (addresses % size).any(), "misaligned access"
        if kinds[0] == "global":
            memory, offsets = self.find(addresses, size)
            return memory.view(f"<u{size}"), offsets // size
        assert kinds[0] == "shared" and addresses.min() >= 0
        assert addresses.max() + size <= self.kernel.shared_bytes
        offsets = addresses + self.group * self.kernel.shared_bytes
        cells = offsets // 4
        for others in (self.writer, self.reader) if marks is self.writer else (self.writer,):
            assert ((others[cells] == _NOBODY) | (others[cells] == self.number)).all(), "a race"
        is_own = (marks[cells] == _NOBODY) | (marks[cells] == self.number)
        marks[cells] = np.where(is_own, self.number, _SEVERAL)
        return self.shared.view(f"<u{size}"), offsets // size

    def compute(self, name, kinds, operands):
        if name == "ld" and kinds[0] == "param":
            return self.values[operands[0][1:-1]]
        if name == "ld":
            words, places = self.cells(kinds, operands[0], self.reader)
            return words[places]
        raw = list(map(self.read, operands))
        typed = [_typed(value, kinds[-1]) for value in raw]
        if name in _PLAIN:
            return _PLAIN[name](*typed)
        if name == "setp":
            return getattr(operator, kinds[0])(*typed)
        if name == "selp":
            return np.where(raw[2] & WORD(1), raw[0], raw[1])
        if name == "bfe":
            assert kinds[0][0] == "u"
            return typed[0] >> typed[1] & (1 << typed[2]) - 1
        assert name in ("mul", "mad"), f"the machine does not know {name}"
        product = (typed[0] * typed[1]).view(WORD)
        if kinds[0] == "hi":
            assert kinds[1][0] == "u"
            product = _high_product(*raw[:2]) if kinds[1] == "u64" else product >> 32
        return product + raw[2] if name == "mad" else product
