"""Logistic-regression inference on encrypted samples. In `ren.rlwe` and in SEAL, op for op.

A model is fitted in the clear to synthetic data. One ciphertext holds a batch of samples, 16
features each, and the sigmoid is the cubic that fits it best on [-8, 8].
"""

import numpy as np

import ren
from ren import rlwe

FEATURES = 16
STEPS = (1, 2, 4, 8)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


_GRID = np.linspace(-8, 8, 1001)
_, LINEAR, _, CUBIC = np.polynomial.polynomial.polyfit(_GRID, sigmoid(_GRID), 3)


def fit(samples, labels):
    weights, bias = np.zeros(FEATURES), 0.0
    for _ in range(300):
        miss = sigmoid(samples @ weights + bias) - labels
        weights -= samples.T @ miss / len(labels) + 0.02 * weights
        bias -= miss.mean()
    return weights, bias


class LogisticRegression:
    def __init__(self, seal):
        rng = np.random.default_rng(0)
        self.seal = seal
        samples = rng.uniform(-1, 1, (2, seal.ring.n // 2 // FEATURES, FEATURES))
        training_labels = samples[0] @ rng.normal(size=FEATURES) > 0.3
        weights, bias = fit(samples[0], training_labels)
        z = samples[1] @ weights + bias
        self.expected = 0.5 + LINEAR * z + CUBIC * z**3
        self.input = seal.encrypt(samples[1].ravel())

        # A plaintext scaled by the prime that is dropped next leaves the ciphertext's scale alone.
        limbs, scale = len(seal.ring.moduli) - 1, seal.scale
        first, second, third = seal.ring.moduli[limbs - 1 :: -1][:3]
        self.scale = scale**3 / second / third
        self.plains = {
            "weights": seal.encode(weights, first),
            "bias": seal.encode([bias], scale, limbs - 1),
            "cubic": seal.encode([CUBIC], second, limbs - 1),
            "linear": seal.encode([LINEAR], self.scale / scale * third, limbs - 2),
            "half": seal.encode([0.5], self.scale, limbs - 3),
        }
        self.relin_keys = seal.relin_keys()
        self.galois_keys = seal.galois_keys(map(seal.galois_element, STEPS))

    def compile(self):
        seal = self.seal
        plains = {name: seal.plain_poly(plain) for name, plain in self.plains.items()}
        relin = seal.key(self.relin_keys)
        rotations = {g: seal.key(self.galois_keys, g) for g in map(seal.galois_element, STEPS)}

        def times(ct, name):
            plain = plains[name]
            return rlwe.rescale([part.to_quotient_ring(plain.ring) * plain for part in ct])

        def add(a, b):
            return a[0] + b[0], a[1] + b[1]

        @ren.jit
        def predict(ct):
            z = times(ct, "weights")
            for g, key in rotations.items():
                z = add(z, rlwe.apply_galois(z, g, key))
            z = z[0] + plains["bias"], z[1]
            cube = rlwe.multiply(rlwe.multiply(z, z, relin), times(z, "cubic"), relin)
            c0, c1 = add(cube, times(z, "linear"))
            return (c0 + plains["half"]).ntt(), c1.ntt()

        return predict

    def with_seal(self):
        """The same operations."""
        run, plains = self.seal.evaluate, self.plains

        def times(ct, name):
            return run("rescale_to_next", run("multiply_plain", ct, plains[name]))

        def multiply(a, b):
            return run(
                "rescale_to_next", run("relinearize", run("multiply", a, b), self.relin_keys)
            )

        z = times(self.input, "weights")
        for step in STEPS:
            z = run("add", z, run("rotate_vector", z, step, self.galois_keys))
        z.scale = self.seal.scale  # SEAL wants scales to agree to the last bit.
        z = run("add_plain", z, plains["bias"])
        cube = multiply(multiply(z, z), times(z, "cubic"))
        line = times(run("mod_switch_to_next", z), "linear")
        cube.scale = line.scale = self.scale
        return run("add_plain", run("add", cube, line), plains["half"])

    def probabilities(self, ct):
        return self.seal.decrypt(ct)[::FEATURES]

    def error(self, ct):
        return np.abs(self.probabilities(ct) - self.expected).max()
