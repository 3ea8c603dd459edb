"""Reading the description that `ring-to-low` puts on an entry. Its text may have been edited.

It is checked for what loading needs. Like any `low`, the code may still touch any address.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ren.backends.job import Lowered
from ren.backends.low_program import is_gpu_program
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.driver.symbols import dependencies, symbols_beside
from ren.passes.gpu.dispatch import Dispatch
from ren.runtime.manifest import HEADER_WORDS, VERSION, Manifest
from ren.runtime.widths import DIGIT, IFMA_WIDTHS, WIDTHS, Width

_MAX_SIZE = 1 << 40
_MAX_OPERANDS = 1 << 20


def read_lowered(entry: Operation) -> Lowered:
    module = entry.parent_op()
    assert isinstance(entry, ops.FunctionLike) and isinstance(module, ModuleOp)
    on_gpu = is_gpu_program(entry)
    if (version := entry.abi.get("version", 1)) not in range(1, VERSION + 1):
        readable = f"this Ren reads up to version {VERSION}; upgrade Ren, or lower it again"
        raise error_at(
            entry, f"the entry's description is of version {version!s:.40}, but {readable}"
        )
    try:
        manifest = Manifest.from_data(entry.abi)._replace(name=entry.sym_name)
        _check(manifest, on_gpu)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise error_at(entry, f"the entry's description is damaged: {error}") from None
    for name, *_ in () if on_gpu else manifest.kernels:
        found = ops.lookup_symbol(module, name)
        if not (
            isinstance(found, ops.FuncOp)
            and [layout_of(each).element for each in found.parameter_types] == ["ptr"] * 3
            and not found.return_types
        ):
            raise error_at(entry, f"@{name} is missing, or not as ring-to-low left it")
    # Version 1 has code in its entries. That only walked the launches, as the runtime now does.
    kernels = (ops.lookup_symbol(module, cost.name) for cost in manifest.kernels)
    symbols = symbols_beside(entry)
    needed = {op for it in kernels if it for op in (it, *dependencies(it, symbols))}
    own = ModuleOp(
        [op.clone() for op in symbols.values() if op in needed or (on_gpu and op is entry)]
    )
    return Lowered(own, manifest, on_gpu)


def _check(manifest: Manifest, on_gpu: bool) -> None:
    def require(what: str, number: object, end: int) -> None:
        if not isinstance(number, int) or not 0 <= number < end:
            raise ValueError(f"{what} is {number!s:.40}, but must be from 0 to {end - 1}")

    if not manifest.outputs:
        raise ValueError("it has no outputs")
    for size in ("workspace", "scratch", "lasting"):
        require(size, getattr(manifest, size), _MAX_SIZE)
    for word in manifest.launches:
        require("a word of its launches", word, 1 << 64)
    words, kernel = HEADER_WORDS, 0
    if on_gpu:
        words, kernel = len(Dispatch._fields), Dispatch._fields.index("kernel")
    require("end", manifest.end, len(manifest.launches) // words + 1)
    require("setup", manifest.setup, manifest.end)
    for number in () if on_gpu else range(manifest.end):
        # A launch that waited for a later one would wait for ever.
        first, end = manifest.launches[words * number + 2 : words * number + 4]
        require("the end of a launch's waits", end, len(manifest.launches) + 1)
        require("the start of a launch's waits", first, end + 1)
        for awaited in manifest.launches[first:end]:
            if not (manifest.setup if number >= manifest.setup else 0) <= awaited < number:
                raise ValueError(f"launch {number} cannot wait for launch {awaited}")
    for number in manifest.launches[kernel : words * manifest.end : words]:
        require("a launch's kernel", number, len(manifest.kernels))
    for name, element, *counts in manifest.kernels:
        if not isinstance(name, str) or not isinstance(element, str):
            raise TypeError("a kernel's name and element must be strings")
        for count in counts:
            require(f"a cost of {name}", count, _MAX_SIZE)
    for table in manifest.tables:
        table.check()
    for number, operand in manifest.exponents:
        require("a table that awaits its exponent", number, len(manifest.tables))
        require("an operand", operand, _MAX_OPERANDS)
    for word, operand, prime, element, bits, in_pieces, ifma, cut in manifest.patches:
        if (
            Width(element, bits, False, ifma) not in (*WIDTHS, *IFMA_WIDTHS)
            or not isinstance(prime, int)
            or prime >> bits
            or prime < 2
        ):
            raise ValueError("a factor is for a prime that fits no width class")
        require("a factor's cut", cut, DIGIT + 1)
        length = len(Width(element, bits, in_pieces, ifma).factor(1, prime, cut))
        require("a factor's place", word, len(manifest.launches) - length + 1)
        require("an operand", operand, _MAX_OPERANDS)
