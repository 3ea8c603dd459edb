"""Arrays of numbers in files: JSON, `.npy`, `.npz` and tables. The content tells the format."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ren.errors import Diagnostic, Location, RenError
from ren.support.files import MAX_INPUT_BYTES, decode, display_name, read_bytes, without_repeats

_MAX_DIGITS = 4000
_NUMPY_MAGIC = (b"\x93NUMPY", b"PK\x03\x04")
_NUMBER = re.compile(r"[-+]?(?P<whole>[0-9]+)(\.[0-9]*)?([eE][-+]?[0-9]{1,4})?")
_SPOILT_NUMBER = re.compile(r"\W*(\d.*|nan|inf|n/?a|null)|#.*", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z#]).*")  # In a spreadsheet, #DIV/0! and #### are cells.


class Archive(dict[str, NDArray[Any]]):
    """The arrays of an `.npz`, by name."""


def load(source: str, number: Callable[[str], object] | None = None) -> Any:
    """An array, an `Archive` or what JSON holds: from a file, or from JSON written in its place.

    `number` reads a table's cells, if they are not to be integers.
    """
    if _is_json(source) and not os.path.exists(source):
        return _load_json(source, "<argument>")
    data, name = read_bytes(source), display_name(source)
    if data.startswith(_NUMPY_MAGIC):
        return _load_numpy(data, name)
    text = decode(data, name)
    return (
        _load_json(text, name)
        if _is_json(text)
        else _load_table(text, name, number or _table_integer)
    )


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("[", "{"))


def _load_json(text: str, name: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=without_repeats, parse_float=_json_number)
    except json.JSONDecodeError as error:
        place = Location(name, error.lineno, error.colno)
        raise RenError(Diagnostic(f"this is not JSON: {error.msg}", place)) from None
    except (ArithmeticError, ValueError, RecursionError):
        raise RenError(f"'{name}' has a number too long, or lists nested too deep") from None


def _json_number(text: str) -> int | Decimal:
    """`1.0` and `1e30` are integers. Nothing goes through a float, which would round."""
    exact = Decimal(text)
    if exact.adjusted() >= _MAX_DIGITS:
        raise ValueError("too many digits")
    return int(exact) if exact == exact.to_integral_value() else exact


def _load_numpy(data: bytes, name: str) -> NDArray[Any] | Archive:
    try:
        with np.errstate(all="raise"):  # A shape may overflow.
            loaded = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > MAX_INPUT_BYTES:
                raise ValueError(f"unpacked, it is over the limit of {MAX_INPUT_BYTES >> 20} MiB")
            archive = Archive(loaded)
        if not all(isinstance(member, np.ndarray) for member in archive.values()):
            raise ValueError("it is a zip file, but no .npz; save a spreadsheet as CSV")
        return archive
    except Exception as error:  # For a damaged file, NumPy and zipfile raise a dozen kinds.
        raise RenError(f"cannot read '{name}' as an array of integers: {error}") from None


def _load_table(text: str, name: str, read_cell: Callable[[str], object]) -> NDArray[Any]:
    """As `numpy.savetxt` and spreadsheets write it. One row or one column is one-dimensional."""
    rows: list[list[object]] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            cells = _cells(_COMMENT.sub("", line))
            if cells and (rows or not _is_heading(cells)):
                rows.append([read_cell(cell) for cell in cells])
                if len(cells) != len(rows[0]):
                    raise ValueError(f"this row has {len(cells)} entries, not {len(rows[0])}")
        except (ValueError, csv.Error) as error:
            raise RenError(Diagnostic(str(error), Location(name, number, 1))) from None
    if not rows:
        raise RenError(f"'{name}' holds no numbers: it is not JSON, .npy, .npz or a table")
    table = np.array(rows, dtype=object)
    return table.reshape(-1) if 1 in table.shape else table


def _cells(line: str) -> list[str]:
    delimiter = next((mark for mark in ";,\t" if mark in line.strip()), " ")
    (cells,) = csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True)
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _is_heading(cells: list[str]) -> bool:
    return not _SPOILT_NUMBER.fullmatch(cells[0]) and not any(map(_NUMBER.fullmatch, cells))


def _table_integer(cell: str) -> int:
    written = _NUMBER.fullmatch(cell)
    if not written or (exact := Decimal(cell)) != exact.to_integral_value():
        raise ValueError(f"'{cell:.40}' is not an integer")
    if exact.adjusted() >= _MAX_DIGITS:
        raise ValueError(f"a number has more than {_MAX_DIGITS} digits")
    # Whatever writes an integer as a float has taken it through one, and may have cut digits too.
    _, digits, exponent = exact.as_tuple()
    is_cut = len(digits) > 1 and int(exponent) > 0
    if written.end("whole") < len(cell) and (is_cut or abs(exact) >= 2**53):
        raise ValueError(
            f"'{cell:.40}' may have been rounded; write all its digits, as fmt='%d' does in NumPy"
        )
    return int(exact)
