"""xdsl's parser of MLIR text, with a source position on every op and every error."""

from __future__ import annotations

import re
import struct
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, Self

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    Builtin,
    DictionaryAttr,
    FileLineColLoc,
    IntAttr,
    IntegerType,
    LocationAttr,
    ModuleOp,
    StringAttr,
    UnknownLoc,
    UnregisteredOp,
)
from xdsl.ir import (
    Attribute,
    AttributeInvT,
    Block,
    BlockArgument,
    Operation,
    Region,
    SSAValue,
    TypeAttribute,
)
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.irdl import IRDLOperation
from xdsl.parser import ForwardDeclaredValue, Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import MultipleSpansParseError, ParseError, VerifyException
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ren.dialects.standard.affine_syntax import SemiAffineParser
from ren.driver.context import OWN_DIALECTS, find_dialect, op_names
from ren.driver.mlir_aliases import AliasParser
from ren.driver.mlir_lexer import Lexer
from ren.driver.mlir_numbers import NumberParser
from ren.driver.mlir_resources import ResourceParser
from ren.errors import Diagnostic, Location, RenError, did_you_mean

MAX_REGION_DEPTH = 64
MAX_INTEGER_WIDTH = 1 << 16

_ARROW_AT_END = re.compile(r"->\s*\Z")
# xdsl's attributes and ops answer text that they did not foresee with any of these.
_REFUSALS = (
    VerifyException,
    ArithmeticError,
    AssertionError,
    LookupError,
    NotImplementedError,
    ValueError,
    struct.error,
)


def parse_mlir(
    context: Context,
    text: str,
    filename: str,
    first_line: int = 1,
    *,
    one_op: bool = False,
    parser: type[LocatingParser] | None = None,
) -> ModuleOp:
    """The module in `text`, or its ops in a new one. `one_op` insists on a single top-level op."""
    lines = _Lines(text, filename, first_line)
    try:
        return (parser or LocatingParser)(context, text, lines).parse_top_level(one_op)
    except ParseError as error:
        notes = []
        if isinstance(error, MultipleSpansParseError):
            for span, remark in error.refs:
                message = remark or (error.ref_text or "").rstrip(":")
                notes.append(Diagnostic(message, lines.locate(span.start), "note"))
        # A text that ends too early is at fault after its last token, not on a line below.
        place = lines.locate(min(error.span.start, len(text.rstrip())))
        raise RenError(Diagnostic(_wording(error.msg), place, notes=tuple(notes))) from None


def _wording(message: str) -> str:
    """xdsl's message, in the style of ours."""
    if stray := re.fullmatch("Unexpected character: ([^ -~])", message):
        # It may be invisible, or look like another.
        name = unicodedata.name(stray[1], "control character").lower()
        return f"unexpected character: U+{ord(stray[1]):04X} ({name})"
    return re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), message.rstrip("!."))


class _Lines:
    """Finds the line of an offset in logarithmic time; xdsl counts from the start of the text."""

    def __init__(self, text: str, filename: str, first_line: int) -> None:
        self._starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
        self._file = StringAttr(filename)
        self._first_line = first_line

    def locate(self, offset: int) -> Location:
        index = bisect_right(self._starts, offset) - 1
        return Location(self._file.data, self._first_line + index, offset - self._starts[index] + 1)

    def attribute(self, offset: int) -> FileLineColLoc:
        _, line, column = self.locate(offset)
        return FileLineColLoc(self._file, IntAttr(line), IntAttr(column))


class _ValueNames(dict[str, tuple[SSAValue, ...]]):
    """xdsl copies the names for each region, in quadratic time. We undo its additions instead."""

    def copy(self) -> Self:
        return self


