"""The `!name` and `#name` of MLIR text: aliases, and the types and attributes of dialects."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import accumulate

from xdsl.context import Context
from xdsl.parser import Parser
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from ren.driver.context import find_dialect
from ren.errors import did_you_mean

MAX_ALIAS_GROWTH = 1 << 20
MAX_ALIAS_DEPTH = 64

_ALIAS = re.compile(r"[!#][\w$.-]+")
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"|//.*|->|[][<>{}()]')
"""Or something that only seems to hold one."""
_NESTING = dict.fromkeys("[<{(", 1) | dict.fromkeys("]>})", -1)


class AliasParser(Parser):
    def __init__(self, context: Context, text: str) -> None:
        super().__init__(context, text)
        self._early_aliases: set[str] = set()
        self._alias_lengths: dict[str, int] = {}
        self._alias_depths: dict[str, int] = {}

    def _define_alias(self) -> None:
        token = self._current_token
        if token.text in self._early_aliases:
            self._early_aliases.remove(token.text)
            del self.attribute_aliases[token.text]
        elif token.text in self.attribute_aliases:
            self.raise_error(f"redefinition of alias '{token.text}'")
        self._parse_alias_def()  # type: ignore[no-untyped-call]
        self._measure_alias(token.span)

    def _measure_alias(self, name: Span[str]) -> None:
        """Each alias may use the one before, and so deepen or even double what must be walked."""
        written = self.lexer.input.content[name.end : self.pos]
        used = _ALIAS.findall(written)
        growth = sum(self._alias_lengths.get(each, 0) for each in used)
        if growth > MAX_ALIAS_GROWTH:
            problem = f"the aliases in this one stand for more than {MAX_ALIAS_GROWTH} characters"
            self.raise_error(problem, name)
        depth = max(accumulate((_NESTING.get(b, 0) for b in _BRACKET.findall(written)), initial=0))
        depth += max((self._alias_depths.get(each, 0) for each in used), default=0)
        if depth > MAX_ALIAS_DEPTH:
            problem = f"this alias is nested too deeply: the limit is {MAX_ALIAS_DEPTH}"
            self.raise_error(problem, name)
        self._alias_lengths[name.text], self._alias_depths[name.text] = len(written) + growth, depth

    def _prepare_symbol(self) -> None:
        """If a `!name` or `#name` comes next, see that it is known."""
        token = self._current_token
        if token.kind is not Kind.EXCLAMATION_IDENT and token.kind is not Kind.HASH_IDENT:
            return
        symbol = token.text
        if symbol in self.attribute_aliases:
            return
        sigil, name = symbol[0], symbol[1:]
        if "." in name or self.lexer.input.at(token.span.end) == "<":
            find_dialect(self.ctx, name.partition(".")[0])
            find = self.ctx.get_optional_type if sigil == "!" else self.ctx.get_optional_attr
            if "." in name and find(name) is None:
                loaded = self.ctx.loaded_types if sigil == "!" else self.ctx.loaded_attrs
                hint = did_you_mean(symbol, (sigil + known.name for known in loaded))
                if name.partition(".")[0] in ("lwe", "mod_arith", "polynomial", "rns"):
                    hint = "; import HEIR's text with ren-translate --from heir"
                self.raise_error(f"'{symbol}' is not registered{hint}")
        elif symbol in self._location_aliases:
            # mlir-opt defines the aliases of locations at the end of the file.
            self._resume_from(self._location_aliases.pop(symbol))
            self.attribute_aliases[symbol] = self.parse_attribute()
            self._early_aliases.add(symbol)
            self._resume_from(token.span.start)
        else:
            hint = did_you_mean(symbol, self.attribute_aliases)
            self.raise_error(f"undefined symbol alias '{symbol}'{hint}")

    @cached_property
    def _location_aliases(self) -> dict[str, int]:
        definitions = re.finditer(r"^(#\w+) *= *(?=loc\()", self.lexer.input.content, re.MULTILINE)
        return {definition[1]: definition.end() for definition in definitions}
