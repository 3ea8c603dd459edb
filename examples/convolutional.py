"""Two convolutions with ReLU, and a dense layer, read encrypted handwritten digits."""

import digits
import numpy as np

from ren import ckks

first, second, last = layers = digits.trained((4, 5, 2), (8, 5, 2), (10, 4, 1))
K1, b1 = first.weights.reshape(4, 1, 5, 5), np.repeat(first.bias, 12 * 12)
K2, b2 = second.weights.reshape(8, 4, 5, 5), np.repeat(second.bias, 4 * 4)
bound1, bound2 = digits.bounds(layers)


def model(x):
    x = ckks.relu(ckks.conv2d(x, K1, 28, stride=2) + b1, bound1)
    x = ckks.relu(ckks.conv2d(x, K2, 12, stride=2) + b2, bound2)
    return last.weights @ x + last.bias


if __name__ == "__main__":
    digits.demonstrate(model, layers)
