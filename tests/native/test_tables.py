"""Tables as native code fills them, and the roots that they start from."""

import ctypes
import os
import random
import subprocess
import sys
import weakref
from contextlib import contextmanager

import pytest

from ren import ntt_primes
from ren.backends.cpu import tables
from ren.backends.cpu.tables import contents, table_memory
from ren.runtime.tables import GATHERS, TWIDDLES, Table
from ren.runtime.widths import IFMA_WIDTHS, WIDTHS, prime_words
from ren.support.modular import root_exponent, smallest_root
from support.tables import least_root, reference

FORMATS = [*WIDTHS, *(width._replace(in_pieces=True) for width in WIDTHS[-2:])]
FORMATS += [width for width in IFMA_WIDTHS if width.bits == 51]


def primes_for(n, bits):
    return ntt_primes(n, [bits, bits, 14])


@pytest.mark.parametrize("kind", TWIDDLES)
@pytest.mark.parametrize("width", FORMATS, ids=lambda w: f"{w}{'-pieces' * w.in_pieces}")
def test_twiddles(kind, width):
    for n, lanes in (2, 1), (4, 2), (8, 2), (64, 1), (32, 4), (64, 8), (256, 4), (512, 16):
        for prime in primes_for(n, width.bits):
            table = Table(kind, n, width.element, prime, 0, lanes, width.in_pieces)
            assert contents(table).tolist() == reference(table)
        for twists in {1, n // (2 * lanes)}:
            short = table._replace(prime=ntt_primes(n, [width.bits])[0], twists=twists)
            assert contents(short).tolist() == reference(short)


@pytest.mark.parametrize("kind", GATHERS)
def test_indices(kind):
    for n in 2, 4, 32, 512:
        for exponent in 1, 3, 5**7, 2 * n - 1, -5, 3**50:
            table = Table(kind, n, "i32", exponent=exponent)
            assert contents(table).tolist() == reference(table)


@pytest.mark.parametrize(("element", "bits"), [("i32", 31), ("i64", 62)])
def test_monomials_and_dense_limbs(element, bits):
    for n in 2, 8, 128:
        for prime in primes_for(n, bits):
            for exponent in 0, 1, 2, n, n + 1, 2 * n - 1:
                table = Table("monomial", n, element, prime, exponent)
                assert contents(table).tolist() == reference(table)
        words = random.Random(n).randbytes(n * int(element[1:]) // 8).hex()
        table = Table("dense", n, element, words=words)
        assert contents(table).tolist() == reference(table)


def test_the_largest_degree():
    n = 1 << 17
    twiddles = Table("intt", n, "i64", *ntt_primes(n, [62]), lanes=8, in_pieces=True)
    for table in twiddles, Table("permute", n, "i32", exponent=2 * n - 3):
        assert contents(table).tolist() == reference(table)


@pytest.mark.parametrize("n", [2, 4, 8, 16, 128, 1024, 8192])
def test_the_smallest_root_and_the_exponents_of_others(n):
    rng = random.Random(n)
    small = [p for p in (5, 13, 17, 97, 257, 12289, 65537) if p % (2 * n) == 1]
    for prime in (*small, *ntt_primes(n, [*range(22, 63), *[62] * 10])):
        psi, exponent = least_root(n, prime), rng.randrange(1, 2 * n, 2)
        assert smallest_root(n, prime) == tables._smallest_root(n, prime) == psi
        assert root_exponent(pow(psi, exponent, prime), n, prime) == exponent
        with pytest.raises(ValueError, match="is not a root"):
            root_exponent(psi * psi % prime, n, prime)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "fft"}, "no table of the kind"),
        ({"kind": ["ntt"]}, "no table of the kind"),
        ({"element": "i8"}, "cannot hold i8"),
        ({"kind": "monomial", "element": "f64"}, "cannot hold f64"),
        ({"kind": "permute", "exponent": 3}, "cannot hold i64"),
        ({"element": "f64", "in_pieces": True}, "in pieces"),
        ({"in_pieces": "yes"}, "in pieces"),
        *(({field: 2.0}, "integers") for field in ("n", "prime", "exponent", "lanes")),
        *(({"n": n}, "power of two") for n in (-16, 0, 1, 12, 1 << 40)),
        *(({"lanes": lanes}, "lanes") for lanes in (-2, 0, 3, 8)),
        *(({"twists": twists}, "twists") for twists in (-2, 3, 16, 2.0)),
        ({"kind": "monomial", "twists": 1}, "twists"),
        ({"element": "i52", "prime": ntt_primes(16, [52])[0]}, r"below 2\^51"),
        *(({"prime": prime}, "modul") for prime in (-31, 0, 33, 17, (1 << 64) + 1)),
        ({"element": "i32", "prime": ntt_primes(16, [32])[0]}, r"below 2\^31"),
        ({"element": "f64", "prime": ntt_primes(16, [51])[0]}, r"below 2\^50"),
        *(({"kind": kind, "element": "i32", "exponent": 2}, "odd") for kind in GATHERS),
        *(({"kind": "dense", "words": w}, "128 bytes") for w in ("00" * 127, "00" * 129, 5)),
        ({"kind": "dense", "words": "zz" * 128}, "hexadecimal"),
        ({"words": [1]}, "only a dense"),
    ],
)
def test_a_table_that_cannot_be_filled_is_refused(changes, message):
    table = Table("ntt", 16, "i64", 97)._replace(**changes)
    for use in Table.check, contents:
        with pytest.raises(ValueError, match=message):
            use(table)


def test_a_table_is_shared_for_as_long_as_it_is_held():
    table = Table("ntt", 4, "i32", 7681, lanes=2)
    memory = table_memory(table)
    assert table_memory(table) is memory
    assert memory.read().tolist() == reference(table)
    gone = weakref.ref(memory)
    del memory
    assert gone() is None


@contextmanager
def rounding(direction):
    libm, shift = ctypes.CDLL("libm.so.6"), 10 if os.uname().machine == "x86_64" else 22
    assert libm.fesetround(direction << shift) == 0
    try:
        yield
    finally:
        libm.fesetround(0)


@pytest.mark.parametrize("direction", [1, 2, 3])
def test_the_rounding_mode_changes_nothing(direction):
    width, primes = WIDTHS[3], ntt_primes(64, range(20, 51))
    table = Table("intt", 64, "f64", primes[-1], lanes=4)
    tables._fillers()
    with rounding(direction):
        words = [prime_words.__wrapped__(width, prime) for prime in primes]
        twiddles = contents(table)
    assert twiddles.tolist() == reference(table)
    for prime, found in zip(primes, words, strict=True):
        assert found.reciprocal.to_bytes(8, "little") == bytes(ctypes.c_double(1 / prime))


def test_a_warm_start_needs_no_xdsl(tmp_path):
    script = """if True:
        import sys
        from ren.backends.cpu.tables import Table, contents
        print(*contents(Table("monomial", 2, "i32", 5, 1)), "xdsl" in sys.modules)
    """
    environment = os.environ | {"REN_CACHE_DIR": str(tmp_path)}
    for expected in b"2 3 True\n", b"2 3 False\n":
        assert subprocess.check_output([sys.executable, "-c", script], env=environment) == expected
