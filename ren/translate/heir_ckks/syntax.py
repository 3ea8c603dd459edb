"""Reads the text that `heir-opt --mlir-to-ckks` prints, in custom or generic form.

HEIR's types say at which level and scale it would compute. Ren chooses both again, so of a type
only the name is kept.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar, Self

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, i64
from xdsl.ir import (
    Attribute,
    Data,
    Dialect,
    Operation,
    ParametrizedAttribute,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import irdl_attr_definition, traits_def
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ren.dialects import standard
from ren.driver.mlir_parser import LocatingParser, parse_mlir
from ren.driver.verify import verify

_HEIR_DIALECTS = ("ckks", "debug", "kernel", "lwe", "mod_arith", "polynomial", "preprocessing")
_OTHER_SCHEMES = ("bgv", "cggi")
_LIBRARY_TYPE = re.compile(r"= !(lattigo|openfhe)\.")


def _skip_parameters(parser: AttrParser) -> None:
    depth = 0
    while depth or parser._current_token.kind is Kind.LESS:
        if parser._current_token.kind is Kind.EOF:
            parser.raise_error("expected '>'")
        depth += {"<": 1, ">": -1}.get(parser._consume_token().text, 0)


class HeirType(ParametrizedAttribute, TypeAttribute):
    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        _skip_parameters(parser)
        return ()


def _type(name: str) -> type[HeirType]:
    return irdl_attr_definition(type("Type", (HeirType,), {"name": name}))


CIPHERTEXT, PLAINTEXT = _type("lwe.lwe_ciphertext"), _type("lwe.lwe_plaintext")
STORAGE, TRANSFORM = _type("preprocessing.storage"), _type("kernel.prepared_linear_transform")
KEYS = _type("lwe.lwe_public_key"), _type("lwe.lwe_secret_key")


def _entries(parser: AttrParser) -> dict[str, Attribute]:
    """Of `<name = value, ...>`. A bare word or a nested list is left out."""

    def entry() -> tuple[str, Attribute | None]:
        name = parser.parse_identifier()
        parser.parse_punctuation("=")
        if parser._current_token.kind is Kind.LESS:
            _skip_parameters(parser)
            return name, None
        if (value := parser.parse_optional_attribute()) is None:
            parser.parse_identifier()
        return name, value

    entries = parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, entry) or ()
    return {name: value for name, value in entries if value is not None}


@irdl_attr_definition
class SchemeParams(Data[DictionaryAttr]):
    name = "ckks.scheme_param"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> DictionaryAttr:
        return DictionaryAttr(_entries(parser))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_attribute(self.data)


def _defined(parser: Parser, operand: UnresolvedOperand) -> SSAValue:
    """The text does not give every operand's type."""
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        parser.raise_error(f"'{operand.span.text}' is not defined here", operand.span)
    return values[operand.index]


class HeirOp(Operation):
    """Any op of HEIR's own: operands, `<properties>`, attributes, and types that end in its
    result's. Its handler checks what it is given."""

    traits = traits_def()
    UNNAMED_RESULTS: ClassVar = {
        "preprocessing.empty": STORAGE,
        "kernel.prepare_linear_transform": TRANSFORM,
    }
    """Their text has the type's parameters alone."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        written, properties = [], dict[str, Attribute]()
        while operand := parser.parse_optional_unresolved_operand():
            written.append(operand)
            if not parser.parse_optional_punctuation(","):
                break
        square, index = parser.Delimiter.SQUARE, parser.parse_unresolved_operand
        written += parser.parse_optional_comma_separated_list(square, index) or ()
        if parser.parse_optional_keyword("site"):
            properties["site_id"] = IntegerAttr(parser.parse_integer(), i64)
            _skip_parameters(parser)
        properties |= _entries(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        results = [cls._parse_type(parser)]
        # Those of a rotation follow its step's type.
        attributes |= parser.parse_optional_attr_dict()
        while parser._current_token.text in (",", ":", "->"):
            parser._consume_token()
            results = [cls._parse_type(parser)]
        return cls.create(
            operands=[_defined(parser, each) for each in written],
            result_types=[] if cls.name in ("preprocessing.store", "debug.validate") else results,
            properties=properties,
            attributes=attributes,
        )

    @classmethod
    def _parse_type(cls, parser: Parser) -> Attribute:
        if parser._current_token.kind is Kind.LESS:
            _skip_parameters(parser)
            return cls.UNNAMED_RESULTS.get(cls.name, STORAGE)()
        listed = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, parser.parse_type
        )
        return parser.parse_type() if listed is None else ArrayAttr(listed)


@lru_cache(maxsize=64)
def _op(name: str) -> type[HeirOp]:
    return type("Op", (HeirOp,), {"name": name})


class _HeirParser(LocatingParser):
    def parse_top_level(self, one_op: bool) -> ModuleOp:
        if found := _LIBRARY_TYPE.search(self.lexer.input.content):
            advice = f"leave out --scheme-to-{found[1]}"
            self.raise_error(f"cannot import calls of a library; {advice}", found.start(1))
        return super().parse_top_level(one_op)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        dialect = name.partition(".")[0]
        if dialect in _OTHER_SCHEMES:
            advice = "only CKKS programs run; use heir-opt --mlir-to-ckks"
            self.raise_error(f"cannot import '{name}': {advice}", self._name_offsets[-1])
        if dialect in _HEIR_DIALECTS:
            return _op(name)
        return super()._get_op_by_name(name)


def parse_heir(text: str, filename: str) -> ModuleOp:
    """In a context of its own, since Ren's `ckks` is another dialect of the same name."""
    context = Context(allow_unregistered=True)
    ours: list[Any] = [CIPHERTEXT, PLAINTEXT, STORAGE, TRANSFORM, *KEYS, SchemeParams]
    loaders = get_all_dialects() | standard.LOADERS
    for name in _HEIR_DIALECTS:
        known = [each for each in ours if each.name.startswith(f"{name}.")]
        loaders[name] = partial(Dialect, name, [], known)
    for name, loader in loaders.items():
        context.register_dialect(name, loader)
    module = parse_mlir(context, text, filename, parser=_HeirParser)
    verify(module)
    return module
