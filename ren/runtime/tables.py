"""The constant arrays that kernels read. Programs name them, and they are filled at load."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from ren.runtime.widths import Width
from ren.support.modular import bit_reversal, powers, smallest_root

if TYPE_CHECKING:
    from numpy.typing import NDArray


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
