"""ren-run on a function of standard MLIR: its arguments from text and files, and its output."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.backends import low_text
from ren.backends.arrays import values
from ren.backends.arrays.program import ArrayProgram
from ren.backends.llvm.isolated import SharedBuffer, in_child
from ren.dialects.low import ops
from ren.dialects.low.arithmetic import to_signed
from ren.dialects.low.ops.base import counted
from ren.dialects.low.semantics import Layout
from ren.dialects.low.signature import Array, Numbers, Parameter
from ren.errors import RenError
from ren.tools import array_files

_TYPED_LIST = re.compile(
    r"(?P<shape>(?:[0-9]{1,18}x)*)(?P<type>[iuf][0-9]+|index):(?P<items>.*)", re.S
)
_FORMS = "a memref is a list such as i32:1,2,3 or 2x3xf32:0*6, or an .npy file"
_MAX_BYTES = 2**32


class Outcome:
    """The results of a call, and then its memrefs as it left them."""

    def __init__(
        self, function: ops.FunctionLike, args: Sequence[str], device: str, step_limit: int
    ) -> None:
        program = ArrayProgram(function, device, step_limit)
        self._signature, parameters = program.signature, program.signature.parameters
        if len(args) != len(parameters):
            raise RenError(
                f"@{program.name}({', '.join(map(str, parameters))}) takes "
                f"{counted(len(parameters), 'argument')}, but is given {len(args)}"
            )
        arguments = list(map(_argument, parameters, args))
        self._results = (
            in_child(function, lambda: program(*arguments))
            if device == "cpu"
            else program(*arguments)
        )
        pairs = zip(parameters, arguments, strict=True)
        self._memrefs = {p: given for p, given in pairs if isinstance(p.kind, Array)}

    def lines(self) -> list[str]:
        kinds = self._signature.result_kinds
        results = [_shown(value, kind) for value, kind in zip(self._results, kinds, strict=True)]
        return results + [f"%{p.name} = {_shown(a, p.kind)}" for p, a in self._memrefs.items()]

    def encoded(self, path: str) -> bytes:
        """An `.npz` has everything; an `.npy` the one thing that the call gives or changes."""
        named, file = {}, io.BytesIO()
        for position, kind in enumerate(self._signature.result_kinds):
            dtype = values.dtypes_of(kind.item if isinstance(kind, Array) else kind)[0]
            named[f"result{position}"] = np.asarray(self._results[position], dtype)
        if path.lower().endswith(".npz"):
            for parameter, array in self._memrefs.items():
                is_taken = parameter.name in (*named, "file", "allow_pickle")
                named[f"%{parameter.name}" if is_taken else parameter.name] = array
            np.savez(file, allow_pickle=False, **named)
        else:
            outputs = [*named.values(), *(a for p, a in self._memrefs.items() if p.written)]
            if len(outputs) != 1:
                raise RenError(
                    f"an .npy holds one array, but the function gives or changes {len(outputs)}; "
                    "an .npz holds them all"
                )
            np.save(file, outputs[0])
        return file.getvalue()


def _argument(parameter: Parameter, text: str) -> Any:
    kind = parameter.kind
    try:
        if isinstance(kind, Array):
            return _laid_out(kind, _array(kind, text.strip()))
        numbers = low_text.read_list(text.strip(), kind.stored, kind.bits)
        if len(numbers) != kind.lanes:
            raise ValueError(f"it needs {counted(kind.lanes, 'number')}, not {len(numbers)}")
        return numbers if kind.is_vector else numbers[0]
    except (TypeError, ValueError) as error:
        raise RenError(f"cannot pass '{text:.80}' as {parameter}: {error}") from None


def _array(kind: Array, text: str) -> NDArray[Any]:
    item, typed = kind.item, _TYPED_LIST.fullmatch(text)
    if not typed:
        if not text.lower().endswith(".npy"):
            raise ValueError(_FORMS)
        loaded = array_files.load(text)
        if not isinstance(loaded, np.ndarray) or loaded.dtype == object:
            raise ValueError("it is not what numpy.save writes")
        return loaded.astype(loaded.dtype.newbyteorder("="), copy=False)
    own = f"{'if'[item.is_float]}{item.bits}"
    if typed["type"].replace("index", "i64").replace("u", "i") not in (own, item.stored.element):
        raise ValueError(f"its elements are {own}, not {typed['type']}")
    numbers = low_text.read_list(typed["items"], item.stored, item.bits)
    dtypes = values.dtypes_of(item)
    flat = np.array(numbers, dtypes[-1]).view(dtypes[-1] if typed["type"][0] == "u" else dtypes[0])
    shape = [int(size) for size in typed["shape"].split("x")[:-1]]
    shape = shape or [-1 if size is None else size for size in values.full_shape(kind, kind.shape)]
    if shape.count(-1) > 1:
        raise ValueError(f"its shape must be given, as in {'2x' * len(shape)}{own}:1,2,...")
    known = abs(prod(shape))
    if flat.size % known if -1 in shape and known else flat.size != known:
        raise ValueError(
            f"it has {flat.size} elements, not {'a multiple of ' * (-1 in shape)}{known}"
        )
    return flat.reshape([(flat.size // known if known else 0) if n == -1 else n for n in shape])


def _laid_out(kind: Array, array: NDArray[Any]) -> NDArray[Any]:
    """With the strides that the type asks for, and where an access just past its end faults."""
    values.check_type(kind, array.dtype, array.shape)
    strides = values.byte_strides(kind, array.shape[: len(kind.shape)], kind.strides or ())
    if (size := values.Span.of(array.shape, strides, array.itemsize).size) > _MAX_BYTES:
        raise ValueError(f"with these strides it spans more than {_MAX_BYTES} bytes")
    if not size:
        return array
    placed = values.array_over(kind, SharedBuffer(bytes(size)).data, array.shape, strides)
    placed = placed.view(array.dtype)
    placed[...] = array
    return placed


def _shown(value: Any, kind: Array | Numbers) -> str:
    item = kind.item if isinstance(kind, Array) else kind
    signed = np.asarray(value).dtype.kind == "i"

    def text(part: Any) -> str:
        if isinstance(part, list):
            return f"[{', '.join(map(text, part))}]"
        if item.is_float:
            return low_text.show_number(part, Layout(item.element), signed)
        return str(to_signed(part % 2**item.bits, item.bits) if signed else int(part))

    return text(np.asarray(value).tolist())
