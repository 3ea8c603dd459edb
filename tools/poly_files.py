"""Polys in files: JSON, `.npy` and `.npz`. An input's format is told by its content.

`n` integers are coefficients, and an `(L, n)` array is residues in the domain of the poly's type.
One file may also hold all of a function's polys, in order.
"""

from __future__ import annotations

import io
import json
import os
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ren.errors import Diagnostic, Location, RenError
from ren.ir.op import Label
from ren.poly import Poly
from ren.ring import Domain
from ren.support.files import MAX_INPUT_BYTES, decode, display_name, read_bytes, without_repeats

_MAX_DIGITS = 4000
_NUMPY_MAGIC = (b"\x93NUMPY", b"PK\x03\x04")


def _load(source: str) -> Any:
    """From a file, or from JSON written in its place."""
    if source.lstrip().startswith(("[", "{")) and not os.path.exists(source):
        text, name = source, "<argument>"
    elif (data := read_bytes(source)).startswith(_NUMPY_MAGIC):
        return _load_numpy(data, display_name(source))
    else:
        text = decode(data, name := display_name(source))
    try:
        return json.loads(text, object_pairs_hook=without_repeats, parse_float=_number)
    except json.JSONDecodeError as error:
        place = Location(name, error.lineno, error.colno)
        raise RenError(Diagnostic(f"neither .npy nor JSON: {error.msg}", place)) from None
    except (ArithmeticError, ValueError, RecursionError):
        raise RenError(f"'{source:.60}' has a number too long, or lists nested too deep") from None


def _load_numpy(data: bytes, name: str) -> Any:
    try:
        with np.errstate(all="raise"):  # A shape may overflow.
            loaded = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > MAX_INPUT_BYTES:
                raise ValueError(f"unpacked, it is over the limit of {MAX_INPUT_BYTES >> 20} MiB")
            return dict(loaded)
    except Exception as error:  # For a damaged file, NumPy and zipfile raise a dozen kinds.
        raise RenError(f"cannot read '{name}' as an array of integers: {error}") from None


def _number(text: str) -> int | Decimal:
    """`1.0` and `1e30` are integers. Nothing goes through a float, which would round."""
    exact = Decimal(text)
    if exact.adjusted() >= _MAX_DIGITS:
        raise ValueError("too many digits")
    return int(exact) if exact == exact.to_integral_value() else exact


def _check_json_entries(data: Any) -> None:
    """Python would take `true` for 1."""
    is_nested = _is_nested(data)
    for limb, row in enumerate(data if is_nested else [data]):
        for place, entry in enumerate(row if isinstance(row, list) else ()):
            if isinstance(entry, bool | Decimal):
                where = [limb, place] if is_nested else place
                raise ValueError(f"entry {where} is {str(entry).lower():.40}, not an integer")


def _in_order(data: dict[str, Any], names: Sequence[str | None]) -> list[Any]:
    """By name, or by the numbers that `numpy.savez` gives to arrays with none."""
    given = {key.removeprefix("%"): value for key, value in data.items()}
    numbered = [f"arr_{position}" for position in range(len(data))]
    for keys in (names, numbered):
        if len(keys) == len(data) == len(given) and set(keys) == set(given):
            return [given[key or ""] for key in keys]
    wanted = f"are {', '.join(name or '(no name)' for name in names)}" if names else "have no names"
    raise RenError(
        f"the arguments {wanted}, but the input names {', '.join(data) or 'none'}; "
        "a list gives them in order"
    )


def _holds_all(data: Any, labels: Sequence[Label]) -> bool:
    """Whether `data` lists the arguments, as opposed to the limbs of the only one."""
    if not _is_nested(data) or len(data) != len(labels):
        return False
    return len(labels) > 1 or len(labels[0].ring.moduli) > 1 or _is_nested(data[0])


def read_polys(
    sources: Sequence[str], labels: Sequence[Label], names: Sequence[str | None], device: str
) -> list[Poly]:
    items = [(source, _load(source)) for source in sources]
    if len(items) == 1:
        source, data = items[0]
        if isinstance(data, dict):
            items = [(source, part) for part in _in_order(data, names)]
        elif _holds_all(data, labels):
            items = [(source, part) for part in data]
    if len(items) != len(labels):
        raise RenError(
            f"the function takes {len(labels)} polys, but is given {len(items)}; "
            "use --arg for each, or --random SEED"
        )
    polys = []
    for position, ((source, data), (ring, domain)) in enumerate(zip(items, labels, strict=True)):
        try:
            _check_json_entries(data)
            if _is_nested(data):
                polys.append(Poly.from_residues(data, ring, domain, device))
            else:
                polys.append(Poly(data, ring, device))
        except (TypeError, ValueError) as error:
            raise RenError(f"argument {position}, from '{source:.60}': {error}") from None
    return polys


def _is_nested(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim > 1
    return isinstance(data, list) and any(isinstance(item, list) for item in data[:1])


def random_polys(seed: int, labels: Sequence[Label], device: str) -> list[Poly]:
    generator = np.random.default_rng(seed)
    return [
        Poly.from_residues(
            np.array([generator.integers(p, size=ring.n) for p in ring.moduli]),
            ring,
            domain,
            device,
        )
        for ring, domain in labels
    ]


def encode_polys(polys: Sequence[Poly], domains: Sequence[Domain], path: str) -> bytes:
    """By the extension: residues in `domains` for NumPy's, and else coefficients as JSON."""
    extension = os.path.splitext(path)[1].lower()
    if extension not in (".npy", ".npz"):
        lists = [poly.tolist() for poly in polys]
        return f"{json.dumps(lists[0] if len(lists) == 1 else lists)}\n".encode()
    arrays = [poly.residues(domain) for poly, domain in zip(polys, domains, strict=True)]
    content = io.BytesIO()
    if extension == ".npz":
        np.savez(content, *arrays)
    elif len({(array.shape, array.dtype) for array in arrays}) > 1:
        raise RenError(f"the results differ in shape, so they need an .npz file, not '{path}'")
    else:
        np.save(content, arrays[0] if len(arrays) == 1 else np.array(arrays))
    return content.getvalue()
