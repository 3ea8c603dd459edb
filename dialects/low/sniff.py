"""Tells `low` text from MLIR by its first op."""

import re

_FIRST_OP = re.compile(
    r"""(?:\s+|//[^\n]*)*+
        (?:\^[\w$-]+(?:\([^)]*\))?:(?:\s+|//[^\n]*)*+)?
        (?:%[\w$-]+\s*(?:,\s*%[\w$-]+\s*)*=\s*)?
        (?P<name>[A-Za-z_$][\w$.-]*)(?P<rest>[^\n]*)""",
    re.VERBOSE,
)
_INSTRUCTION = re.compile(
    r"low\..*|Op[A-Z].*|test\..*|copy|move|slice|concat|live_in|resource|storage\w*|prefetch"
    r"|ptr_add|yield|barrier|.*\.(gpr32|gpr64|imm32|imm64|ptr|(v\d+)?[if]\d+)"
)
_LOW_TYPE = re.compile(r"(?<![\w.!])reg<")


def is_low(text: str) -> bool:
    """Whether `text` is in the syntax of `low`. Generic form is MLIR, whatever its ops are."""
    first = _FIRST_OP.match(text)
    if first is None:
        return False
    name, rest = first["name"], first["rest"].partition("//")[0]
    if name.endswith(".target") and rest.lstrip().startswith("<"):
        return True
    return bool(_INSTRUCTION.fullmatch(name) or _LOW_TYPE.search(rest))
