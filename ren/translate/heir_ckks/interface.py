"""Plays the client and the server, with the functions that `heir.interface` gives those roles."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument

from ren.circuits.constants import Array
from ren.circuits.graph import Value
from ren.circuits.types import MAX_LENGTH
from ren.scheme.encoding import period_of
from ren.translate.heir_ckks import clear_ops, control, scheme_ops
from ren.translate.heir_ckks.building import build
from ren.translate.heir_ckks.interpreter import Interpreter, dtype_of, element_of, shape_of
from ren.translate.heir_ckks.slots import Entry, Slots, entries_of, gathered
from ren.translate.heir_ckks.syntax import CIPHERTEXT, KEYS

_HANDLERS = clear_ops.HANDLERS | control.HANDLERS | scheme_ops.HANDLERS


def _interface(function: FuncOp) -> Mapping[str, Attribute]:
    stated = function.attributes.get("heir.interface")
    return stated.data if isinstance(stated, DictionaryAttr) else {}


def _has_role(function: FuncOp, role: str) -> bool:
    roles = _interface(function).get("roles")
    return isinstance(roles, ArrayAttr) and StringAttr(role) in roles.data


def entry_names(functions: Mapping[str, FuncOp]) -> list[str]:
    return [name for name, function in functions.items() if _has_role(function, "entry")]


def _is_encrypted(type_: Attribute) -> bool:
    return isinstance(element_of(type_), CIPHERTEXT)


def _length(type_: Attribute) -> int:
    if not 1 <= (length := prod(shape_of(type_))) <= MAX_LENGTH:
        raise ValueError(f"a vector holds from 1 to {MAX_LENGTH} values, and a {type_} {length}")
    return length


class Interface:
    def __init__(self, functions: Mapping[str, FuncOp], name: str) -> None:
        self.entry, self._run = functions[name], Interpreter(_HANDLERS, functions)
        self.argument_shapes: list[tuple[int, ...]] = []
        self.result_shapes: list[tuple[int, ...]] = []

    def circuit(self, bind: Mapping[int, Any]) -> tuple[tuple[Value, ...], tuple[Value, ...]]:
        """The arguments and the results."""
        # HEIR's `debug` option adds a key, which has no position.
        inputs = [arg for arg in self.entry.args if not isinstance(arg.type, KEYS)]
        clear = [at for at, arg in enumerate(inputs) if not _is_encrypted(arg.type)]
        if strays := bind.keys() - clear:
            raise ValueError(f"only its clear arguments, {clear}, can be bound, not {min(strays)}")
        given = {arg: self._argument(at, arg, bind.get(at)) for at, arg in enumerate(inputs)}
        returned = self._run.run(self.entry.body, [given.get(arg) for arg in self.entry.args])
        outputs = self.entry.function_type.outputs
        results = [self._result(at, type_, returned[at]) for at, type_ in enumerate(outputs)]
        sources = self._run.sources
        if not sources.arguments or not results:
            raise ValueError("it needs an encrypted argument, and a result")
        return tuple(sources.arguments), tuple(build(sources, results))

    def _client(self, role: str, index: int) -> FuncOp:
        wanted = {"func_name": self.entry.sym_name, "index": IntegerAttr(index, i64)}
        for function in self._run.functions.values():
            is_named = _has_role(function, role) and wanted.items() <= _interface(function).items()
            if is_named and function.args and len(function.function_type.outputs) == 1:
                return function
        raise ValueError(f"no function's 'heir.interface' has the role '{role}' and index {index}")

    def _call(self, function: FuncOp, operand: Any) -> Any:
        arguments = [None if isinstance(arg.type, KEYS) else operand for arg in function.args]
        return self._run.run(function.body, arguments)[0]

    def _argument(self, position: int, arg: BlockArgument, bound: Any) -> Any:
        type_ = arg.type
        attributes = self.entry.arg_attrs.data[arg.index].data if self.entry.arg_attrs else {}
        if "client.enc_zero_arg" in attributes:
            return np.full(shape_of(type_), Slots.constant(np.zeros(1)))[()]
        if _is_encrypted(type_):
            encrypt = self._client("client.encrypt", position)
            return self._call(encrypt, self._unknown(encrypt.args[0].type))
        return self._unknown(type_) if bound is None else _bound(position, type_, bound)

    def _unknown(self, type_: Attribute) -> Array | Entry:
        self.argument_shapes.append(shape_of(type_))
        entries: Array = entries_of(self._run.sources.argument(_length(type_)), shape_of(type_))[()]
        return entries

    def _result(self, position: int, type_: Attribute, value: Any) -> tuple[Slots, int]:
        if _is_encrypted(type_):
            decrypt = self._client("client.decrypt", position)
            value, (type_,) = self._call(decrypt, value), decrypt.function_type.outputs
        self.result_shapes.append(shape_of(type_))
        return gathered(np.asarray(value), period_of(_length(type_))), _length(type_)


def _bound(position: int, type_: Attribute, given: Any) -> Any:
    array, shape = np.asarray(given), shape_of(type_)
    fits = array.dtype.kind in "biuf" and array.shape in (shape, (prod(shape),))
    rounding = (1e-3, 1e-7) if (dtype := dtype_of(type_)).kind == "f" else (0, 0)
    if fits and np.allclose(converted := array.astype(dtype), array, *rounding):
        return converted.reshape(shape)[()]
    raise ValueError(f"the value that is bound to argument {position} is no {type_}")
