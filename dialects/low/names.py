"""The names of values and labels, exactly as written.

xdsl refuses `%7` as a name hint and turns `%tmp_1` into `%tmp`. A `low` name has no dots, so
those two are kept as the hints `.7` and `tmp_1.`, which survive cloning and generic form.
"""

from __future__ import annotations

import re
from functools import lru_cache

from xdsl.ir import Block, SSAValue

_LOSES_ITS_END = re.compile(r".*_[0-9]+|bb[0-9]+")
_FOREIGN = re.compile(r"[^A-Za-z0-9_$-]|^-")


def set_name(holder: SSAValue | Block, name: str) -> None:
    if name[-1].isdigit() and _LOSES_ITS_END.fullmatch(name):
        name += "."
    holder.name_hint = f".{name}" if name[0].isdigit() else name


def name_of(holder: SSAValue | Block) -> str | None:
    """Without its `%` or `^`. Several values may have one name; the printer tells them apart."""
    hint = holder.name_hint
    if not hint or (hint.isascii() and hint.isidentifier()):
        return hint or None
    return _decode(hint, isinstance(holder, Block))


@lru_cache(maxsize=1024)
def _decode(hint: str, is_label: bool) -> str | None:
    name = _FOREIGN.sub("_", hint.strip("."))
    if name[:1].isdigit() and not (is_label or name.isdigit()):
        return f"_{name}"
    return name or None


def describe(value: SSAValue) -> str:
    """A value, for a diagnostic."""
    name = name_of(value)
    return f"%{name}" if name else "an unnamed value"
