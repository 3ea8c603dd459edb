"""A plain 64x64 matrix times an encrypted vector. In `ren.rlwe` and in SEAL, op for op.

The product is a sum of the matrix's diagonals times rotations of the vector. Splitting each step
into a baby and a giant part takes 14 rotations instead of 63.
"""

import numpy as np

import ren
from ren import rlwe

SIZE, BABY = 64, 8


def add(*cts):
    return tuple(sum(parts[1:], parts[0]) for parts in zip(*cts, strict=True))


class MatrixVector:
    def __init__(self, seal):
        rng = np.random.default_rng(0)
        self.seal = seal
        matrix, vector = rng.uniform(-1, 1, (SIZE, SIZE)), rng.uniform(-1, 1, SIZE)
        self.expected = matrix @ vector
        self.input = seal.encrypt(vector)
        rows = np.arange(SIZE)
        # Each diagonal is turned back by the giant step that will follow its product.
        self.diagonals = [
            seal.encode(np.roll(matrix[rows, (rows + k) % SIZE], k // BABY * BABY))
            for k in range(SIZE)
        ]
        steps = [*range(1, BABY), *range(BABY, SIZE, BABY)]
        self.elements = {step: seal.galois_element(step) for step in steps}
        self.seal_keys = seal.galois_keys(self.elements.values())
        self.scale = seal.scale**2 / seal.ring.moduli[-2]

    def compile(self):
        seal = self.seal
        diagonals = [seal.plain_poly(diagonal) for diagonal in self.diagonals]
        # With balanced digits the compiler can lift the vector once for all baby steps.
        keys = {
            g: seal.key(self.seal_keys, g, ren.Residue.BALANCED) for g in self.elements.values()
        }

        def rotate(ct, step):
            g = self.elements.get(step)
            return rlwe.apply_galois(ct, g, keys[g]) if step else ct

        @ren.jit
        def product(ct):
            babies = [rotate(ct, step) for step in range(BABY)]
            giants = []
            for giant in range(0, SIZE, BABY):
                terms = [[part * diagonals[giant + k] for part in babies[k]] for k in range(BABY)]
                giants.append(rotate(add(*terms), giant))
            return rlwe.rescale(add(*giants))

        return product

    def with_seal(self):
        """The same rotations and products."""
        run = self.seal.evaluate

        def rotate(ct, step):
            return run("rotate_vector", ct, step, self.seal_keys) if step else ct

        def total(first, *rest):
            for term in rest:
                self.seal.evaluator.add_inplace(first, term)
            return first

        babies = [rotate(self.input, step) for step in range(BABY)]
        giants = []
        for giant in range(0, SIZE, BABY):
            terms = [
                run("multiply_plain", babies[k], self.diagonals[giant + k]) for k in range(BABY)
            ]
            giants.append(rotate(total(*terms), giant))
        return run("rescale_to_next", total(*giants))

    def error(self, ct):
        return np.abs(self.seal.decrypt(ct)[:SIZE] - self.expected).max()
