"""The contents of tables, for every device. Native code on this processor fills them."""

from __future__ import annotations

import ctypes
from functools import cache, lru_cache
from threading import RLock
from typing import Any
from weakref import WeakValueDictionary

import llvmlite
import numpy as np
from numpy.typing import NDArray

from ren.backends.llvm.loader import LoadedCode
from ren.runtime import cache as disk
from ren.runtime.memory import HostMemory
from ren.runtime.tables import ENCODINGS, GATHERS, TWIDDLES, Table
from ren.runtime.target import Target
from ren.runtime.widths import DIGIT, PIECE
from ren.support.dtype import DType
from ren.support.forks import fork_safe
from ren.support.modular import any_root

_shared: WeakValueDictionary[Table, HostMemory] = WeakValueDictionary()
_filling = fork_safe(RLock())


def contents(table: Table) -> NDArray[Any]:
    """In an array of the caller's own."""
    table.check()
    words = np.zeros(table.size, table.dtype.value)
    _fill(table, words)
    return words


def table_memory(table: Table) -> HostMemory:
    """Programs share their tables: one is filled once, for as long as anything holds it."""
    with _filling:
        if (memory := _shared.get(table)) is None:
            table.check()
            memory = HostMemory(table.size, table.dtype)
            _fill(table, memory.read())
            _shared[table] = memory
    return memory


@cache
def _fillers() -> LoadedCode:
    host = Target.host()
    key = disk.key_of("table fillers", host, llvmlite.__version__)
    if (code := disk.load(key)) is None:
        from ren.backends.llvm.codegen import compile_object
        from ren.backends.llvm.emit import emit_llvm
        from ren.passes.lowering.fillers import filler_module

        code = compile_object(emit_llvm(filler_module(), host), host)
        disk.save(key, code)
    return LoadedCode(code, host, [*ENCODINGS, *GATHERS, "least"])


def _call(name: str, *words: int) -> Any:
    return _filler(name, len(words))(*words)


@cache
def _filler(name: str, parameters: int) -> Any:
    result = ctypes.c_uint64 if name == "least" else None
    return _fillers().function(name, result, *[ctypes.c_uint64] * parameters)


def _fill(table: Table, words: NDArray[Any]) -> None:
    n, exponent, out = table.n, table.exponent % (2 * table.n), words.ctypes.data
    if table.kind == "dense":
        words[:] = np.frombuffer(bytes.fromhex(table.words), words.dtype)
    elif table.kind in GATHERS:
        if table.kind in ("interpolate", "substitute"):
            exponent = pow(exponent, -1, 2 * n)
        _call(table.kind, out, n, 33 - n.bit_length(), exponent)
    elif table.kind in TWIDDLES:
        (_fill_short_twiddles if table.twists else _fill_twiddles)(table, out)
    else:
        # Slot i holds the monomial's value at psi^(2 * reversed(i) + 1).
        first = pow(_smallest_root(n, table.prime), exponent, table.prime)
        _Powers(first, first * first, n, table.prime).write(f"residue_{table.element}", out, 1, n)


class _Powers:
    """`first` times each of the first `n` powers of `base`, in bit-reversed order."""

    def __init__(self, first: int, base: int, n: int, prime: int) -> None:
        self._prime, self._inverse = prime, pow(-prime, -1, 1 << 64)
        self._memory = HostMemory(n, DType.uint64)
        self._memory.read()[0] = first
        self.address = self._memory.address
        squares = []
        for _ in range(n.bit_length() - 1):
            squares.append(base)
            base = base * base % prime
        for bit, factor in enumerate(reversed(squares)):
            self.write("residue_i64", self.address + (8 << bit), factor, 1 << bit)

    def write(
        self,
        encoding: str,
        out: int,
        factor: int,
        length: int,
        *,
        rows: int = 1,
        pitch: int = 0,
        start: int = 0,
        step: int = 1,
    ) -> None:
        """Rows, `pitch` words apart, of `factor` times every `step`th power from `start` on."""
        prime, source = self._prime, self.address + 8 * start
        multiplier = factor % prime, (factor % prime << 64) // prime
        _call(encoding, out, source, rows, length, pitch, step, *multiplier, prime, self._inverse)


