"""The constant arrays that kernels read. Programs name them, and they are filled at load."""

from __future__ import annotations

from typing import NamedTuple

from ren.ring import RingSpec, check_degree
from ren.runtime.widths import IFMA_WIDTHS, WIDTHS, Width
from ren.support.dtype import DType

TWIDDLES = ("ntt", "intt")
GATHERS = ("permute", "evaluate", "interpolate", "substitute")
ENCODINGS = (
    *("residue_i32", "residue_i64", "quotient_i32", "quotient_i64"),
    *("quotient_i52", "pieces_i64", "balanced_f64"),
)
"""The ways in which a word of a table stands for a residue."""
_ELEMENTS = {
    **dict.fromkeys(TWIDDLES, ("i32", "i52", "i64", "f64")),
    **dict.fromkeys(GATHERS, ("i32",)),
    **dict.fromkeys(("monomial", "dense"), ("i32", "i64")),
}


class Table(NamedTuple):
    kind: str
    """`ntt` or `intt` twiddles, a `monomial`'s NTT, a `dense` limb, or a gather's indices."""
    n: int
    element: str
    prime: int = 0
    exponent: int = 0
    lanes: int = 1
    """Twiddles are laid out for vectors of this length."""
    in_pieces: bool = False
    words: str = ""
    """A `dense` limb's bytes, in hexadecimal."""
    twists: int = 0
    """Unless 0, twiddles are short: a limb has this many blocks, which share those of the stages
    within a vector, as each is first multiplied by a *twist* of its own."""

    @property
    def dtype(self) -> DType:
        """A double is held as its bits."""
        return DType.uint32 if self.element == "i32" else DType.uint64

    @property
    def sections(self) -> tuple[int, int, int]:
        """The factors in short twiddles: of the twists, across vectors, and within them."""
        within = self.n // (2 * self.twists) * (self.lanes.bit_length() - 1)
        return 2 * self.twists * self.lanes, self.n // self.lanes, within

    @property
    def factors(self) -> int:
        """How many twiddles there are."""
        return sum(self.sections) if self.twists else self.n

    @property
    def size(self) -> int:
        """In words."""
        if self.kind in TWIDDLES:
            return self.factors * Width(self.element, 0, self.in_pieces).factor_words
        return 2 * self.n if self.kind == "substitute" else self.n

    def check(self) -> None:
        """Raise `ValueError` unless it can be filled. The code that fills it checks nothing."""
        if not all(isinstance(x, int) for x in (self.n, self.prime, self.exponent, self.lanes)):
            raise ValueError("a table's degree, prime, exponent and lanes must be integers")
        if not isinstance(self.kind, str) or self.kind not in _ELEMENTS:
            raise ValueError(f"there is no table of the kind '{self.kind!s:.40}'")
        if self.element not in _ELEMENTS[self.kind]:
            raise ValueError(f"a table of the kind '{self.kind}' cannot hold {self.element!s:.40}")
        if self.in_pieces not in (False, self.element == "i64"):
            raise ValueError("only a table of i64 can be in pieces")
        check_degree(self.n)
        if self.lanes < 1 or self.lanes.bit_count() != 1 or self.lanes**2 > self.n:
            raise ValueError("a table's lanes must be a power of two whose square is at most n")
        most = self.n // (2 * self.lanes) if self.kind in TWIDDLES else 0
        if (
            type(self.twists) is not int
            or not 0 <= self.twists <= most
            or self.twists.bit_count() > 1
        ):
            raise ValueError(f"this table's twists must be 0, or a power of two of at most {most}")
        if self.kind == "dense":
            wanted = self.n * self.dtype.itemsize
            if not isinstance(self.words, str) or len(bytes.fromhex(self.words)) != wanted:
                raise ValueError(f"a dense table must have {wanted} bytes")
        elif self.words != "":
            raise ValueError("only a dense table has words")
        elif self.kind in GATHERS:
            if self.exponent % 2 == 0:
                raise ValueError(f"the exponent of a table of the kind '{self.kind}' must be odd")
        else:
            RingSpec(self.n, [self.prime])
            bits = max(it.bits for it in (*WIDTHS, *IFMA_WIDTHS) if it.element == self.element)
            if self.prime >> bits:
                raise ValueError(f"a table of {self.element} needs a prime below 2^{bits}")
