"""From a function of `ckks` ops to its graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeGuard

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ren.circuits.constants import Array, Constant
from ren.circuits.graph import Graph, Inputs, Value, checked_precision
from ren.circuits.types import Vector
from ren.dialects.ckks.ops import CkksOp
from ren.dialects.ckks.types import CiphertextType, ParamsAttr, array_of
from ren.dialects.locations import error_at
from ren.errors import did_you_mean
from ren.scheme.params import Params
from ren.scheme.security import check_security

PREFIX = "ckks."
_Readers = Mapping[str, Callable[[Attribute], Any]]


def is_circuit(op: Operation) -> TypeGuard[FuncOp]:
    if not isinstance(op, FuncOp) or not op.body.blocks:
        return False
    return any(isinstance(type_, CiphertextType) for type_ in op.function_type.inputs)


def holds_circuit(module: ModuleOp) -> bool:
    return any(map(is_circuit, module.ops))


def read_graph(function: FuncOp) -> Graph:
    try:
        return _read(function)
    except ValueError as error:
        raise error_at(function, str(error)) from None


def _read(function: FuncOp) -> Graph:
    name, signature = function.sym_name.data, function.function_type
    types = (*signature.inputs, *signature.outputs)
    vectors = [type_.data for type_ in types if isinstance(type_, CiphertextType)]
    if len(vectors) < len(types) or not signature.inputs or not signature.outputs:
        raise ValueError(f"@{name} must take and return ciphertexts, and nothing else")
    if len({vector.level is None for vector in vectors}) > 1:
        raise ValueError(f"either all ciphertexts of @{name} have levels, or none has")
    if any(vector.squared or vector.parts != 2 for vector in vectors):
        raise ValueError(f"the arguments and results of @{name} must be relinearized and rescaled")
    args = tuple(Value.argument(at, vectors[at]) for at in range(len(signature.inputs)))
    values: dict[SSAValue, Value] = dict(zip(function.args, args, strict=True))
    for op in function.body.blocks[0].ops:
        if not isinstance(op, CkksOp | ReturnOp):
            advice = "; run --inline first" if op.name == "func.call" else ""
            raise error_at(op, f"a function of ciphertexts cannot hold '{op.name}'{advice}")
        operands = tuple(values[operand] for operand in op.operands)
        if isinstance(op, CkksOp):
            values[op.result] = Value(op.KIND, operands, op.arg(), op.vector.level)
    stated = _attributes(function.attributes, _OF_FUNCTIONS)
    for field in ("noise", "inherited"):
        if field in stated and (len(stated[field]) != len(operands) or "params" not in stated):
            raise ValueError(f"'ckks.{field}' needs 'ckks.params', and one number for each result")
    if params := stated.get("params"):
        stated["security"] = params.security
    attributes = [dict(each.data) for each in function.arg_attrs or ()] or [{}] * len(args)
    inputs = [_inputs(each, arg.type) for each, arg in zip(attributes, args, strict=True)]
    return Graph(name, args, operands, inputs=inputs, **stated)


def _attributes(attributes: Mapping[str, Attribute], readers: _Readers) -> dict[str, Any]:
    found = {}
    for name, attribute in attributes.items():
        if not name.startswith(PREFIX):
            continue
        if (field := name.removeprefix(PREFIX)) not in readers:
            hint = did_you_mean(name, [PREFIX + known for known in readers])
            raise ValueError(f"'{name}' is no attribute that belongs here{hint}")
        try:
            found[field] = readers[field](attribute)
        except (TypeError, ValueError, VerifyException) as error:
            raise ValueError(f"'{name}': {error}") from None
    return found


def _inputs(attributes: Mapping[str, Attribute], vector: Vector) -> Inputs:
    inputs = Inputs(**_attributes(attributes, {"samples": _samples, "range": _range}))
    return inputs.checked(vector)


def _integer(attribute: Attribute) -> int:
    if not isinstance(attribute, IntegerAttr):
        raise ValueError(f"needs an integer, not {attribute}")
    return int(attribute.value.data)


def _security(attribute: Attribute) -> int | None:
    check_security(security := None if attribute == StringAttr("none") else _integer(attribute))
    return security


def _params(attribute: Attribute) -> Params:
    if not isinstance(attribute, ParamsAttr):
        raise ValueError("needs a #ckks.params")
    return attribute.data


def _numbers(attribute: Attribute) -> tuple[float, ...]:
    numbers = list(map(array_of, attribute)) if isinstance(attribute, ArrayAttr) else []
    if not numbers or any(each.ndim or not np.isfinite(each) for each in numbers):
        raise ValueError("needs a list of finite numbers")
    return tuple(map(float, numbers))


def _noise(attribute: Attribute) -> tuple[float, ...]:
    if min(noise := _numbers(attribute)) <= 0:
        raise ValueError("needs numbers above 0")
    return noise


def _range(attribute: Attribute) -> tuple[float, ...]:
    if len(ends := _numbers(attribute)) != 2 or not 0 <= ends[1] - ends[0] < np.inf:
        raise ValueError("needs [low, high]")
    return ends


def _samples(attribute: Attribute) -> Array:
    return Constant(array_of(attribute)).array


_OF_FUNCTIONS: _Readers = {
    "precision": lambda attribute: checked_precision(_integer(attribute)),
    "security": _security,
    "params": _params,
    "noise": _noise,
    "inherited": _noise,
}