@lru_cache(maxsize=1024)
def _smallest_root(n: int, prime: int) -> int:
    """As `modular.smallest_root` gives it, but faster. Half of the roots negate the other half."""
    root = any_root(n, prime)
    roots = _Powers(root, root * root, n // 2, prime)
    return int(_call("least", roots.address, n // 2, prime))


def _factor_words(table: Table) -> list[tuple[str, int]]:
    """The words of `Width.factor`, each as an encoding of some multiple of the value."""
    if table.element == "f64":
        return [("balanced_f64", 1)]
    if table.element == "i52":
        return [("quotient_i52", 1 << DIGIT), ("quotient_i52", 1 << 2 * DIGIT)]
    if table.in_pieces:
        return [("pieces_i64", 1 << PIECE), ("pieces_i64", 1 << PIECE + 32)]
    return [(f"residue_{table.element}", 1), (f"quotient_{table.element}", 1 << table.dtype.bits)]


def _root(table: Table) -> int:
    return pow(_smallest_root(table.n, table.prime), -1 if table.kind == "intt" else 1, table.prime)


def _fill_short_twiddles(table: Table, out: int) -> None:
    """All first words, and then all second words, of `Table.sections`.

    A block's twist is two vectors, one for each half of the block: the powers of the block's
    first evaluation point, from 0 and from half its length. The inverse's also divide by n.
    Each stage within vectors has a factor for every pair of entries in a block.
    """
    n, prime, lanes, size = table.n, table.prime, table.lanes, table.dtype.itemsize
    root, scale = _root(table), pow(n, -1, prime) if table.kind == "intt" else 1
    (twists, across, _), half_block = table.sections, n // (2 * table.twists)

    def write(powers: _Powers, place: int, count: int, pitch: int) -> None:
        for word, (encoding, factor) in enumerate(_factor_words(table)):
            start = out + size * (word * table.factors + place)
            powers.write(encoding, start, factor, 1, rows=count, pitch=pitch)

    for place in range(2 * lanes):
        first = pow(root, place // lanes * half_block + place % lanes, prime)
        powers = _Powers(first * scale % prime, first * first, table.twists, prime)
        write(powers, place, table.twists, 2 * lanes)
    count = max(across, half_block)
    roots = _Powers(1, pow(root, n // count, prime), count, prime)
    write(roots, twists, across, 1)
    for stage in range(lanes.bit_length() - 1):
        first, repeats = twists + across + stage * half_block, lanes >> stage + 1
        for place in range(first, first + repeats):
            write(roots, place, half_block // repeats, repeats)


def _fill_twiddles(table: Table, out: int) -> None:
    """Factor `2^s + b` serves block `b` of stage `s`.

    The last `log2(lanes)` stages run on transposed groups of `lanes` vectors, where every lane is
    in another block. Their factors follow, as vectors, in the order of their use.
    """
    n, prime, lanes, size = table.n, table.prime, table.lanes, table.dtype.itemsize
    roots = _Powers(1, _root(table), n, prime)
    if table.kind == "intt":
        # The last stage also divides by n: its sums use factor 0, its differences factor 1.
        roots.write("residue_i64", roots.address, pow(n, -1, prime), 2)
    blocks, columns = n // lanes, _factor_words(table)
    words = len(columns)
    for word, (encoding, factor) in enumerate(columns):
        roots.write(encoding, out + size * word, factor, 1, rows=blocks, pitch=words)
        # A group has `lanes - 1` factors: one for the first of these stages, two for the next...
        for number in range(1, lanes):
            step = 1 << number.bit_length() - 1
            roots.write(
                encoding,
                out + size * (blocks * words + ((number - 1) * words + word) * lanes),
                factor,
                lanes,
                rows=blocks // lanes,
                pitch=(lanes - 1) * words * lanes,
                start=blocks * step + number - step,
                step=step,
            )
