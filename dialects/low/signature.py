"""MLIR's standard types as registers, and the signature that a converted function had."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import TypeVar

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineMap
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError, VerifyException

from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.names import name_of
from ren.dialects.low.semantics import I64, POINTER, Layout
from ren.dialects.low.sets.families import LANES

MAX_LANES = 1024
_POSITIONS = ("noalias", "written", "owned")

T = TypeVar("T")


class Unsupported(Exception):
    """Says why something has no form in `low`."""


@dataclass(frozen=True)
class Numbers:
    """A scalar, or a vector of `lanes`. An integer is zero-extended in its register."""

    bits: int
    is_float: bool = False
    lanes: int = 1
    is_vector: bool = False

    @cached_property
    def element(self) -> str:
        """Of a register."""
        return "i1" if self.bits == 1 else self.stored.element

    @cached_property
    def stored(self) -> Layout:
        """One lane in memory."""
        return Layout(f"{'if'[self.is_float]}{max(8, 1 << (self.bits - 1).bit_length())}")

    @cached_property
    def registers(self) -> tuple[Layout, ...]:
        """A vector is cut into powers of two, widest first: 7 lanes are 4, 2 and a scalar."""
        whole, rest = divmod(self.lanes, LANES[-1])
        widths = [LANES[-1]] * whole + [lanes for lanes in LANES[::-1] if rest & lanes]
        return tuple(Layout(self.element, lanes) for lanes in widths)

    @property
    def lane(self) -> Numbers:
        return Numbers(self.bits, self.is_float)


@dataclass(frozen=True, eq=False)
class Array:
    """A memref. None stands for a `?`, and `strides` is None for the row-major layout."""

    item: Numbers
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...] | None = None
    offset: int | None = 0

    @property
    def fields(self) -> tuple[int | None, ...]:
        """Each that is None is passed in a register, after the pointer."""
        return self.offset, *self.shape, *(self.strides or ())

    @property
    def field_names(self) -> list[str]:
        """Of those that are passed."""
        axes = range(len(self.shape))
        names = ["offset", *(f"size{i}" for i in axes), *(f"stride{i}" for i in axes)]
        return [name for name, field in zip(names, self.fields, strict=False) if field is None]

    @cached_property
    def registers(self) -> tuple[Layout, ...]:
        return POINTER, *[I64] * self.fields.count(None)

    @property
    def item_bytes(self) -> int:
        return self.item.stored.bytes * self.item.lanes

    def filled(self, passed: Sequence[T]) -> tuple[int | T, list[int | T], list[int | T]]:
        """The offset, the sizes and any strides, given the registers after the pointer."""
        rest, rank = iter(passed), len(self.shape)
        fields: list[int | T] = [next(rest) if each is None else each for each in self.fields]
        return fields[0], fields[1 : 1 + rank], fields[1 + rank :]


Kind = Numbers | Array


@cache
def kind_of(type_: Attribute) -> Kind:
    """Raises `Unsupported`."""
    match type_:
        case builtin.IndexType():
            return Numbers(64)
        case builtin.Float32Type() | builtin.Float64Type():
            return Numbers(type_.bitwidth, is_float=True)
        case builtin.IntegerType():
            if type_.signedness.data is not builtin.Signedness.SIGNLESS:
                raise Unsupported("integers must be signless")
            if not 1 <= type_.bitwidth <= 64:
                raise Unsupported("integers have from 1 to 64 bits")
            return Numbers(type_.bitwidth)
        case builtin.VectorType():
            shape, lane = type_.get_shape(), numbers_of(type_.element_type)
            if len(shape) > 1 or type_.get_num_scalable_dims() or lane.is_vector:
                raise Unsupported("a vector has one dimension, of a fixed size")
            lanes = shape[0] if shape else 1
            if not 1 <= lanes <= MAX_LANES:
                raise Unsupported(f"a vector has from 1 to {MAX_LANES} lanes")
            return Numbers(lane.bits, lane.is_float, lanes, is_vector=True)
        case builtin.MemRefType():
            return _array(type_)
    raise Unsupported("the types are integers, index, f32, f64, and vectors and memrefs of them")


def numbers_of(type_: Attribute) -> Numbers:
    kind = kind_of(type_)
    if not isinstance(kind, Numbers):
        raise Unsupported("a memref cannot stand in for a number")
    return kind


def _array(type_: builtin.MemRefType) -> Array:
    item, layout = numbers_of(type_.element_type), type_.layout
    shape = tuple(None if size < 0 else size for size in type_.get_shape())
    if item.lanes not in (1, 2, 4, 8, 16, 32, 64):
        raise Unsupported("a vector in a memref has a power of two of lanes, up to 64")
    if isinstance(layout, builtin.StridedLayoutAttr) and len(layout.strides) == len(shape):
        return Array(item, shape, tuple(layout.get_strides()), layout.get_offset())
    identity = builtin.AffineMapAttr(AffineMap.identity(len(shape)))
    if not isinstance(layout, builtin.NoneAttr) and layout != identity:
        raise Unsupported("a memref's layout is row-major, or strided<[...]> with its rank")
    return Array(item, shape)


def grouped(kinds: Sequence[Kind], registers: Sequence[T]) -> list[tuple[T, ...]]:
    """The registers of each value, from those of them all."""
    rest = iter(registers)
    return [tuple(islice(rest, len(kind.registers))) for kind in kinds]


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Attribute
    noalias: bool
    written: bool

    @property
    def kind(self) -> Kind:
        return kind_of(self.type)

    def __str__(self) -> str:
        return f"%{self.name}: {self.type}"


@dataclass(frozen=True)
class Signature:
    """Kept in the function's `abi`, so that the text of converted code can be run as it was."""

    parameters: tuple[Parameter, ...]
    results: tuple[Attribute, ...]
    owned: tuple[int, ...]
    """The results that are proved to be new on the heap, for the caller to free."""

    @property
    def result_kinds(self) -> list[Kind]:
        return list(map(kind_of, self.results))

    @staticmethod
    def entries(type_: builtin.FunctionType, **positions: Sequence[int]) -> dict[str, object]:
        return {"signature": str(type_), **{key: each for key, each in positions.items() if each}}

    @staticmethod
    def of(function: ops.FunctionLike) -> Signature | None:
        """None for a function that was written in `low`."""
        abi = function.abi
        if "signature" not in abi:
            return None
        inputs, results = _read(function, str(abi["signature"]))
        noalias, written, owned = lists = [abi.get(key, ()) for key in _POSITIONS]
        if not all(isinstance(each, tuple) for each in lists):
            raise error_at(function, f"each of {', '.join(_POSITIONS)} must be a list of positions")
        firsts = [each[0] for each in grouped(list(map(kind_of, inputs)), function.entry.args)]
        parameters = (
            Parameter(name_of(first) or f"arg{at}", type_, at in noalias, at in written)
            for at, (first, type_) in enumerate(zip(firsts, inputs, strict=True))
        )
        return Signature(tuple(parameters), results, owned)


def _read(function: ops.FunctionLike, text: str) -> list[tuple[Attribute, ...]]:
    held = [
        list(map(layout_of, side)) for side in (function.parameter_types, function.return_types)
    ]
    try:
        type_ = Parser(Context(), text).parse_type()
        if isinstance(type_, builtin.FunctionType):
            sides = [type_.inputs.data, type_.outputs.data]
            if held == [[r for each in side for r in kind_of(each).registers] for side in sides]:
                return sides
    except (ParseError, VerifyException, Unsupported, ValueError, RecursionError):
        pass
    raise error_at(function, f"the signature in the abi of @{function.sym_name} does not fit it")
