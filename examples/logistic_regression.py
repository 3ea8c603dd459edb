"""Logistic regression on 4,096 encrypted samples at once, with a ciphertext for each feature.

The model is fitted in the clear, to synthetic data.
"""

import numpy as np

from ren import ckks

FEATURES, BATCH = 8, 4096
rng = np.random.default_rng(0)
training, private = rng.uniform(-1, 1, (2, FEATURES, BATCH))
truth = rng.normal(size=FEATURES)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


weights, bias = np.zeros(FEATURES), 0.0
for _ in range(300):
    miss = sigmoid(weights @ training + bias) - (truth @ training > 0.3)
    weights -= training @ miss / BATCH + 0.02 * weights
    bias -= miss.mean()


def predict(*features):
    z = sum(weight * feature for weight, feature in zip(weights, features, strict=True)) + bias
    return ckks.approximate(sigmoid, z, (-8, 8), 7)


circuit = ckks.compile(predict, [tuple(training)])
secret = ckks.SecretKey(circuit.params)
keys = secret.public_keys(circuit)
chances = secret.decrypt(circuit(keys, *map(keys.encrypt, private)))
accuracy = np.mean((chances > 0.5) == (truth @ private > 0.3))
print(f"{BATCH} encrypted samples, {accuracy:.0%} classified correctly")
print(f"largest error against NumPy: {np.abs(chances - predict(*private)).max():.1e}")
