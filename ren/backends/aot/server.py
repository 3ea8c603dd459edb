"""The C functions that run a circuit on messages."""

from __future__ import annotations

from collections.abc import Sequence

from ren.backends.aot.abi import MessageStatus, ServerExport
from ren.backends.aot.entries import (
    Region,
    both_functions,
    check_pointers,
    check_regions,
    checked_threads,
    return_if,
    succeeding,
    workspace_for,
)
from ren.backends.aot.messages import Message, double, received, to_send
from ren.backends.aot.writer import ObjectWriter
from ren.backends.llvm.writer import FunctionWriter, Term
from ren.scheme.messages import MOST_NOISE, NOISE

_KEYS, _ARGUMENTS, _RESULTS = map(Region.named, ("keys", "arguments", "results"))


def server_functions(code: ObjectWriter, export: ServerExport, check: bool) -> list[str]:
    """Without `check`, only `check_symbol` looks at the words of the keys."""
    w = FunctionWriter(code.writer)
    threads = checked_threads(w)
    check_regions(w, [_KEYS, _ARGUMENTS], [_RESULTS], workspace_for(w, export, threads))
    (keys,) = received(code, w, _KEYS, [export.keys])
    arguments = received(code, w, _ARGUMENTS, export.arguments)
    sent = to_send(code, w, _RESULTS, [*export.residuals, *export.results])
    residuals, results = sent[: len(export.residuals)], sent[len(export.residuals) :]
    strangers = [w.compare("ne", each.key, keys.key) for each in arguments]
    return_if(w, strangers, MessageStatus.OTHER_KEY)
    for message in [*arguments, keys] if check else arguments:
        message.check_words()

    inputs = [poly for message in (*arguments, keys) for poly in message.polys]
    inputs += [code.large("plaintext", each) for each in export.plaintexts]
    outputs = [poly for message in (*results, *residuals) for poly in message.polys]
    code.run(w, export, inputs + outputs, threads)

    for residual in residuals:
        residual.complete(keys.key, double(residual.layout.header.noise), double(0.0))
    excess = _excess_noise(w, arguments)
    for result, inherited in zip(results, export.inherited, strict=True):
        header = result.layout.header
        added = w.binary("fmul", excess, double(inherited / header.noise))
        growth = w.call_external("double", "hypot", double(1.0), added)
        noise, tolerance = (
            _limited(w, "minnum", w.binary("fmul", growth, double(size)), double(MOST_NOISE))
            for size in (header.noise, header.tolerance)
        )
        result.complete(keys.key, noise, tolerance)
    parameters = [*_KEYS.parameters, *_ARGUMENTS.parameters, *_RESULTS.parameters]
    return [*both_functions(w, export, parameters), _key_check(code, export)]


def _limited(w: FunctionWriter, intrinsic: str, value: Term, limit: Term) -> Term:
    return w.call_external("double", f"llvm.{intrinsic}.f64", value, limit)


def _excess_noise(w: FunctionWriter, arguments: Sequence[Message]) -> Term:
    """What the worst has beyond a new ciphertext's, in units of that, as a `Circuit` reckons it."""
    wear = double(1.0)
    for each in arguments:
        ratio = w.binary("fdiv", each.field(NOISE, "double"), double(each.layout.header.noise))
        wear = _limited(w, "maxnum", ratio, wear)
    variance = w.binary("fsub", w.binary("fmul", wear, wear), double(1.0))
    return w.call_external("double", "llvm.sqrt.f64", variance)


def _key_check(code: ObjectWriter, export: ServerExport) -> str:
    w = FunctionWriter(code.writer)
    check_pointers(w, [_KEYS])
    (keys,) = received(code, w, _KEYS, [export.keys])
    keys.check_words()
    return succeeding(w, export.check_symbol, _KEYS.parameters)
