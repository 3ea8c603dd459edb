"""Which stage of HEIR's a text is at, told without parsing it."""

from __future__ import annotations

import re

from ren.errors import Diagnostic, Location

_SECRET = re.compile(r"^(?:(?!//).)*?\b(secret\.secret)\b", re.MULTILINE)
_TO_CKKS = "heir-opt --annotate-module='backend=lattigo scheme=ckks' --mlir-to-ckks"


def is_heir_ckks(text: str) -> bool:
    """Whether it looks like the output of `heir-opt --mlir-to-ckks`, or of a later pass."""
    types = "!lwe.lwe_ciphertext<", "= !lattigo.", "= !openfhe."
    return "heir.interface = {" in text and any(each in text for each in types)


def not_encrypted_yet(text: str, filename: str) -> Diagnostic | None:
    """What to do with a program that only marks its secrets."""
    if "secret.secret" not in text or "polynomial." in text or not (mark := _SECRET.search(text)):
        return None
    advice = f"this program is not encrypted yet; use what {_TO_CKKS} makes of it"
    return Diagnostic(advice, place_in(text, mark.start(1), filename))


def place_in(text: str, offset: int, filename: str) -> Location:
    before = text[:offset].split("\n")
    return Location(filename, len(before), len(before[-1]) + 1)
