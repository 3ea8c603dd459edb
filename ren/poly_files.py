"""Polys in files: JSON, `.npy` and `.npz`. An input's format is told by its content.

`n` integers are coefficients, and an `(L, n)` array is residues in the poly's own domain.
One file may also hold all of a function's polys, in order.
"""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from ren.driver.files import read_text
from ren.errors import Diagnostic, Location, RenError
from ren.ir.op import Label
from ren.poly import Poly
from ren.ring import Domain

_NUMPY_MAGIC = (b"\x93NUMPY", b"PK\x03\x04")


def _load(source: str) -> Any:
    """From a file, or from JSON written in its place."""
    inline = source.lstrip().startswith(("[", "{")) and not os.path.exists(source)
    if not inline and os.path.isfile(source):
        with open(source, "rb") as file:
            if file.read(6).startswith(_NUMPY_MAGIC):
                return _load_numpy(source)
    try:
        return json.loads(source if inline else read_text(source))
    except json.JSONDecodeError as error:
        place = Location("<argument>" if inline else source, error.lineno, error.colno)
        raise RenError(Diagnostic(f"neither .npy nor JSON: {error.msg}", place)) from None
    except (ValueError, RecursionError):
        raise RenError(f"'{source:.60}' has a number too long, or lists nested too deep") from None


def _load_numpy(path: str) -> Any:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise RenError(f"cannot read '{path}' as an array of integers: {error}") from None


def read_polys(sources: Sequence[str], labels: Sequence[Label], device: str) -> list[Poly]:
    items = [(source, _load(source)) for source in sources]
    if len(items) == 1:
        source, data = items[0]
        if isinstance(data, dict):
            items = [(source, part) for part in data.values()]
        elif len(labels) > 1 and _is_nested(data) and len(data) == len(labels):
            items = [(source, part) for part in data]
    if len(items) != len(labels):
        raise RenError(
            f"the function takes {len(labels)} polys, but is given {len(items)}; "
            "use --arg for each, or --random SEED"
        )
    polys = []
    for position, ((source, data), (ring, domain)) in enumerate(zip(items, labels, strict=True)):
        try:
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


def encode_polys(polys: Sequence[Poly], path: str) -> bytes:
    """By the extension: residues for `.npy` and `.npz`, and else coefficients as JSON."""
    extension = os.path.splitext(path)[1].lower()
    if extension not in (".npy", ".npz"):
        lists = [poly.tolist() for poly in polys]
        return f"{json.dumps(lists[0] if len(lists) == 1 else lists)}\n".encode()
    arrays = [poly.residues(poly.domain or Domain.COEFF) for poly in polys]
    content = io.BytesIO()
    if extension == ".npz":
        np.savez(content, *arrays)
    elif len({(array.shape, array.dtype) for array in arrays}) > 1:
        raise RenError(f"the results differ in shape, so they need an .npz file, not '{path}'")
    else:
        np.save(content, arrays[0] if len(arrays) == 1 else np.array(arrays))
    return content.getvalue()
