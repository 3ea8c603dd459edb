"""Linking generated objects into C programs, and running those."""

import subprocess

import numpy as np

from support.tools import require

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def random_arrays(labels, seed=0):
    """With the largest residue and zero among them."""
    rng, arrays = np.random.default_rng(seed), []
    for ring, _ in labels:
        rows = [rng.integers(prime, size=ring.n, dtype=ring.dtype.value) for prime in ring.moduli]
        for row, prime in zip(rows, ring.moduli, strict=True):
            row[rng.random(ring.n) < 0.2] = prime - 1
            row[rng.random(ring.n) < 0.1] = 0
        arrays.append(np.array(rows))
    return arrays


def words(arrays):
    return b"".join(array.tobytes() for array in arrays)


def save(compiled, folder, name):
    (folder / f"{name}.o").write_bytes(compiled.code())
    (folder / f"{name}.h").write_text(compiled.header())


def run_c(folder, source, given=b"", compiler=("cc", "-std=c11"), emulator=()):
    """Link `source` with every object in `folder`, and give what it writes."""
    (folder / "main.c").write_text(source)
    command = [require(compiler[0]), *compiler[1:], *STRICT, "main.c", *folder.glob("*.o")]
    built = subprocess.run(
        [*command, "-o", "main", "-lm", "-pthread"], cwd=folder, capture_output=True, text=True
    )
    assert (built.returncode, built.stderr) == (0, ""), built.stderr
    runner = [require(emulator[0]), *emulator[1:]] if emulator else []
    return subprocess.check_output([*runner, "./main"], input=given, cwd=folder, timeout=60)


def call_of(symbol, program, threads):
    """A C block that reads the inputs, calls with a dirty workspace, and writes the outputs."""
    macro, lines = symbol.upper(), []
    sides = {"in": program.inputs, "out": program.outputs}
    names = {side: [f"{side}{i}" for i in range(len(sides[side]))] for side in sides}
    for side in sides:
        for name, (ring, _) in zip(names[side], sides[side], strict=True):
            size = f"{macro}_{name.upper()}_LIMBS * {macro}_{name.upper()}_DEGREE"
            lines.append(f"static uint{ring.dtype.bits}_t {name}[{size}];")
    lines += [f"if (fread({n}, sizeof {n}, 1, stdin) != 1) return 100;" for n in names["in"]]
    arguments = ", ".join([*names["in"], *names["out"], "space", "size"])
    call = f"{symbol}_parallel({arguments}, {threads})" if threads > 1 else f"{symbol}({arguments})"
    lines += [
        f"size_t size = {macro}_PARALLEL_WORKSPACE_SIZE({threads});",
        "char *space = aligned_alloc(REN_ALIGNMENT, size + 4096);",
        "memset(space, 0x5a, size + 4096);",
        f"if ({call} != REN_OK) return 101;",
        "for (int i = 0; i < 4096; i++) if (space[size + i] != 0x5a) return 102;",
        *(f"fwrite({name}, sizeof {name}, 1, stdout);" for name in names["out"]),
    ]
    return "{\n" + "\n".join(lines) + "\n}\n"


def c_main(headers, body):
    includes = [f"<{name}.h>" for name in ("math", "stdio", "stdlib", "string")]
    includes += [f'"{name}.h"' for name in headers]
    return "".join(f"#include {name}\n" for name in includes) + f"int main(void) {{\n{body}\n}}\n"
