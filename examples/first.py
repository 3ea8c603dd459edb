import numpy as np

from ren import ckks

rng = np.random.default_rng(0)
W1, W2, x = rng.uniform(-1, 1, (8, 16)), rng.uniform(-1, 1, (3, 8)), rng.uniform(-1, 1, 16)


def model(x):
    return W2 @ (W1 @ x + 0.5) ** 2


circuit = ckks.compile(model, [(x,)], precision=16)  # chooses ring, levels and keys
secret = ckks.SecretKey(circuit.params)  # the client
keys = secret.public_keys(circuit)
y = circuit(keys, keys.encrypt(x))  # the server, with no secret in sight
print(
    circuit, f"decrypted {secret.decrypt(y).round(3)}", f"NumPy     {model(x).round(3)}", sep="\n"
)
