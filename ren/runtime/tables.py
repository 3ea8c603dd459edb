"""The constant arrays that kernels read. Programs name them, and they are filled at load."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from ren.ring import RingSpec, check_degree
from ren.runtime.widths import WIDTHS, Width
from ren.support.dtype import DType
from ren.support.modular import bit_reversal, powers, smallest_root

if TYPE_CHECKING:
    from numpy.typing import NDArray

TWIDDLES = ("ntt", "intt")
GATHERS = ("permute", "evaluate", "interpolate", "substitute")
ENCODINGS = (
    *("residue_i32", "residue_i64", "quotient_i32", "quotient_i64"),
    *("pieces_i64", "balanced_f64"),
)
"""The ways in which a word of a table stands for a residue."""
_ELEMENTS = {
    **dict.fromkeys(TWIDDLES, ("i32", "i64", "f64")),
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

    @property
    def dtype(self) -> DType:
        """A double is held as its bits."""
        return DType.uint32 if self.element == "i32" else DType.uint64

    @property
    def size(self) -> int:
        """In words."""
        if self.kind in TWIDDLES:
            return self.n * Width(self.element, 0, self.in_pieces).factor_words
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
            bits = max(width.bits for width in WIDTHS if width.element == self.element)
            if self.prime >> bits:
                raise ValueError(f"a table of {self.element} needs a prime below 2^{bits}")

    def contents(self) -> NDArray[Any]:
        import numpy as np

        n, prime, word = self.n, self.prime, f"<u{int(self.element[1:]) // 8}"
        reversal = np.array(bit_reversal(n))
        slot_exponents = (2 * reversal + 1) * self.exponent % (2 * n)
        if self.kind == "permute":
            words = reversal[slot_exponents // 2]
        elif self.kind == "evaluate":
            words = reversal[slot_exponents // 2][reversal]
        elif self.kind == "interpolate":
            words = (2 * reversal + 1) * pow(self.exponent, -1, 2 * n) % (2 * n) // 2
        elif self.kind == "dense":
            words = np.frombuffer(bytes.fromhex(self.words), word, n)
        elif self.kind == "substitute":
            # Where each coefficient comes from, and then whether it wrapped past X^n on the way.
            sources = np.arange(n) * pow(self.exponent, -1, 2 * n) % (2 * n)
            words = np.concatenate([sources % n, sources // n])
        elif self.kind == "monomial":
            words = np.array(powers(smallest_root(n, prime), 2 * n, prime))[slot_exponents]
        elif self.kind in ("ntt", "intt"):
            words = self._twiddles(reversal)
        else:
            raise ValueError(f"there is no table of the kind '{self.kind}'")
        return np.ascontiguousarray(words, dtype=word)

    def _twiddles(self, reversal: NDArray[Any]) -> NDArray[Any]:
        """Factor `2^s + b` serves block `b` of stage `s`.

        The last `log2(lanes)` stages run on transposed groups of `lanes` vectors, where every
        lane is in another block. Their factors follow, as vectors, in the order of their use.
        """
        import numpy as np

        n, prime, lanes = self.n, self.prime, self.lanes
        root = pow(smallest_root(n, prime), -1 if self.kind == "intt" else 1, prime)
        roots = np.array(powers(root, n, prime), dtype=np.int64)[reversal]
        if self.kind == "intt":
            # The last stage also divides by n: its sums use factor 0, its differences factor 1.
            roots[:2] = [int(r) * pow(n, -1, prime) % prime for r in roots[:2]]
        if self.element == "f64":
            centred = np.where(roots > prime // 2, roots - prime, roots)
            factors = centred.astype(np.float64).view(np.uint64)[:, None]
        else:
            columns = Width(self.element, 0, self.in_pieces).factor(roots.astype(object), prime)
            factors = np.array(columns, dtype=np.uint64).T
        blocks, words = n // lanes, factors.shape[1]
        stages = [
            factors[blocks << s : blocks << s + 1].reshape(-1, lanes, 1 << s, words)
            for s in range(lanes.bit_length() - 1)
        ]
        by_lane = [np.concatenate(stages, axis=2).transpose(0, 2, 3, 1)] if stages else []
        return np.concatenate([part.reshape(-1) for part in (factors[:blocks], *by_lane)])
