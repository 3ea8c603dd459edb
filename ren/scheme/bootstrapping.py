"""The plan of a bootstrap: its levels, its primes, and the function that removes the modulus.

The slots go to coefficients first, under the primes of level 0. A coefficient is then one value,
so the error is the same whatever the values are. Every prime is below `2^50`, where arithmetic is
fastest. What wider ones would buy comes instead from squaring a complex exponential, which never
amplifies noise as a cosine's double angle does near its peaks, and from cancelling the sine's cubic
term with one more square.
"""

from __future__ import annotations

from math import ceil
from numbers import Real

SPARSE_WEIGHT = 32
"""Of the secret that the modulus is raised under (ePrint 2022/024)."""
SECURE_DEGREE = 1 << 16
"""From here up, a key under that secret has 128 bits of security with a modulus of 121 bits."""
REACH = SPARSE_WEIGHT / 2 + 1 / 16
"""In moduli. A raised coefficient is 33 terms of under half a modulus each, so it is a value plus
at most 16 moduli. No draw of the secret or the ciphertext passes that."""
RATIO = 128
"""The modulus over the largest value. The noise grows with it, and the sine's error falls."""
DEGREE, SQUARINGS = 31, 3
SINE_LEVELS = DEGREE.bit_length() + SQUARINGS + 1
LOW_LEVELS = 3
USUAL_BOUND_BITS, MOST_BOUND_BITS = 16, 46
"""Of the bounds that any parameters take, and that the widest primes allow at any scale."""
MIN_BOUND, MAX_BOUND = 2.0**-36, 2.0**MOST_BOUND_BITS
LAST_BITS, UPPER_BITS = 42, 50
"""Of the modulus that is raised, and of the primes above the top level and the special ones."""
_MOST_HIGH_LEVELS = 4
_LOW_BITS_AT_40 = 43


def bound_bits(value_bits: int) -> int:
    """Of the largest bound that parameters for such values take."""
    return min(max(value_bits, USUAL_BOUND_BITS), MOST_BOUND_BITS)


def low_widths(scale_bits: int, value_bits: int) -> list[int]:
    """Of level 0. The primes that the first transform spends also divide a wider scale away, and
    bring larger values into range."""
    more = max(scale_bits - 40, 0) + bound_bits(value_bits) - USUAL_BOUND_BITS
    return [LAST_BITS] + [_LOW_BITS_AT_40 + more // LOW_LEVELS] * LOW_LEVELS


def split(slots: int, levels: int) -> list[int]:
    """How many layers of butterflies each level takes, from the shortest stride up."""
    layers = slots.bit_length() - 1
    return [(layers + level) // levels for level in range(levels)]


def high_levels(n: int, slots: int) -> int:
    """Of coefficients to slots. Fewer slots take fewer."""
    most_layers = max(split(n // 2, _MOST_HIGH_LEVELS))
    return max(ceil((slots.bit_length() - 1) / most_layers), 1)


def has_room_for_both(n: int, slots: int) -> bool:
    """Real and imaginary parts then share one sine, and a level puts them together again. Real
    values keep theirs too, since that is where `decrypt` sees how their noise has grown."""
    return slots < n // 2


def upper_levels(n: int, slots: int) -> int:
    return high_levels(n, slots) + SINE_LEVELS + has_room_for_both(n, slots)


def checked_bound(bound: object) -> float:
    if bound is None:
        return 1.0
    if not isinstance(bound, Real):
        raise TypeError(f"a bootstrap's bound is one real number, not {type(bound).__name__}")
    if not 0 < float(bound) <= MAX_BOUND:
        raise ValueError(
            f"a bootstrap needs a bound above 0 and at most 2^{MOST_BOUND_BITS}, not {bound:g}"
        )
    return max(float(bound), MIN_BOUND)
