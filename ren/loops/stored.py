"""What loop JSON and machine TOML have in common: a version, and numbers as people write them."""

from __future__ import annotations

VERSION = 1


def version_fault(version: object) -> str | None:
    """What to say of a file with this `version` entry, unless it can be read."""
    if type(version) is not int or version < 1:
        return f"has version {version!r}, which is not a positive integer"
    if version > VERSION:
        return f"has version {version}, but this Ren reads only up to version {VERSION}; upgrade it"
    return None


def whole_as_integer(literal: str) -> int | float:
    """For `parse_float`, since spreadsheets and NumPy write 4 as 4.0."""
    number = float(literal)
    return int(number) if number.is_integer() else number
