"""NumPy functions on encrypted vectors, by the CKKS scheme."""

from ren.ckks.ciphertext import Ciphertext
from ren.ckks.files import load, save
from ren.ckks.public import PublicKeys
from ren.ckks.secret import SecretKey
from ren.scheme.params import Params

__all__ = ["Ciphertext", "Params", "PublicKeys", "SecretKey", "load", "save"]
