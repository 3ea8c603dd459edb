"""Logistic regression, trained for 20 steps on encrypted data. That is too deep for any secure
ring, so the compiler places bootstraps. It needs scikit-learn for the data, and about 7 GB.

The data are the Wisconsin measurements of breast tumours: 569 samples of 30 features.
"""

from time import perf_counter

import numpy as np

from ren import ckks

STEPS, RATE, WIDEST_MARGIN = 20, 2.0, 12


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def folded(x, stride, count):
    """Each value plus the `count - 1` that follow it, `stride` apart."""
    while count > 1:
        count //= 2
        x = x + np.roll(x, -stride * count)
    return x


def trainer(rows, columns):
    """The table is one vector, row after row, and the weights are repeated beside each row."""
    first_column = np.tile(np.arange(columns) == 0, rows) / WIDEST_MARGIN

    def pull(margin):
        return RATE / rows * sigmoid(-WIDEST_MARGIN * margin)

    def train(table):
        weights = folded(table * pull(0), columns, rows)  # The first step starts from zero.
        for _ in range(STEPS - 1):
            margins = folded(folded(table * weights, 1, columns) * first_column, -1, columns)
            pulls = ckks.approximate(pull, margins, (-1, 1), 7)
            weights = weights + folded(table * pulls, columns, rows)
        return weights

    return train


def trained_in_the_clear(table):
    weights = np.zeros(table.shape[1])
    for _ in range(STEPS):
        weights += RATE * sigmoid(-table @ weights) @ table / len(table)
    return weights


def signed_table(features, labels, columns):
    """A row for each sample, negated for the first class. Weights should make them all positive."""
    scaled = np.clip((features - features.mean(0)) / features.std(0) / 3, -1, 1)
    table = np.zeros((len(labels), columns))
    table[:, : scaled.shape[1]], table[:, -1] = scaled, 1 / 3
    return np.random.default_rng(0).permutation(table * (2 * labels[:, None] - 1))


def compare(table, rows, **options):
    """Trains on the first `rows`. It gives the accuracies on the others, encrypted and clear."""
    private, public, columns = table[:rows], table[rows:], table.shape[1]
    train, rng, start = trainer(rows, columns), np.random.default_rng(0), perf_counter()
    samples = [(rng.choice(public, rows).ravel(),) for _ in range(3)]
    circuit = ckks.compile(train, samples, precision=10, **options)
    print(circuit, f"compiled after {perf_counter() - start:.0f} s", sep="\n", flush=True)
    secret = ckks.SecretKey(circuit.params)
    keys = secret.public_keys(circuit)
    print(f"keys made after {perf_counter() - start:.0f} s", flush=True)
    weights = secret.decrypt(circuit(keys, keys.encrypt(private.ravel())))
    print(f"trained after {perf_counter() - start:.0f} s")
    print(f"largest error against NumPy: {np.abs(weights - train(private.ravel())).max():.1e}")
    return [np.mean(public @ w > 0) for w in (weights[:columns], trained_in_the_clear(private))]


if __name__ == "__main__":
    from sklearn.datasets import load_breast_cancer

    encrypted, clear = compare(signed_table(*load_breast_cancer(return_X_y=True), 32), rows=256)
    print(f"accuracy on the 313 other samples: {encrypted:.1%}, and {clear:.1%} in the clear")
