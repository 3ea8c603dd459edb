"""Reading the description that `ring-to-low` puts on an entry. Its text may have been edited.

It is checked for what loading needs. Like any `low`, the code may still touch any address.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ren.backends.job import Lowered
from ren.backends.low_program import is_gpu_program
from ren.dialects.locations import error_at
from ren.dialects.low import ops
from ren.dialects.low.descriptors import layout_of
from ren.passes.gpu.dispatch import Dispatch
from ren.runtime.manifest import HEADER_WORDS, Manifest

_MAX_SIZE = 1 << 40
_IN_ORDER = ["ptr", "ptr", "ptr", "i64", "i64"]


def read_lowered(module: ModuleOp, entry: ops.FunctionLike, data: Mapping[str, Any]) -> Lowered:
    on_gpu = is_gpu_program(entry)
    try:
        manifest = Manifest.from_data(data)._replace(name=entry.sym_name)
        _check(manifest, on_gpu)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise error_at(entry, f"the entry's description is damaged: {error}") from None
    functions = {manifest.name: _IN_ORDER, manifest.shared_symbol: [*_IN_ORDER, "ptr"]}
    for name, wanted in () if on_gpu else functions.items():
        found = ops.lookup_symbol(module, name)
        if not (
            isinstance(found, ops.FuncOp)
            and found.is_public
            and [layout_of(each).element for each in found.parameter_types] == wanted
        ):
            raise error_at(entry, f"@{name} is missing, or not as ring-to-low left it")
    return Lowered(module, manifest)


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
    require("setup", manifest.setup, manifest.end + 1)
    for number in manifest.launches[kernel : words * manifest.end : words]:
        require("a launch's kernel", number, len(manifest.kernels))
    for name, element, *counts in manifest.kernels:
        if not isinstance(name, str) or not isinstance(element, str):
            raise TypeError("a kernel's name and element must be strings")
        for count in counts:
            require(f"a cost of {name}", count, _MAX_SIZE)
    for table in manifest.tables:
        table.check()
