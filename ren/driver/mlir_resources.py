"""The `{-# ... #-}` at the end of MLIR text, and the names that refer to its blobs."""

from __future__ import annotations

import re
from functools import cached_property

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

_BLOB = re.compile(r'(?<![\w$.])([\w$.]+)\s*:\s*"(0x\w*)"')


class ResourceParser(Parser):
    @cached_property
    def _blobs(self) -> dict[str, str]:
        return dict(_BLOB.findall(self.lexer.input.content.rpartition("{-#")[2]))

    @cached_property
    def _handles(self) -> dict[tuple[str, str], str]:
        return {}

    def _parse_dialect_resource_handle(
        self, dialect_name: str, interface: OpAsmDialectInterface
    ) -> str:
        """xdsl keeps the blobs of all files together, so a name that another has must change.

        xdsl itself would change it anew at each mention, and so part it from its blob.
        """
        name = self.parse_identifier(context_msg=" for resource handle")
        if (dialect_name, name) not in self._handles:
            is_known = interface.lookup(name) == self._blobs.get(name, "")
            handle = name if is_known else interface.declare_resource(name)
            self._handles[dialect_name, name] = handle
        return self._handles[dialect_name, name]

    def _parse_external_resources(self) -> None:
        """They are other tools' business, apart from a reproducer, which is read from the text."""
        self.parse_comma_separated_list(self.Delimiter.BRACES, self._skip_resource)

    def _skip_resource(self) -> None:
        self._consume_token()
        self.parse_punctuation(":")
        if self._current_token.kind is Kind.L_BRACE:
            self._parse_external_resources()
        else:
            self._consume_token()
