"""NumPy functions on encrypted vectors, by the CKKS scheme."""

from ren.ckks.ciphertext import Ciphertext
from ren.ckks.circuit import Circuit
from ren.ckks.compiling import compile
from ren.ckks.files import load, save
from ren.ckks.functions import approximate, conv2d, relu
from ren.ckks.public import PublicKeys
from ren.ckks.secret import SecretKey
from ren.scheme.params import Params

__all__ = [
    "Ciphertext",
    "Circuit",
    "Params",
    "PublicKeys",
    "SecretKey",
    "approximate",
    "compile",
    "conv2d",
    "load",
    "relu",
    "save",
]
