"""Cuts text into tokens and feeds them to lark's LALR parser.

No keyword is reserved: a word is one only where the parser can take that keyword next.
"""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import lark
from lark import Lark, Token, UnexpectedToken

from ren.dialects.low.attributes import DOTTED_NAME, WORD
from ren.dialects.low.text.literals import start_of
from ren.dialects.low.text.source import STRING, Fault
from ren.dialects.low.text.statements import OP_NAMES, Item, Statements
from ren.errors import did_you_mean

_VALUE = rf"%(?:{WORD}|[0-9]+)"
_VALUES = rf"(?>{_VALUE}(?:\s*,\s*{_VALUE})*)"
_PARENTHESES = r"\(\)"
for _ in range(8):
    _PARENTHESES = rf'\((?:[^()"]|{STRING}|{_PARENTHESES})*+\)'
_PATTERNS = {
    "RESULTS": rf"{_VALUES}\s*=",
    "VALUES": _VALUES,
    "OPERAND_TYPES": r":\s*\([^()]*\)",
    "ANGLED": rf"<\s*{DOTTED_NAME}\s*>",
    "PUNCTUATION": r"[(){}\[\]<>=:,|]|->",
    "TYPE": r"(?:reg|vector|low\.storage)\s*<[^<>(){}%]*(?:<[^<>(){}%]*>\s*)?>",
    "LOCATION": rf"loc\s*{_PARENTHESES}",
    "WORD": DOTTED_NAME,
    "NUMBER": r"-?(?:0x[0-9A-Fa-f]+|[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|inf)(?![\w.])",
    "SYMBOL": rf"@{WORD}",
    "LABEL": r"\^[A-Za-z0-9_$][A-Za-z0-9_$-]*",
    "STRING": STRING,
    "STRAY": r"[\w.%@^-]+|\S",
    "EOF": r"\Z",
}
_TOKEN = re.compile(r"\s*+(?:" + "|".join(f"(?P<{k}>{p})" for k, p in _PATTERNS.items()) + ")")
MAX_DEPTH = 60
"""Of regions and attributes together. Their generic form then fits the limit of MLIR text."""
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}
_END_OF_LINE = "_END_OF_LINE"
_DESCRIPTIONS = {
    **dict.fromkeys(("MNEMONIC", "RESULTS"), "an op"),
    "VALUES": "a value",
    "TYPE": "a type",
    "OPERAND_TYPES": "': (types)'",
    "ANGLED": "'<name>'",
    "WORD": "a name",
    "NUMBER": "a number",
    "SYMBOL": "a symbol",
    "LABEL": "a label",
    "STRING": "a string",
    "SIGNEDNESS": "'signed', 'unsigned'",
    _END_OF_LINE: "the end of the line",
}


def _build_parser(cache_file: Path | None) -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    cached = str(cache_file) if cache_file else False
    return Lark(grammar, parser="lalr", lexer="basic", transformer=Statements(), cache=cached)


@cache
def _parser() -> Lark:
    """Building the tables takes longer than all the rest of a short run, so they are cached.

    The cache is a pickle. It lies beside this module's bytecode, which is trusted as much.
    """
    grammar = Path(__file__).with_name("grammar.lark").read_bytes()
    suffix = f".{lark.__version__}-{zlib.crc32(grammar):08x}.tables"
    cache_file = Path(cache_from_source(__file__)).with_suffix(suffix)
    if cache_file.exists():
        return _build_parser(cache_file)
    draft = cache_file.with_suffix(f".{os.getpid()}")
    try:
        draft.parent.mkdir(exist_ok=True)
        draft.touch()
    except OSError:
        return _build_parser(None)
    draft.unlink()
    parser = _build_parser(draft)
    with suppress(OSError):
        draft.replace(cache_file)
    return parser


@cache
def _literals() -> dict[str, str]:
    """The terminals that are one fixed string, by that string."""
    return {t.pattern.value: t.name for t in _parser().terminals if t.pattern.type == "str"}


