"""The C program in examples/c beside the same function in process.

python -m benchmarks.embedding
"""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import ren
from benchmarks.race import Row, check, report, timed
from ren.translate.native import ObjectFile

EXAMPLE = Path(__file__).parents[1] / "examples" / "c"
ROUNDS, RUNS = 20, 100


def build(folder):
    # A call on polys does not check their words either.
    compiled = ObjectFile(ren.parse_file(EXAMPLE / "multiply.mlir"), check=False)
    (folder / "multiply.o").write_bytes(compiled.code())
    (folder / "multiply.h").write_text(compiled.header())
    flags = ["-Wall", "-Werror", "-O2", "-I.", "-o", "multiply", "-lm", "-pthread"]
    subprocess.run(["cc", EXAMPLE / "main.c", "multiply.o", *flags], cwd=folder, check=True)


def rows(folder):
    build(folder)
    program, rng = ren.compile(EXAMPLE / "multiply.mlir", device="cpu"), np.random.default_rng(1)
    arrays = [
        np.array([rng.integers(prime, size=ring.n, dtype=np.uint64) for prime in ring.moduli])
        for ring, _ in program.inputs
    ]
    (folder / "in").write_bytes(b"".join(array.tobytes() for array in arrays))
    polys = [ren.Poly.from_residues(a, *to) for a, to in zip(arrays, program.inputs, strict=True)]

    def in_c():
        said = subprocess.check_output(["./multiply", "in", "out"], cwd=folder, text=True)
        return float(re.search(rf"best of {RUNS} runs: (\S+) ms", said)[1]) / 1e3

    def in_process():
        return min(timed(lambda: program(*polys)) for _ in range(RUNS))

    in_c()
    expected = b"".join(poly.tobytes(ren.Domain.NTT) for poly in program(*polys))
    check((folder / "out").read_bytes() == expected, "the C program")
    jit, c = map(min, zip(*[(in_process(), in_c()) for _ in range(ROUNDS)], strict=True))
    yield Row("multiply, relinearize, rescale: n=8192, 4x50", {"Ren": jit, "from C": c})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(rows(Path(scratch)))
