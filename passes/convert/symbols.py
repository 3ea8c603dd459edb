"""MLIR's symbols may be any text, but those of `low` are words."""

import re


def low_name(symbol: str) -> str:
    """Other characters, and `$` itself, become their code between two `$`."""
    return re.sub(r"[^A-Za-z0-9_]|^[0-9]", lambda found: f"${ord(found[0]):x}$", symbol) or "$"
