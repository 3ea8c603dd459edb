"""Each kind of object as a description and arrays, which is what files and pickles hold.

This is format 1. What comes in is not trusted: the description is checked, then it says which
arrays there must be, and only those are read.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ren.circuits.keys import CONJUGATION, RELINEARIZATION
from ren.ckks import key_parts
from ren.ckks.ciphertext import Ciphertext
from ren.ckks.circuit import Circuit
from ren.ckks.compiling import compile as compile_circuit
from ren.ckks.key_parts import ENCRYPTION, name_of
from ren.ckks.public import PublicKeys
from ren.ckks.residuals import NAME_BITS, Residual, is_deviation
from ren.ckks.secret import SecretKey
from ren.errors import RenError
from ren.passes.ckks.bootstrap import bootstrap_keys
from ren.poly import Poly, realize
from ren.ring import Domain, RingSpec
from ren.scheme.messages import MOST_NOISE
from ren.scheme.params import BOOTSTRAP_FIELDS, Params
from ren.scheme.randomness import SEED_BYTES
from ren.support.files import MAX_INPUT_BYTES

VERSION = 1
SECRET_KEY = "secret key"
_PARAMS_FIELDS = ({*Params.__match_args__}, {*Params.__match_args__} - {*BOOTSTRAP_FIELDS})
Description = dict[str, Any]
Arrays = Mapping[str, NDArray[Any]]
Shapes = dict[str, tuple[str, list[int]]]
"""The element type, in the words of safetensors, and the shape of each array."""
Fetch = Callable[[Shapes], Arrays]
"""Gives the arrays, if they are exactly these."""


class Record(NamedTuple):
    description: Description
    arrays: Arrays


def _field(description: Description, name: str, kind: type, suits: Callable[[Any], object]) -> Any:
    value = description.get(name)
    if type(value) is not kind or not suits(value):
        raise ValueError(f"its '{name}' is missing or not valid")
    return value


def _fingerprint(description: Description) -> str:
    return str(_field(description, "key", str, re.compile("[0-9a-f]{32}").fullmatch))


def _error_size(description: Description, name: str) -> float:
    return float(_field(description, name, float, lambda size: isfinite(size) and size >= 0))


def _words(polys: list[Poly]) -> NDArray[Any]:
    realize(polys)
    return np.array([poly.residues(Domain.NTT) for poly in polys])


def _polys(words: NDArray[Any], ring: RingSpec) -> tuple[Poly, ...]:
    return tuple(Poly.from_residues(each, ring, Domain.NTT) for each in words)


def _shape(count: int, ring: RingSpec) -> tuple[str, list[int]]:
    return "U64", [count, len(ring.moduli), ring.n]


def _params_record(_: Params) -> Record:
    return Record({}, {})


def _read_params(_: Description, params: Params, fetch: Fetch) -> Params:
    fetch({})
    return params


def _secret_record(secret: SecretKey) -> Record:
    return Record({"key": secret.fingerprint}, {"coefficients": secret._coefficients})


def _read_secret(description: Description, params: Params, fetch: Fetch) -> SecretKey:
    coefficients = fetch({"coefficients": ("I8", [params.n])})["coefficients"]
    if not np.isin(coefficients, (-1, 0, 1)).all():
        raise ValueError("the secret is not ternary")
    secret = object.__new__(SecretKey)._become(params, coefficients)
    if secret.fingerprint != _fingerprint(description):
        raise ValueError("the secret does not match its fingerprint")
    return secret


def _public_record(keys: PublicKeys) -> Record:
    pairs = key_parts.take_apart(keys)
    return Record(
        {"key": keys.fingerprint, "seeds": {name_of(key): keys.seeds[key].hex() for key in pairs}},
        {name_of(key): _words([b for b, _ in each]) for key, each in pairs.items()},
    )


def _read_public(description: Description, params: Params, fetch: Fetch) -> PublicKeys:
    fingerprint = _fingerprint(description)
    needed = [ENCRYPTION, *bootstrap_keys(params)]
    written = _field(description, "seeds", dict, lambda seeds: {*map(name_of, needed)} <= {*seeds})
    rotations = map(key_parts.rotation, range(1, params.slots))
    known = {name_of(key): key for key in (*needed, RELINEARIZATION, CONJUGATION, *rotations)}
    if not written.keys() <= known.keys():
        raise ValueError("it has a key of no known kind")
    is_seed = re.compile(f"[0-9a-f]{{{2 * SEED_BYTES}}}").fullmatch
    seeds = {known[name]: bytes.fromhex(_field(written, name, str, is_seed)) for name in written}
    rings = {key: key_parts.rings_of(key, params) for key in seeds}
    arrays = fetch({name_of(key): _shape(len(each), each[0]) for key, each in rings.items()})
    pairs = {}
    for key, seed in seeds.items():
        uniforms = key_parts.uniform_halves(key, seed, params, None)
        pairs[key] = list(zip(_polys(arrays[name_of(key)], rings[key][0]), uniforms, strict=True))
    return key_parts.assemble(params, fingerprint, pairs, seeds)


def _ciphertext_record(ct: Ciphertext) -> Record:
    description = {"key": ct.fingerprint, "level": ct.level, "length": int(ct.length)}
    description |= {"complex": bool(ct.is_complex), "noise": min(float(ct.noise), MOST_NOISE)}
    arrays = {"parts": _words([*ct.parts])}
    if ct.tolerance is not None:
        description["tolerance"] = min(ct.tolerance, MOST_NOISE)
    if ct.residuals:
        description["residuals"] = [
            {"complex": bool(it.is_complex), "noise": it.deviation, "names": sorted(it.names)}
            for it in ct.residuals
        ]
        arrays["residuals"] = _words([part for each in ct.residuals for part in each.parts])
    return Record(description, arrays)


def _read_ciphertext(description: Description, params: Params, fetch: Fetch) -> Ciphertext:
    ring = params.rings[_field(description, "level", int, range(params.depth + 1).__contains__)]
    shapes, residuals = {"parts": _shape(2, ring)}, []
    if "residuals" in description:
        residuals = _field(description, "residuals", list, lambda it: it and params.bootstrap)
        shapes["residuals"] = _shape(2 * len(residuals), params.rings[0])
    arrays = fetch(shapes)
    return Ciphertext(
        params=params,
        fingerprint=_fingerprint(description),
        parts=_polys(arrays["parts"], ring),
        length=_field(description, "length", int, lambda length: 1 <= length <= params.slots),
        is_complex=_field(description, "complex", bool, lambda _: True),
        noise=_error_size(description, "noise"),
        tolerance=_error_size(description, "tolerance") if "tolerance" in description else None,
        residuals=tuple(
            _read_residual(each, _polys(arrays["residuals"][2 * at : 2 * at + 2], params.rings[0]))
            for at, each in enumerate(residuals)
        ),
    )


def _read_residual(description: object, parts: tuple[Poly, ...]) -> Residual:
    def are_names(names: list[Any]) -> bool:
        return bool(names) and all(type(it) is int and not it >> NAME_BITS for it in names)

    if not isinstance(description, dict):
        raise ValueError("its 'residuals' are not valid")
    return Residual(
        parts,
        _field(description, "complex", bool, lambda _: True),
        _field(description, "noise", float, is_deviation),
        frozenset(_field(description, "names", list, are_names)),
    )


def _circuit_record(circuit: Circuit) -> Record:
    if len(text := circuit.ir.encode()) > MAX_INPUT_BYTES:
        raise RenError(f"a circuit's text is limited to {MAX_INPUT_BYTES >> 20} MiB in a file")
    return Record({"size": len(text)}, {"text": np.frombuffer(text, np.uint8)})


def _read_circuit(description: Description, params: Params, fetch: Fetch) -> Circuit:
    from ren.driver import parse  # It imports xdsl.

    size = _field(description, "size", int, lambda size: size <= MAX_INPUT_BYTES)
    text = fetch({"text": ("U8", [size])})["text"].tobytes().decode()
    try:
        circuit = compile_circuit(parse(text, "its text"))
    except RenError as error:
        raise ValueError(error.diagnostics[0].headline) from None
    if circuit.params != params:
        raise ValueError("its text has other parameters than its description")
    return circuit


class _Kind(NamedTuple):
    of: type[Any]
    write: Callable[[Any], Record]
    read: Callable[[Description, Params, Fetch], object]


_KINDS = {
    "parameters": _Kind(Params, _params_record, _read_params),
    SECRET_KEY: _Kind(SecretKey, _secret_record, _read_secret),
    "public keys": _Kind(PublicKeys, _public_record, _read_public),
    "ciphertext": _Kind(Ciphertext, _ciphertext_record, _read_ciphertext),
    "circuit": _Kind(Circuit, _circuit_record, _read_circuit),
}


def to_record(saved: Any) -> Record:
    for name, kind in _KINDS.items():
        if isinstance(saved, kind.of):
            params = saved if isinstance(saved, Params) else saved.params
            description, arrays = kind.write(saved)
            return Record({"kind": name, "params": params.fields(), **description}, arrays)
    raise TypeError(
        f"save takes parameters, keys, a ciphertext or a circuit, not {type(saved).__name__}"
    )


def from_record(description: Description, fetch: Fetch) -> Any:
    """Raises `ValueError` if the record is not one that `to_record` could give."""
    kind = _KINDS[_field(description, "kind", str, _KINDS.__contains__)]
    fields = _field(description, "params", dict, lambda it: {*it} in _PARAMS_FIELDS)
    try:
        params = Params.from_fields(**fields)
    except TypeError as error:
        raise ValueError(str(error)) from None
    return kind.read(description, params, fetch)