class LocatingParser(AliasParser, NumberParser, ResourceParser):
    def __init__(self, context: Context, text: str, lines: _Lines) -> None:
        super().__init__(context, "")
        self._resume_from(ParserState(Lexer(Input(text, ""))))
        self.ssa_values = _ValueNames()
        self._lines = lines
        self._depth = 0
        self._location_end = -1
        self._name_offsets: list[int] = []
        self._dictionaries: list[dict[str, Attribute]] = []
        """Those that the op in hand has had in its text."""
        self._early_uses: dict[str, Span[str]] = {}
        find_dialect(context, Builtin.name)

    def parse_top_level(self, one_op: bool) -> ModuleOp:
        try:
            ops = self._parse_top_level_ops(one_op)
        except RecursionError:
            self.raise_error("types or attributes are nested too deeply")
        except _REFUSALS as error:
            self.raise_error(_reason(error))
        for name in self.forward_ssa_references:
            hint = did_you_mean(f"%{name}", self._names_near(self._early_uses[name]))
            self.raise_error(
                f"use of undeclared SSA value name '%{name}'{hint}", self._early_uses[name]
            )
        for name, (span, *_) in self.forward_block_references.items():
            self.raise_error(f"reference to an undefined block '^{name}'", span)
        if len(ops) == 1 and isinstance(ops[0], ModuleOp):
            return ops[0]
        module = ModuleOp(ops)
        if not one_op:
            module.location = self._lines.attribute(0)
        return module

    def _parse_top_level_ops(self, one_op: bool) -> list[Operation]:
        ops: list[Operation] = []
        while (token := self._current_token).kind is not Kind.EOF:
            if token.kind in (Kind.HASH_IDENT, Kind.EXCLAMATION_IDENT):
                self._define_alias()
            elif token.kind is Kind.FILE_METADATA_BEGIN:
                self._parse_file_metadata_dictionary()
            elif one_op and ops:
                self.raise_error("source must contain a single top-level operation, found more")
            else:
                expected = f"expected an operation, found '{token.text[:40]}'"
                ops.append(self.expect(self.parse_optional_operation, expected))
        if one_op and not ops:
            self.raise_error("source must contain a single top-level operation, found none")
        return ops

    def _names_near(self, use: Span[str]) -> set[str]:
        before = self.lexer.input.content[max(use.start - 5000, 0) : use.start]
        return {name for name in re.findall(r"%[\w$.-]+", before) if name != use.text}

    def parse_operation(self) -> Operation:
        depth = len(self._name_offsets)
        outer, self._dictionaries = self._dictionaries, []
        try:
            op = super().parse_operation()
        except _REFUSALS as error:
            offsets = self._name_offsets[depth:]
            self.raise_error(_reason(error), offsets[0] if offsets else None)
        offset = self._name_offsets.pop()
        if any(self._dictionaries) and type(op).__module__.startswith("xdsl."):
            self._keep_attributes(op, offset)
        self._dictionaries = outer
        if self._early_uses and op.regions:
            self._refuse_own_values(op, offset)
        if isinstance(op.location, UnknownLoc):
            op.location = self._lines.attribute(offset)
        return op

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        # xdsl asks twice for an argument's dictionary: before its location, and after it.
        is_repeat = self.pos == self._location_end
        entries = super().parse_optional_dictionary_attr_dict()
        if entries or not is_repeat:
            self._dictionaries.append(dict(entries))
        return entries

    def parse_optional_location(self) -> LocationAttr | None:
        if (location := super().parse_optional_location()) is not None:
            self._location_end = self.pos
        return location

    def _parse_builtin_dict_attr(self) -> DictionaryAttr:
        return DictionaryAttr(super().parse_optional_dictionary_attr_dict())

    def _keep_attributes(self, op: Operation, offset: int) -> None:
        """Some of xdsl's custom forms read a dictionary, and then drop it."""
        written = self._dictionaries
        if op.name in ("func.func", "llvm.func"):
            count = len(op.properties["function_type"].inputs)  # type: ignore[attr-defined]
            if not op.regions[0].blocks and any(written[:count]) and self._is_custom(offset):
                op.properties["arg_attrs"] = ArrayAttr(map(DictionaryAttr, written[:count]))
            return
        own = op.get_irdl_definition().properties if isinstance(op, IRDLOperation) else {}
        for name, value in (entry for entries in written for entry in entries.items()):
            if (
                name in own.keys() & op.properties
                and op.properties[name] == own[name].default_value
            ):
                op.properties[name] = value
            elif name not in op.properties:
                op.attributes.setdefault(name, value)

    def _is_custom(self, offset: int) -> bool:
        return self.lexer.input.content[offset] != '"'

    def _refuse_own_values(self, op: Operation, offset: int) -> None:
        """A name that the op's regions define was settled before the op could be its user."""
        for index, operand in enumerate(op.operands):
            if isinstance(operand, ForwardDeclaredValue) and not any(
                operand in waiting.values() for waiting in self.forward_ssa_references.values()
            ):
                self.raise_error(f"operand #{index} is defined inside the op that uses it", offset)

    def _parse_op_result_list(self) -> list[tuple[Span[str], int]]:
        results = super()._parse_op_result_list()
        self._name_offsets.append(self.pos)
        return results

    def _register_ssa_definition(
        self, name: str, values: Sequence[SSAValue], span: Span[str]
    ) -> None:
        super()._register_ssa_definition(name, values, span)
        for value in values:
            if isinstance(value, BlockArgument) and isinstance(value.location, UnknownLoc):
                value.location = self._lines.attribute(span.start)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        dialect, dot, _ = name.partition(".")
        if dot:
            find_dialect(self.ctx, dialect)
        stack = self._parser_state.dialect_stack
        found = self.ctx.get_optional_op(name, dialect_stack=stack)
        offset = self._name_offsets[-1]
        generic = not self._is_custom(offset)
        foreign = generic and dot and dialect not in OWN_DIALECTS
        if found is None or (issubclass(found, UnregisteredOp) and not foreign):
            known = op_names(self.ctx, name)
            known += [op.partition(".")[2] for op in known if op.partition(".")[0] in stack]
            hint = did_you_mean(name, known)
            if not generic:
                self.raise_error(f"custom op '{name}' is unknown{hint}", offset)
            if foreign and (not hint or dialect not in self.ctx.registered_dialect_names):
                hint = f"{hint or ';'} --allow-unregistered-dialect lets unknown ops through"
            self.raise_error(f"unregistered operation '{name}'{hint}", offset)
        return found

    def resolve_operand(
        self, operand: UnresolvedOperand, type: AttributeInvT
    ) -> SSAValue[AttributeInvT]:
        name = operand.operand_name
        if name not in self.ssa_values and name not in self.forward_ssa_references:
            self._early_uses[name] = operand.span
        return super().resolve_operand(operand, type)

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        if self._depth == MAX_REGION_DEPTH and self._current_token.kind is Kind.L_BRACE:
            self.raise_error(f"regions are nested too deeply: the limit is {MAX_REGION_DEPTH}")
        outer_names = len(self.ssa_values)
        self._depth += 1
        region = super().parse_optional_region(arguments)
        self._depth -= 1
        while len(self.ssa_values) > outer_names:
            self.ssa_values.popitem()
        return region

    def parse_comma_separated_list(
        self, delimiter: Any, parse: Callable[[], Any], context_msg: str = ""
    ) -> list[Any]:
        """MLIR lets the lone result type of an `scf` op go without parentheses."""
        is_bare = delimiter is self.Delimiter.PAREN and self._current_token.text != "("
        if is_bare and _ARROW_AT_END.search(self.lexer.input.content, self.pos - 200, self.pos):
            return [parse()]
        return super().parse_comma_separated_list(delimiter, parse, context_msg)

    def parse_affine_map(self) -> AffineMap:
        return SemiAffineParser(self._parser_state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return SemiAffineParser(self._parser_state).parse_affine_set()

    def _parse_block(self) -> Block:
        if self._current_token.kind is not Kind.CARET_IDENT:
            self.raise_error("expected an operation, a block label or '}'")
        return super()._parse_block()

    def parse_optional_type(self) -> TypeAttribute | None:
        start = self.pos
        try:
            self._prepare_symbol()
            parsed = super().parse_optional_type()
        except _REFUSALS as error:
            self.raise_error(_reason(error), start)
        if isinstance(parsed, IntegerType) and parsed.bitwidth > MAX_INTEGER_WIDTH:
            self.raise_error(f"integers are at most {MAX_INTEGER_WIDTH} bits wide", start)
        return parsed

    def parse_optional_attribute(self) -> Attribute | None:
        start = self.pos
        try:
            self._prepare_symbol()
            return super().parse_optional_attribute()
        except _REFUSALS as error:
            self.raise_error(_reason(error), start)


def _reason(error: Exception) -> str:
    if "integer string conversion" in str(error):  # As in the width of a type.
        return "a number has too many digits"
    return " ".join(str(error).split("\n")) or "this is not valid here"
