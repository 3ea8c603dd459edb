"""A CKKS circuit as the exports of an object: the server's side, or the client's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import ceil, log2

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ren import ckks
from ren.backends.aot.abi import ClientExport, Data, ServerExport
from ren.backends.aot.exports import RingExporter
from ren.circuits.lowered import Plaintext
from ren.ckks.encryption import under_public
from ren.ckks.interface import Interface, encryption_key_layout
from ren.ckks.operands import encoded
from ren.dialects.locations import error_at
from ren.frontend.exporting import traced
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.storage import argument
from ren.poly import Poly
from ren.ring import Domain, RingSpec
from ren.scheme.messages import MAX_RESIDUALS, Shape
from ren.scheme.params import Params

MAX_PLAINTEXT_BYTES = 3 << 29
"""Code reaches its data by 32-bit offsets, and the program that links it needs some of those."""


def _interface(function: FuncOp) -> Interface:
    module = function.parent_op()
    assert isinstance(module, ModuleOp)
    return Interface(ckks.compile(module, entry=f"@{function.sym_name.data}"))


def _words(plaintext: Plaintext) -> bytes:
    return encoded(plaintext, None).tobytes(plaintext.domain)


def server_export(function: FuncOp, symbol: str, rings: RingExporter) -> ServerExport:
    interface = _interface(function)
    if len(residuals := interface.residuals) > MAX_RESIDUALS:
        raise error_at(function, f"an object holds up to {MAX_RESIDUALS} bootstraps")
    program, constants = interface.routines
    parts = program.args[: len(program.args) - len(constants)]
    given = zip(constants, program.args[len(parts) :], strict=True)
    plaintexts = {each: arg for each, arg in given if isinstance(each, Plaintext)}
    data = [Data(each.ring.nbytes, partial(_words, each)) for each in plaintexts]
    if (size := sum(each.size for each in data)) > MAX_PLAINTEXT_BYTES:
        raise error_at(
            function,
            f"the encoded constants of @{program.name} take {size >> 20} MiB, and an object holds "
            f"{MAX_PLAINTEXT_BYTES >> 20}; run it in Python",
        )
    # None stays marked as constant, or work on it would be done before its words are there.
    order = [*parts, *interface.key_polys.values(), *plaintexts.values()]
    args = {old: argument(position, old.arg, None) for position, old in enumerate(order)}
    source = Function(program.name, tuple(args.values()), program.root.substitute(args))
    return ServerExport(
        **vars(rings.export(function, symbol, source)),
        params=interface.params,
        keys=interface.keys,
        key_names=interface.key_names,
        arguments=interface.arguments,
        results=interface.results,
        residuals=residuals,
        inherited=interface.inherited,
        plaintexts=data,
    )


def client_exports(function: FuncOp, symbol: str, rings: RingExporter) -> Iterator[ClientExport]:
    """One for each argument. They hold nothing of what the circuit computes."""
    interface = _interface(function)
    params, key = interface.params, encryption_key_layout(interface.params)
    digit_bits = params.moduli[0].bit_length() - 2
    for position, layout in enumerate(interface.arguments):
        source = _encryption(params, key.rings[0], Shape.of(layout.header.shape).level, digit_bits)
        yield ClientExport(
            **vars(rings.export(function, f"{symbol}_encrypt{position}", source)),
            params=params,
            key=key,
            ciphertext=layout,
            digit_bits=digit_bits,
        )


def _encryption(params: Params, key_ring: RingSpec, level: int, digit_bits: int) -> Function:
    """The program of a `ClientExport`."""
    ring = params.rings[level]
    wider = ring.with_moduli(ring.moduli + key_ring.moduli[-1:])

    def encrypt(b: Poly, a: Poly, mask: Poly, e0: Poly, e1: Poly, *digits: Poly) -> object:
        terms = (it.lift_to_ring(ring) * 2 ** (digit_bits * at) for at, it in enumerate(digits))
        key = b.to_quotient_ring(wider), a.to_quotient_ring(wider)
        return under_public(key, mask, e0, e1, sum(terms, next(terms)), ring)

    digits = ceil((log2(params.scales[level]) + params.value_bits + 1) / digit_bits)
    labels = [Label(key_ring, Domain.NTT)] * 2 + [Label(ring[:1], Domain.COEFF)] * (3 + digits)
    examples = [Poly(argument(position, label, None)) for position, label in enumerate(labels)]
    return traced(encrypt, examples, {})[0]
