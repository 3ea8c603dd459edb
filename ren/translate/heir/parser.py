"""Reads and verifies the text of a HEIR program."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp
from xdsl.ir import Attribute, Dialect, Operation

from ren.driver.mlir_parser import LocatingParser, parse_mlir
from ren.driver.verify import verify
from ren.translate.heir.dialects import attributes, types
from ren.translate.heir.dialects.ops import OPS, REPLACEMENTS
from ren.translate.heir.dialects.syntax import unpack_hex

_ATTRIBUTES: dict[str, list[type[Attribute]]] = {
    "mod_arith": [types.ModIntType, attributes.ModValueAttr],
    "rns": [types.RnsType, attributes.RnsValueAttr],
    "polynomial": [
        types.PolynomialType,
        types.RingAttr,
        types.IntPolynomialAttr,
        attributes.RootAttr,
        attributes.IntLiteralAttr,
        attributes.FloatLiteralAttr,
        attributes.RnsLiteralAttr,
    ],
}
_ENDS_IN_A_TYPE = ("#polynomial", "#mod_arith.value", "#polynomial.typed_chebyshev_polynomial")
_DENSE_INTEGERS = re.compile(
    r'<(?:\s*"(?P<hex>[^"]*)"\s*|[^<>]*)>\s*:\s*\w+<[\dx]*i(?P<width>\d+)>'
)
_SCHEME_DIALECTS = ("ckks", "bgv", "lwe")
_SCHEME_ADVICE = (
    "a whole program must come from heir-opt --mlir-to-ckks; to import a product whose "
    "'ckks.relinearize' has its key as an operand, lower it with "
    "--ckks-decompose-relinearize --ckks-to-lwe --lwe-decompose --lwe-to-polynomial"
)


class _HeirParser(LocatingParser):
    def parse_optional_attribute(self) -> Attribute | None:
        """MLIR prints a typed attribute's type after it, even if it has stood inside as well."""
        symbol = self._current_token.text
        attribute = super().parse_optional_attribute()
        if symbol in _ENDS_IN_A_TYPE and self.parse_optional_punctuation(":"):
            self.parse_type()
        return attribute

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        """xdsl holds at most 64 bits, and reads a string as if each width were a power of two."""
        start, found = self.pos, _DENSE_INTEGERS.match(self.lexer.input.content, self.pos)
        if found and int(found["width"]) > 64:
            wide = f"a dense literal of i{found['width']}"
            self.raise_error(f"cannot import {wide}: its integers have over 64 bits", start)
        if not (found and found["hex"]):
            return super().parse_dense_int_or_fp_elements_attr(type)
        with self.in_angle_brackets():
            words = unpack_hex(self, self.parse_str_literal(), int(found["width"]), start)
        self.parse_punctuation(":")
        shaped = self._parse_dense_literal_type()
        if len(words) not in (1, size := prod(shaped.get_shape())):
            self.raise_error(f"{shaped} has {size} elements, not {len(words)}", start)
        return DenseIntOrFPElementsAttr.from_list(shaped, words)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if name.partition(".")[0] in _SCHEME_DIALECTS:
            self.raise_error(f"cannot import '{name}': {_SCHEME_ADVICE}", self._name_offsets[-1])
        return super()._get_op_by_name(name)


def _with_replacements(load: Callable[[], Dialect]) -> Dialect:
    dialect, ours = load(), {op.name: op for op in REPLACEMENTS}
    ops = [ours.get(op.name, op) for op in dialect.operations]
    return Dialect(dialect.name, ops, [*dialect.attributes])


def parse_heir(text: str, filename: str) -> ModuleOp:
    """Attributes of other dialects, such as a module's scheme parameters, are kept unread."""
    context = Context(allow_unregistered=True)
    for name, loader in get_all_dialects().items():
        if name not in _ATTRIBUTES:
            context.register_dialect(name, partial(_with_replacements, loader))
    for name, known in _ATTRIBUTES.items():
        ops: list[type[Operation]] = [op for op in OPS if op.dialect_name() == name]
        context.load_dialect(Dialect(name, ops, known))
    module = parse_mlir(context, text, filename, parser=_HeirParser)
    verify(module)
    return module
