"""A 784-128-64-10 perceptron with ReLU reads encrypted handwritten digits."""

import digits

from ren import ckks

layers = digits.trained((128, 28, 1), (64, 1, 1), (10, 1, 1))
(W1, b1), (W2, b2), (W3, b3) = ((layer.weights, layer.bias) for layer in layers)
bound1, bound2 = digits.bounds(layers)


def model(x):
    x = ckks.relu(W1 @ x + b1, bound1)
    x = ckks.relu(W2 @ x + b2, bound2)
    return W3 @ x + b3


if __name__ == "__main__":
    digits.demonstrate(model, layers)