@lru_cache(maxsize=4096)
def _readings(word: str) -> tuple[str, ...]:
    """The terminals that a word may be, in order of preference."""
    keywords = [_literals()[word]] if word in _literals() else []
    choices = (each for each in _parser().terminals if each.pattern.type != "str")
    keywords += [each.name for each in choices if re.fullmatch(each.pattern.value, word)]
    number = ["NUMBER"] if word in ("inf", "nan") else []
    return (*keywords, *number, "WORD", "TYPE", "MNEMONIC")


def read_items(text: str) -> list[Item]:
    """What stands at the top level of a text without comments. Raises `Fault`."""
    parser: Any = _parser().parse_interactive()
    feed, choices, literals = parser.feed_token, parser.choices, _literals()
    asm_line: Token | None = None
    line_end = depth = 0
    token = previous = Token("", "", 0)
    try:
        for match in _TOKEN.finditer(text):
            kind = match.lastgroup or ""
            spelling, start = match[kind], match.start(kind)
            if asm_line and (
                match.end() > line_end
                or kind in ("LOCATION", "EOF")
                or (
                    spelling == "}"
                    and _END_OF_LINE in choices()
                    and _is_closed(text, asm_line, start)
                )
            ):
                if start < line_end < match.end():
                    raise Fault(line_end, "an asm instruction must be on one line")
                previous, token = token, Token(_END_OF_LINE, "", min(start, line_end))
                feed(token)
                asm_line = None
            if kind == "PUNCTUATION":
                kind = literals.get(spelling, "STRAY")
                if (depth := depth + _NESTING.get(spelling, 0)) > MAX_DEPTH:
                    raise Fault(start, f"brackets are nested too deeply: the limit is {MAX_DEPTH}")
            elif kind == "WORD":
                kind = _reading(spelling, choices())
            elif kind == "ANGLED":
                spelling, start = spelling[1:-1].strip(), start + 1
            elif kind == "EOF":
                break
            previous, token = token, Token(kind, spelling, start)
            if kind == "MNEMONIC":
                if spelling.startswith("low."):
                    raise _unknown_op(token)
                asm_line, line_end = token, text.find("\n", start) % (len(text) + 1)
            feed(token)
        previous, token = token, Token("$END", "", len(text.rstrip()))
        items: list[Item] = feed(token)
    except UnexpectedToken as error:
        raise _syntax_fault(token, previous, error.expected, asm_line) from None
    return items


def _reading(word: str, expected: Collection[str]) -> str:
    for kind in _readings(word):
        if kind in expected:
            return kind
    return "WORD"


def _is_closed(text: str, asm_line: Token, end: int) -> bool:
    """Whether no dictionary is open, so that a `}` must belong to the region around the line."""
    line = text[start_of(asm_line) : end]
    return line.count("{") == line.count("}")


def _unknown_op(name: Token) -> Fault:
    if name in OP_NAMES:
        return Fault(start_of(name), f"'{name}' must be at the top level of a file, with no result")
    return Fault(start_of(name), f"unknown op '{name}'{did_you_mean(name, OP_NAMES)}")


def _syntax_fault(
    token: Token, previous: Token, expected: set[str], asm_line: Token | None
) -> Fault:
    if token.type == "STRAY" and token == '"':
        return Fault(start_of(token), "this string does not end on its line")
    if asm_line and "." not in asm_line and did_you_mean(asm_line, OP_NAMES):
        return _unknown_op(asm_line)
    if previous.type == "TYPE" and previous in ("reg", "vector", "low.storage"):
        return Fault(start_of(previous), f"'{previous}<' starts a type that does not end in '>'")
    spellings = {name: f"'{text}'" for text, name in _literals().items() if "low." not in text}
    spellings = {**spellings, "RETURN": "an op", **_DESCRIPTIONS}
    *others, last = sorted({spellings[name] for name in expected if name in spellings}) or ["an op"]
    wanted = f"{', '.join(others)} or {last}" if others else last
    found = {"$END": "the end of the input", _END_OF_LINE: "the end of the line"}.get(token.type)
    hint = did_you_mean(token, (text for text, name in _literals().items() if name in expected))
    return Fault(
        start_of(token), f"expected {wanted}, but found {found or repr(token.value)}{hint}"
    )
