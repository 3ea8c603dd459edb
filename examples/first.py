import numpy as np

from ren import ckks

W, x = np.array([[1, 2, 0.5], [-1, 0, 3]]), np.array([0.5, -0.25, 1])


def model(x):
    return np.sum((W @ x + 1) ** 2)


circuit = ckks.compile(model, [(x,)])  # chooses the ring, the levels and the keys
secret = ckks.SecretKey(circuit.params)  # the client
keys = secret.public_keys(circuit)
y = circuit(keys, keys.encrypt(x))  # the server, with no secret in sight
print(circuit, "\ndecrypted:", secret.decrypt(y).round(3), "NumPy:", model(x))
