"""The types of the `ring` dialect."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import Data, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import MultipleSpansParseError
from xdsl.utils.lexer import Span

from ren.errors import did_you_mean
from ren.ring import Domain, RingSpec, UnsuitableModulus
from ren.support.dtype import DType, dtypes

_DOMAINS = {domain.value: domain for domain in Domain}
_WORDS = {"i32": dtypes.uint32, "i64": dtypes.uint64}


class PolyShape(NamedTuple):
    ring: RingSpec
    domain: Domain | None


class BufferShape(NamedTuple):
    size: int
    dtype: DType


def _parse_suffixes(parser: AttrParser, *choices: dict[str, object]) -> list[object]:
    """Optional `, word`s: at most one from each table, in order. `None` for those left out."""
    found: list[object] = [None] * len(choices)
    first = 0
    while parser.parse_optional_punctuation(","):
        start = parser.pos
        width = parser.parse_optional_integer(allow_boolean=False)
        word = parser.parse_identifier() if width is None else f"i{width}"
        table = next((i for i in range(first, len(choices)) if word in choices[i]), None)
        if table is None:
            known = [name for names in choices[first:] for name in names]
            wanted = f"one of {', '.join(known)}" if known else "'>'"
            parser.raise_error(f"expected {wanted}, not '{word}'{did_you_mean(word, known)}", start)
        found[table], first = choices[table][word], table + 1
    return found


def _word_suffix(dtype: DType) -> str:
    return "" if dtype is dtypes.uint64 else f", i{dtype.bits}"


@irdl_attr_definition
class PolyType(Data[PolyShape], TypeAttribute):
    """`!ring.poly<n, [moduli], domain, i32>`. The domain is left out while it is undecided, and
    the word type when it is `i64`."""

    name = "ring.poly"

    @staticmethod
    def of(ring: RingSpec, domain: Domain | None = None) -> PolyType:
        return PolyType(PolyShape(ring, domain))

    @property
    def ring(self) -> RingSpec:
        return self.data.ring

    @property
    def domain(self) -> Domain | None:
        return self.data.domain

    def alias_hint(self) -> str:
        return self.domain.value if self.domain else "poly"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> PolyShape:
        with parser.in_angle_brackets():
            start = parser.pos
            n = parser.parse_integer(allow_boolean=False, context_msg=" for the degree")
            parser.parse_punctuation(",")
            moduli = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_integer
            )
            domain, dtype = _parse_suffixes(parser, {**_DOMAINS}, {**_WORDS})
        try:
            ring = RingSpec(n, moduli, dtype if isinstance(dtype, DType) else dtypes.uint64)
        except UnsuitableModulus as error:
            place = Span(start, start, parser.lexer.input)
            notes: list[tuple[Span[str], str | None]] = [(place, error.advice)]
            raise MultipleSpansParseError(place, error.complaint, None, notes) from None
        except ValueError as error:
            parser.raise_error(str(error), start)
        return PolyShape(ring, domain if isinstance(domain, Domain) else None)

    def print_parameter(self, printer: Printer) -> None:
        ring, domain = self.data
        suffixes = (f", {domain.value}" if domain else "") + _word_suffix(ring.dtype)
        printer.print_string(f"<{ring.n}, {list(ring.moduli)}{suffixes}>")


@irdl_attr_definition
class BufferType(Data[BufferShape], TypeAttribute):
    """`!ring.buffer<size, i32>`: flat words with no ring yet."""

    name = "ring.buffer"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> BufferShape:
        with parser.in_angle_brackets():
            size = parser.parse_integer(allow_boolean=False, allow_negative=False)
            (dtype,) = _parse_suffixes(parser, {**_WORDS})
        return BufferShape(size, dtype if isinstance(dtype, DType) else dtypes.uint64)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data.size}{_word_suffix(self.data.dtype)}>")


@irdl_attr_definition
class IntType(ParametrizedAttribute, TypeAttribute):
    """An exact integer of any size: an index, or one element's residue."""

    name = "ring.int"


@irdl_attr_definition
class RefType(ParametrizedAttribute, TypeAttribute):
    """One element of some storage."""

    name = "ring.ref"


@irdl_attr_definition
class TokenType(ParametrizedAttribute, TypeAttribute):
    """Stands for a store having happened."""

    name = "ring.token"


def words_of(type_: object) -> BufferShape | None:
    """How much storage a poly or a buffer is."""
    if isinstance(type_, PolyType):
        return BufferShape(type_.ring.storage_size, type_.ring.dtype)
    return type_.data if isinstance(type_, BufferType) else None
