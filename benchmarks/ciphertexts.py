"""Whole ciphertext operations beside other libraries: `python -m benchmarks.ciphertexts`."""

import click
from seal_bridge import Seal

import ren
from benchmarks.limits import limited_row, two_threads
from benchmarks.logistic_regression import LogisticRegression
from benchmarks.matrix_vector import MatrixVector
from benchmarks.openfhe_times import openfhe_option, openfhe_seconds, with_openfhe
from benchmarks.race import check, report, threads
from benchmarks.transforms import same_words
from ren import rlwe

PARAMETERS = {
    "n=4096, 3x36": (4096, [36] * 3),
    "n=8192, 4x50": (8192, [50] * 4),
    "n=16384, 8x50": (16384, [50] * 8),
    "n=16384, 60+7x40+60": (16384, [60, *[40] * 7, 60]),
    "n=32768, 16x50": (32768, [50] * 16),
    "n=65536, 24x50": (65536, [50] * 24),
}
EXAMPLES = {"matrix-vector": MatrixVector, "logistic regression": LogisticRegression}
SCALING = "n=32768, 16x50"


def operations(label, openfhe_python):
    n, bits = PARAMETERS[label]
    seal = Seal(n, bits)
    seal.scale /= 2  # SEAL wants a product's scale below the modulus, which may be two primes.
    a, b = seal.encrypt([1.0, 2.0]), seal.encrypt([3.0])
    relin, galois = seal.relin_keys(), seal.galois_keys([3])
    x, y, relin_key, galois_key = seal.polys(a), seal.polys(b), seal.key(relin), seal.key(galois, 3)
    multiply, rotate = ren.jit(rlwe.multiply), ren.jit(rlwe.apply_galois)

    def seal_multiply():
        ct = seal.evaluate("multiply", a, b)
        seal.evaluator.relinearize_inplace(ct, relin)
        seal.evaluator.rescale_to_next_inplace(ct)
        return ct

    work = {
        "multiply": (lambda: multiply(x, y, relin_key), seal_multiply),
        "rotate": (
            lambda: rotate(x, 3, galois_key),
            lambda: seal.evaluate("rotate_vector", a, 1, galois),
        ),
    }
    openfhe = openfhe_seconds(openfhe_python, n, bits[:-1])
    for name, (ours, theirs) in work.items():
        check(same_words(ours(), theirs()), f"{name}, {label}")
        row = limited_row(f"{name}, {label}", {"Ren": ours, "SEAL": theirs}, 3)
        yield with_openfhe(row, openfhe.get(name))
    if label == SCALING:
        ours, theirs = work["multiply"]
        with threads(2):
            check(same_words(ours(), theirs()), "multiply on two threads")
        yield two_threads(f"multiply, {label}", ours, 3)


def example(name):
    seal = Seal(*PARAMETERS["n=16384, 8x50"])
    work = EXAMPLES[name](seal)
    compiled, ct = work.compile(), seal.polys(work.input)
    results = seal.ciphertext(compiled(ct), work.scale), work.with_seal()
    check(max(map(work.error, results)) < 1e-6, name)
    return limited_row(name, {"Ren": lambda: compiled(ct), "SEAL": work.with_seal}, 4)


def rows(only="", openfhe_python=None):
    for label in PARAMETERS:
        if only in label:
            yield from operations(label, openfhe_python)
    yield from (example(name) for name in EXAMPLES if only in name)


@click.command()
@click.option("--only", default="", help="Just the parameters or examples with this in their name.")
@openfhe_option
def main(only, openfhe_python):
    report(rows(only, openfhe_python))


if __name__ == "__main__":
    main()
