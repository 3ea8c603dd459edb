"""A function's arguments and results in files.

`n` integers are coefficients, and an `(L, n)` array is residues. Only an `.npz` has room to record
their ring and domain, so elsewhere they are NTT words only if the user says so.
"""

from __future__ import annotations

import io
import json
import os
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from ren.errors import RenError
from ren.ir.op import Label
from ren.poly import Poly
from ren.ring import Domain, RingSpec
from ren.tools.array_files import Archive, load

_RECORD = "ren.json"
"""The member of an `.npz` that describes the others."""
_VERSION = 1


class _Given(NamedTuple):
    """What a file holds for one argument."""

    source: str
    data: Any
    record: Label | None = None
    name: str | None = None


def read_polys(
    sources: Sequence[str],
    labels: Sequence[Label],
    names: Sequence[str | None],
    device: str,
    stated: str | None = None,
) -> list[Poly]:
    """`stated` is the user's word on residues with no record: `coeff`, `ntt` or `declared`."""
    loaded = [(source, load(source)) for source in sources]
    if len(loaded) == 1:
        items = _all_arguments(*loaded[0], labels, names)
    else:
        items = [_one_argument(*each) for each in loaded]
    if len(items) != len(labels):
        raise RenError(
            f"the function takes {len(labels)} polys, but is given {len(items)}; "
            "use --arg for each, or --random SEED"
        )
    polys = []
    for position, (given, label) in enumerate(zip(items, labels, strict=True)):
        try:
            if given.name and given.name in names and names[position] != given.name:
                raise ValueError(f"it is named {given.name}, as another argument is")
            polys.append(_poly(given, label, stated, device))
        except (TypeError, ValueError) as error:
            raise RenError(f"argument {position}, from '{given.source:.60}': {error}") from None
    return polys


def _members(source: str, data: dict[str, Any]) -> dict[str, _Given]:
    records: dict[str, Label] = {}
    if isinstance(data, Archive) and _RECORD in data:
        records = _read_record(source, data)
    return {
        key: _Given(source, value, records.get(key))
        for key, value in data.items()
        if key != _RECORD
    }


def _read_record(source: str, archive: Archive) -> dict[str, Label]:
    try:
        record = json.loads(archive[_RECORD].item())
        if record["version"] != _VERSION:
            raise RenError(
                f"'{source}' is an .npz of version {record['version']!r:.20}, but this Ren reads "
                f"only version {_VERSION}; upgrade Ren"
            )
        entries = {name: record["polys"][name] for name in archive if name != _RECORD}
        return {
            name: Label(RingSpec(entry["n"], entry["moduli"]), Domain(entry["domain"]))
            for name, entry in entries.items()
        }
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        problem = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise RenError(f"cannot read the record {_RECORD} in '{source}': {problem}") from None


def _one_argument(source: str, data: Any) -> _Given:
    if not isinstance(data, dict):
        return _Given(source, data)
    members = _members(source, data)
    if len(members) != 1:
        raise RenError(f"'{source:.60}' holds {len(members)} arrays, so it must be the only --arg")
    ((name, given),) = members.items()
    return given._replace(name=name.removeprefix("%"))


def _all_arguments(
    source: str, data: Any, labels: Sequence[Label], names: Sequence[str | None]
) -> list[_Given]:
    is_one_array = isinstance(data, Archive) and len(data.keys() - {_RECORD}) == 1
    if isinstance(data, dict) and not is_one_array:
        return _in_order(_members(source, data), names)
    given = _one_argument(source, data)
    if given.record or not _holds_all(given.data, labels):
        return [given]
    shapes = {(len(ring.moduli), ring.n) for ring, _ in labels}
    if isinstance(given.data, np.ndarray) and given.data.shape in shapes:
        raise RenError(
            f"'{source}' has shape {given.data.shape}, which is that of one poly's residues, but "
            f"the function takes {len(labels)} polys; use --arg for each, or an .npz of them all"
        )
    return [_Given(source, part) for part in given.data]


def _in_order(members: dict[str, _Given], names: Sequence[str | None]) -> list[_Given]:
    """By name, or by the numbers that `numpy.savez` gives to arrays with none."""
    given = {key.removeprefix("%"): value for key, value in members.items()}
    numbered = [f"arr_{position}" for position in range(len(members))]
    for keys in (names, numbered):
        if len(keys) == len(members) == len(given) and set(keys) == set(given):
            return [given[key or ""] for key in keys]
    wanted = f"are {', '.join(name or '(no name)' for name in names)}" if names else "have no names"
    raise RenError(
        f"the arguments {wanted}, but the input names {', '.join(members) or 'none'}; "
        "a list gives them in order"
    )


