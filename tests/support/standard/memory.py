"""Random memrefs, views of them, and accesses that stay in bounds."""

from math import prod
from typing import NamedTuple

from support.standard.numbers import Numbers
from support.standard.writer import BOOL, INDEX, WHOLE, Type, literal


class MemRef(NamedTuple):
    name: str
    item: Type
    shape: tuple
    """Its sizes when it runs."""
    hidden: tuple
    """Which of them its type gives as `?`."""
    layout: str = ""
    writable: bool = True

    def __str__(self):
        sizes = ("?" if hide else size for size, hide in zip(self.shape, self.hidden, strict=True))
        return f"memref<{''.join(f'{size}x' for size in sizes)}{self.item}{self.layout}>"

    @property
    def plain(self):
        return self._replace(hidden=(False,) * len(self.shape), layout="")


def any_strides(rank):
    return f", strided<[{', '.join('?' * rank)}], offset: ?>"


def dense(numbers, shape, item):
    if not shape:
        return literal(numbers[0], item)
    size = prod(shape[1:])
    rows = (dense(numbers[i * size : (i + 1) * size], shape[1:], item) for i in range(shape[0]))
    return f"[{', '.join(rows)}]"


class Memory(Numbers):
    def any_memref(self, name):
        shape = self.random.choice([(), (24,), (24,), (48,), (48,), (3, 16), (6, 8), (2, 3, 4)])
        hidden = tuple(self.chance(0.5) for _ in shape)
        return MemRef(name, Type(self.random.choice(self.elements)), shape, hidden)

    def subscript(self, size, affine=False):
        """Below `size`. By preference it follows a loop's counter."""
        random = self.random
        usable = [each for each in self.ranges if each[3] or not affine]
        if usable and self.chance(0.85):
            name, low, high, _ = usable[-1] if self.chance(0.7) else random.choice(usable)
            factor = random.choice([1, 1, 1, 2, -1])
            first, last = sorted((factor * low, factor * high))
            if last - first < size:
                shift = min(random.randint(0, 3), size - 1 - last + first) - first
                if affine:
                    return f"{name} * {factor} + {shift}"
                name = name if factor == 1 else self.binary("muli", name, factor, INDEX)
                return self.binary("addi", name, shift, INDEX) if shift else name
            if affine:
                how = random.choice(["floordiv", "ceildiv", "*"])
                return f"(({name} - 5) {how} {random.randint(1, 4)} + symbol(%n)) mod {size}"
        if affine:
            return str(random.randrange(size))
        return self.below(size) if self.chance(0.5) else self.index(random.randrange(size))

    def place(self, memref, lanes=1, affine=False):
        sizes = [*memref.shape[:-1], *(size - lanes + 1 for size in memref.shape[-1:])]
        return f"{memref.name}[{', '.join(self.subscript(size, affine) for size in sizes)}]"

    def access(self):
        memref, lanes = self.random.choice(self.memrefs), self.widths[-1]
        stores, affine = memref.writable and self.chance(0.5), self.chance(0.3)
        if lanes and memref.shape and memref.item.element in WHOLE and self.chance(0.6):
            return self.vector_access(memref, Type(memref.item.element, lanes), stores, affine)
        dialect, place = "affine" if affine else "memref", self.place(memref, affine=affine)
        if stores:
            return self.lines.append(f"{dialect}.store {self.get(memref.item)}, {place} : {memref}")
        return self.keep(self.op(f"{dialect}.load {place} : {memref}"), memref.item)

    def vector_access(self, memref, type_, stores, affine):
        pick, mask, lanes = self.random.random(), type_.of("i1"), type_.lanes
        value = self.get(type_)
        if memref.layout or lanes > memref.shape[-1] or pick < 0.15:
            axis, place = self.random.randrange(len(memref.shape)), self.place(memref)
            axes = ", ".join(f"d{each}" for each in range(len(memref.shape)))
            along = f"{{permutation_map = affine_map<({axes}) -> (d{axis})>}}"
            guard = f", {self.mask(lanes)}" if self.chance(0.3) else ""
            load = f"vector.transfer_read {place}, {self.get(type_.scalar)}{guard} {along}"
            load += f" : {memref}, {type_}"
            store = f"vector.transfer_write {value}, {place}{guard} {along} : {type_}, {memref}"
        elif pick < 0.25:
            operands = f"{self.place(memref, lanes)}, {self.mask(lanes)}, {value}"
            operands += f" : {memref}, {mask}, {type_}"
            load, store = (
                f"vector.maskedload {operands} into {type_}",
                f"vector.maskedstore {operands}",
            )
        elif pick < 0.32 and len(memref.shape) == 1:
            steps = type_.of("i32")
            offsets = self.binary("subi", self.binary("remui", self.get(steps), 9, steps), 4, steps)
            operands = f"{memref.name}[{self.index(7)}] [{offsets}], {self.mask(lanes)}, {value}"
            operands += f" : {memref}, {steps}, {mask}, {type_}"
            load, store = f"vector.gather {operands} into {type_}", f"vector.scatter {operands}"
        else:
            prefix = "affine.vector_" if affine else "vector."
            rest = f"{self.place(memref, lanes, affine)} : {memref}, {type_}"
            load, store = f"{prefix}load {rest}", f"{prefix}store {value}, {rest}"
        return self.lines.append(store) if stores else self.keep(self.op(load), type_)

    def allocate(self):
        memref = self.any_memref(self.name())
        if memref.shape and self.chance(0.7):
            memref = memref._replace(shape=(self.random.choice([9, 17]),), hidden=memref.hidden[:1])
        sizes = [self.index(n) for n, hide in zip(memref.shape, memref.hidden, strict=True) if hide]
        kind = self.random.choice(["alloca", "alloca", "alloc"])
        self.lines.append(f"{memref.name} = memref.{kind}({', '.join(sizes)}) : {memref}")
        value, counters = self.get(memref.item), [self.name() for _ in memref.shape]
        self.lines += [
            f"affine.for {i} = 0 to {n} {{" for i, n in zip(counters, memref.shape, strict=True)
        ]
        self.lines.append(f"affine.store {value}, {memref.name}[{', '.join(counters)}] : {memref}")
        self.lines += ["}"] * len(counters)
        self.memrefs.append(memref)
        self.access()
        if kind == "alloc":
            self.lines.append(f"memref.dealloc {self.memrefs.pop().name} : {memref}")

    def loosened(self, memref):
        """With a type that says only its rank."""
        rank = len(memref.shape)
        loose = memref._replace(hidden=(True,) * rank, layout=any_strides(rank))
        return loose._replace(name=self.op(f"memref.cast {memref.name} : {memref} to {loose}"))

    def view(self):
        random = self.random
        old = random.choice(self.memrefs)
        pick, rank = random.randrange(6), len(old.shape)
        twins = [m for m in self.memrefs if m != old and m[1:3] == old[1:3]]
        if not rank:
            return
        if twins and self.chance(0.7):
            twin = random.choice(twins)
            a, b = self.loosened(old), self.loosened(twin)
            new = a._replace(writable=a.writable and b.writable)
            text = f"arith.select {self.get(BOOL)}, {a.name}, {b.name} : {new}"
            if self.chance(0.5):
                arms = [f"{{ scf.yield {each.name} : {new} }}" for each in (a, b)]
                text = f"scf.if {self.get(BOOL)} -> ({new}) {arms[0]} else {arms[1]}"
        elif pick == 0:
            axis = self.below(rank) if self.chance(0.3) else self.index(random.randrange(rank))
            self.keep(self.op(f"memref.dim {old.name}, {axis} : {old}"), INDEX)
            return
        elif pick == 1 and rank > 1 and not old.layout:
            new = old._replace(shape=(prod(old.shape),), hidden=(any(old.hidden),))
            text = f"memref.collapse_shape {old.name} [{list(range(rank))}] : {old} into {new}"
        elif pick == 1 and old.shape[0] % 2 == 0 and not (old.layout or old.hidden[0]):
            new = old._replace(shape=(old.shape[0] // 2, 2), hidden=(False, False))
            text = f"memref.expand_shape {old.name} [[0, 1]] output_shape {list(new.shape)}"
            text += f" : {old} into {new}"
        elif pick == 2 and rank == 2:
            old = self.loosened(old)
            new = old._replace(shape=old.shape[::-1])
            text = f"memref.transpose {old.name} (i, j) -> (j, i) : {old} to {new}"
        elif pick == 3 and not old.layout and prod(old.shape) > 8:
            new = old._replace(
                shape=(2, 3), hidden=(False, False), layout=", strided<[1, 3], offset: 1>"
            )
            text = f"memref.reinterpret_cast {old.name} to offset: [1], sizes: [2, 3],"
            text += f" strides: [1, 3] : {old} to {new}"
        else:
            old, steps = self.loosened(old), [random.choice([1, 1, 2, 3]) for _ in old.shape]
            sizes = [
                random.randint(1, -(-n // step)) for n, step in zip(old.shape, steps, strict=True)
            ]
            offsets = [
                self.subscript(n - (size - 1) * step)
                for n, size, step in zip(old.shape, sizes, steps, strict=True)
            ]
            new = old._replace(shape=tuple(sizes), hidden=(False,) * rank)
            if rank > 1 and self.chance(0.5):
                sizes[0] = 1
                new = new._replace(
                    shape=new.shape[1:], hidden=new.hidden[1:], layout=any_strides(rank - 1)
                )
            text = (
                f"memref.subview {old.name}[{', '.join(offsets)}] {sizes} {steps} : {old} to {new}"
            )
        self.memrefs.append(new._replace(name=self.op(text)))
        self.access()
