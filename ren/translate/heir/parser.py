"""Reads and verifies the text of a HEIR program."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.arith import Arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Dialect, Operation

from ren.dialects.heir import attributes, types
from ren.dialects.heir.ops import CASTS, OPS
from ren.driver.mlir_parser import LocatingParser, parse_mlir
from ren.driver.verify import verify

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
_SCHEME_DIALECTS = ("ckks", "bgv", "lwe")
_LOWERING = "--ckks-decompose-relinearize --ckks-to-lwe --lwe-decompose --lwe-to-polynomial"


class _HeirParser(LocatingParser):
    def parse_optional_attribute(self) -> Attribute | None:
        """MLIR prints a typed attribute's type after it, even if it has stood inside as well."""
        symbol = self._current_token.text
        attribute = super().parse_optional_attribute()
        if symbol in _ENDS_IN_A_TYPE and self.parse_optional_punctuation(":"):
            self.parse_type()
        return attribute

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if name.partition(".")[0] in _SCHEME_DIALECTS:
            advice = f"lower it first, as with heir-opt {_LOWERING}"
            self.raise_error(f"cannot import '{name}': {advice}", self._name_offsets[-1])
        return super()._get_op_by_name(name)


def parse_heir(text: str, filename: str) -> ModuleOp:
    """Attributes of other dialects, such as a module's scheme parameters, are kept unread."""
    context = Context(allow_unregistered=True)
    for name, loader in get_all_dialects().items():
        if name not in (*_ATTRIBUTES, Arith.name):
            context.register_dialect(name, loader)
    arith = {op.name: op for op in (*Arith.operations, *CASTS)}
    context.load_dialect(Dialect(Arith.name, [*arith.values()], [*Arith.attributes]))
    for name, known in _ATTRIBUTES.items():
        ops: list[type[Operation]] = [op for op in OPS if op.dialect_name() == name]
        context.load_dialect(Dialect(name, ops, known))
    module = parse_mlir(context, text, filename, parser=_HeirParser)
    verify(module)
    return module
