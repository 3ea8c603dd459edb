"""xdsl's lexer of MLIR text, with one regular expression for the commonest tokens."""

from __future__ import annotations

import re
from contextlib import suppress

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, StringLiteral
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

MAX_DIGITS, MAX_HEX_DIGITS = 4000, 3300
"""Enough for the largest ring's `Q`, and few enough for Python to print the number."""

_COMMON = re.compile(
    r"""(?:\s+|//[^\n]*)*+
        (?: (?P<BARE_IDENT>[A-Za-z_][\w$.]*)
          | (?P<PERCENT_IDENT>%(?:[0-9]+|[A-Za-z$._-][\w$.-]*))
          | (?P<punctuation>[][:,()<>=}]) )""",
    re.VERBOSE | re.ASCII,
)
_PUNCTUATION = {kind.value: kind for kind in Kind}


class Lexer(MLIRLexer):
    # xdsl's own pattern takes exponential time on a string that is never closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9a-fA-F]{2})*+"')

    def lex(self) -> MLIRToken:
        found = _COMMON.match(self.input.content, self.pos)
        if found is None or (group := found.lastgroup) is None:
            token = super().lex()
            most = MAX_HEX_DIGITS + 2 if token.text.startswith("0x") else MAX_DIGITS
            if token.kind is Kind.INTEGER_LIT and len(token.text) > most:
                limits = f"{MAX_DIGITS}, or {MAX_HEX_DIGITS} in hexadecimal"
                problem = f"an integer literal has too many digits: the limit is {limits}"
                raise ParseError(token.span, problem)
            return token
        start, self.pos = found.span(group)
        kind = _PUNCTUATION[found[group]] if group == "punctuation" else Kind[group]
        return Token(kind, Span(start, self.pos, self.input))

    def _lex_string_literal(self, start_pos: int) -> MLIRToken:
        """xdsl prints text that is not ASCII as escapes, and would read those back as bytes."""
        token = super()._lex_string_literal(start_pos)
        if token.kind is Kind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                StringLiteral.from_span(token.span).bytes_contents.decode()
                return Token(Kind.STRING_LIT, token.span)
        return token
