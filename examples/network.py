"""Two layers of 64 x 64, with a degree-7 activation between them, on an encrypted input."""

import numpy as np

from ren import ckks

SIZE, DEGREE, INTERVAL = 64, 7, (-3, 3)
rng = np.random.default_rng(0)
W1, W2 = rng.normal(0, SIZE**-0.5, (2, SIZE, SIZE))
b1, b2 = rng.uniform(-0.2, 0.2, (2, SIZE))
SAMPLES = [(x,) for x in rng.uniform(-1, 1, (20, SIZE))]
x = rng.uniform(-1, 1, SIZE)


def elu(z):
    return np.where(z > 0, z, np.expm1(z))


def network(x):
    return W2 @ ckks.approximate(elu, W1 @ x + b1, INTERVAL, DEGREE) + b2


if __name__ == "__main__":
    circuit = ckks.compile(network, SAMPLES)
    secret = ckks.SecretKey(circuit.params)
    keys = secret.public_keys(circuit)
    y = secret.decrypt(circuit(keys, keys.encrypt(x)))
    print(circuit)
    print(f"largest error against NumPy: {np.abs(y - network(x)).max():.1e}")
