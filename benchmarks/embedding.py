"""Objects beside the same code in process: examples/c/main.c, and a whole network.

python -m benchmarks.embedding
"""

import ctypes
import re
import subprocess
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np

import ren
from benchmarks.race import Row, check, race, report, timed
from examples import network
from ren import ckks
from ren.ckks import wire
from ren.runtime.memory import HostMemory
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


def server(circuit, folder, *messages, **options):
    """The circuit's object as a function of no arguments, which gives its answer."""
    compiled, name = ObjectFile(ren.parse(circuit.ir), **options), f"{len([*folder.iterdir()])}"
    (folder / f"{name}.o").write_bytes(compiled.code())
    flags = ["-shared", f"{name}.o", "-o", f"{name}.so", "-lm", "-pthread"]
    subprocess.run(["cc", *flags], cwd=folder, check=True)
    function = ctypes.CDLL(folder / f"{name}.so")[f"ren_{circuit.name}"]
    sizes = re.findall(r"_(?:RESULTS|WORKSPACE)_SIZE \D*(\d+)", compiled.header())
    memory = [HostMemory.of_bytes(size) for size in (*map(len, messages), *map(int, sizes))]
    for each, message in zip(memory, messages, strict=False):
        each.write(np.frombuffer(message, np.uint64))

    def run():
        words = [word for each in memory for word in (each.address, each.read().nbytes)]
        check(function(*map(ctypes.c_void_p, words)) == 0, "the object's status")
        return memory[2].read()

    return run


def circuit_rows(folder):
    circuit = ckks.compile(network.network, network.SAMPLES)
    keys = ckks.SecretKey(circuit.params).public_keys(circuit)
    x = keys.encrypt(network.x)
    messages = wire.pack_keys(circuit, keys), wire.pack_arguments(circuit, x)
    servers = {
        "object": server(circuit, folder, *messages),
        "--no-check": server(circuit, folder, *messages, check=False),
    }
    expected = [part.tobytes(ren.Domain.NTT) for part in circuit(keys, x).parts]
    for name, run in servers.items():
        (y,) = wire.unpack(run().tobytes(), circuit.params)
        check([part.tobytes(ren.Domain.NTT) for part in y.parts] == expected, name)
    work = f"examples/network.py: n={circuit.params.n}, {len(messages[0]) >> 20} MiB of keys"
    yield Row(work, race({"Ren": lambda: circuit(keys, x), **servers}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(chain(rows(Path(scratch)), circuit_rows(Path(scratch))))
