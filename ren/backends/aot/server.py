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
    results = to_send(code, w, _RESULTS, export.results)
    strangers = [w.compare("ne", each.key, keys.key) for each in arguments]
    return_if(w, strangers, MessageStatus.OTHER_KEY)
    for message in [*arguments, keys] if check else arguments:
        message.check_words()

    inputs = [poly for message in (*arguments, keys) for poly in message.polys]
    inputs += [code.large("plaintext", each) for each in export.plaintexts]
    code.run(w, export, inputs + [poly for each in results for poly in each.polys], threads)

    wear = _wear(w, arguments)
    for result in results:
        header = result.layout.header
        noise, tolerance = (
            _limited(w, "minnum", w.binary("fmul", wear, double(size)), double(MOST_NOISE))
            for size in (header.noise, header.tolerance)
        )
        result.complete(keys.key, noise, tolerance)
    parameters = [*_KEYS.parameters, *_ARGUMENTS.parameters, *_RESULTS.parameters]
    return [*both_functions(w, export, parameters), _key_check(code, export)]


def _limited(w: FunctionWriter, intrinsic: str, value: Term, limit: Term) -> Term:
    return w.call_external("double", f"llvm.{intrinsic}.f64", value, limit)


def _wear(w: FunctionWriter, arguments: Sequence[Message]) -> Term:
    """How much noisier than a new ciphertext the worst is, as a `Circuit` reckons it."""
    wear = double(1.0)
    for each in arguments:
        ratio = w.binary("fdiv", each.field(NOISE, "double"), double(each.layout.header.noise))
        wear = _limited(w, "maxnum", ratio, wear)
    return wear


def _key_check(code: ObjectWriter, export: ServerExport) -> str:
    w = FunctionWriter(code.writer)
    check_pointers(w, [_KEYS])
    (keys,) = received(code, w, _KEYS, [export.keys])
    keys.check_words()
    return succeeding(w, export.check_symbol, _KEYS.parameters)
