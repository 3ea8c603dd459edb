"""A matrix times a vector that Microsoft SEAL encrypted. Ren computes, and both decrypt.

Needs the `bench` extra.
"""

from dataclasses import replace

import numpy as np
from seal_bridge import Seal, slot_order

from ren import ckks

N, SIZE = 8192, 64
rng = np.random.default_rng(0)
matrix, x = rng.uniform(-1, 1, (SIZE, SIZE)), rng.uniform(-1, 1, SIZE)

seal = Seal(N, [60, 40, 60])
*moduli, special = seal.ring.moduli
params = ckks.Params.from_moduli(N, moduli, [special], scale_bits=40)
circuit = ckks.compile(lambda x: matrix @ x, [(x,)], params=params)
secret = ckks.SecretKey(params)
keys = secret.public_keys(circuit)

seal.use_secret(secret.poly)
seal.scale, places = params.scales[-1], slot_order(N) % SIZE
ct = replace(keys.encrypt(np.zeros(SIZE)), parts=seal.polys(seal.encrypt(x[places])))
y = circuit(keys, ct)

errors = [
    secret.decrypt(ct) - x,
    secret.decrypt(y) - matrix @ x,
    seal.decrypt(seal.ciphertext(y.parts, y.scale)) - (matrix @ x)[places],
]
print(f"largest error against NumPy: {np.abs(np.concatenate(errors)).max():.1e}")
