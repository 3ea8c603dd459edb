"""Encrypted vectors."""

from ren.ckks.encrypted import Encrypted


class Ciphertext(Encrypted):
    """An encrypted vector."""