def _holds_all(data: Any, labels: Sequence[Label]) -> bool:
    """Whether `data` lists the arguments, as opposed to the limbs of the only one."""
    if not _is_nested(data) or len(data) != len(labels):
        return False
    return len(labels) > 1 or len(labels[0].ring.moduli) > 1 or _is_nested(data[0])


def _is_nested(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim > 1
    return isinstance(data, list) and any(isinstance(item, list) for item in data[:1])


def _poly(given: _Given, label: Label, stated: str | None, device: str) -> Poly:
    data, record, ring = given.data, given.record, label.ring
    if record:
        if (record.ring.n, record.ring.moduli) != (ring.n, ring.moduli):
            raise ValueError(f"it was saved in {record.ring}, but must be in {ring}")
        return Poly.from_residues(data, ring, record.domain, device)
    _check_json_entries(data)
    if _is_nested(data):
        if (domain := _domain(stated, label)) is None:
            raise ValueError(
                "the argument's type says ntt, but these residues do not say what they are; "
                "give --arg-domain declared if they are NTT words, or else --arg-domain coeff"
            )
        return Poly.from_residues(data, ring, domain, device)
    if stated == Domain.NTT.value:
        shape = len(ring.moduli), ring.n
        raise ValueError(f"one row is coefficients, but --arg-domain ntt needs shape {shape}")
    return Poly(data, ring, device)


def _domain(stated: str | None, label: Label) -> Domain | None:
    """Of residues with no record. `None` if either is a fair guess."""
    if stated is None:
        return Domain.COEFF if label.domain is Domain.COEFF else None
    return label.domain if stated == "declared" else Domain(stated)


def _check_json_entries(data: Any) -> None:
    """Python would take `true` for 1."""
    is_nested = _is_nested(data)
    for limb, row in enumerate(data if is_nested else [data]):
        for place, entry in enumerate(row if isinstance(row, list) else ()):
            if isinstance(entry, bool | Decimal):
                where = [limb, place] if is_nested else place
                raise ValueError(f"entry {where} is {str(entry).lower():.40}, not an integer")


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


def encode_polys(
    polys: Sequence[Poly], labels: Sequence[Label], path: str, stated: str | None = None
) -> bytes:
    """By the extension: residues for NumPy's, and else coefficients as JSON."""
    extension = os.path.splitext(path)[1].lower()
    if extension == ".npz":
        return _npz(polys, [_domain(stated, label) or label.domain for label in labels])
    if extension == ".npy":
        return _npy(polys, [_domain(stated, label) for label in labels], path)
    lists = [poly.tolist() for poly in polys]
    return f"{json.dumps(lists[0] if len(lists) == 1 else lists)}\n".encode()


def _npz(polys: Sequence[Poly], domains: Sequence[Domain]) -> bytes:
    members: dict[str, Any] = {}
    entries = {}
    for position, (poly, domain) in enumerate(zip(polys, domains, strict=True)):
        name, ring = f"arr_{position}", poly.ring
        members[name] = poly.residues(domain)
        entries[name] = {"n": ring.n, "moduli": ring.moduli, "domain": domain.value}
    members[_RECORD] = json.dumps({"version": _VERSION, "polys": entries})
    np.savez(content := io.BytesIO(), **members)
    return content.getvalue()


def _npy(polys: Sequence[Poly], domains: Sequence[Domain | None], path: str) -> bytes:
    if len({(len(poly.ring.moduli), poly.ring.n, poly.ring.dtype) for poly in polys}) > 1:
        raise RenError(f"the results differ in shape, so they need an .npz file, not '{path}'")
    arrays = []
    for position, (poly, domain) in enumerate(zip(polys, domains, strict=True)):
        if domain is None:
            raise RenError(
                f"the type of result {position} says ntt, which '{path}' cannot record; save an "
                ".npz, or give --output-domain coeff, or --output-domain declared for NTT words"
            )
        arrays.append(poly.residues(domain))
    np.save(content := io.BytesIO(), arrays[0] if len(arrays) == 1 else np.array(arrays))
    return content.getvalue()
