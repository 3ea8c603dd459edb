"""Pipelines of passes, and their text: `builtin.module(func.func(a{k=2 flag=false},b))`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.passes import ModulePass

from ren.driver.context import find_dialect, new_context, op_names
from ren.driver.options import configure, spell
from ren.errors import RenError, did_you_mean
from ren.passes.pipelines import PIPELINES
from ren.passes.registry import PassInfo, all_passes, find_passes

MODULE = "builtin.module"
ANY_OP = "any"
MAX_NESTING = 32

_NAME = re.compile(r"\s*([\w.$-]+)\s*")
_OPTIONS = re.compile(r"""\{((?:"[^"]*"|'[^']*'|\{[^{}]*\}|[^{}"'])*)\}\s*""")


@dataclass(frozen=True)
class Pass:
    """One place in a pipeline: a pass with its options set."""

    info: PassInfo
    configured: ModulePass

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def label(self) -> str:
        """As in `LowerOps (lower-ops)`."""
        return f"{self.info.title or self.name.title().replace('-', '')} ({self.name})"

    def __str__(self) -> str:
        options = spell(self.configured)
        return f"{self.name}{{{options}}}" if options else self.name


@dataclass(frozen=True)
class Pipeline:
    """What to run on each op that is named `anchor`."""

    anchor: str
    items: tuple[Pass | Pipeline, ...]

    def passes(self, outer: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Pass]]:
        """Each pass, after the anchors around it."""
        anchors = (*outer, self.anchor)
        for item in self.items:
            if isinstance(item, Pass):
                yield anchors, item
            else:
                yield from item.passes(anchors)

    def __str__(self) -> str:
        return f"{self.anchor}({','.join(map(str, self.items))})"


def look_up(name: str) -> tuple[PassInfo, ...]:
    """The pass of this name, or the passes of the pipeline of this name."""
    found = find_passes(name)
    if found is None:
        hint = did_you_mean(name, [*all_passes(), *PIPELINES])
        raise RenError(
            f"'{name}' does not refer to a registered pass or pass pipeline"
            + (hint or "; ren-opt --list-passes shows them all")
        )
    return found


def passes_named(name: str, options: str = "") -> list[Pass]:
    infos = look_up(name)
    if options.strip() and [info.name for info in infos] != [name]:
        raise RenError(f"'{name}' is a pipeline and has no options; name its passes to set theirs")
    return [Pass(info, configure(info.pass_class, info.name, options)) for info in infos]


def parse_pipeline(text: str, *, needs_anchor: bool = False) -> Pipeline:
    """Without `needs_anchor`, the outer `builtin.module(...)` may be left out."""
    reader = _Reader(text)
    items = reader.items(depth=0)
    if reader.position < len(text):
        raise reader.error("expected ',' or the end")
    match items:
        case (Pipeline() as only,) if needs_anchor or only.anchor == MODULE:
            return only
    if needs_anchor and text.strip():
        raise RenError(
            "expected pass pipeline to be wrapped with the anchor operation type, "
            f"e.g. '{MODULE}({text.strip()})'"
        )
    return Pipeline(MODULE, items)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def items(self, depth: int) -> tuple[Pass | Pipeline, ...]:
        if self._take(r"\s*(?=\)|$)"):
            return ()
        items = self._item(depth)
        while self._take(","):
            items += self._item(depth)
        return items

    def error(self, problem: str) -> RenError:
        line = re.sub(r"\s", " ", self.text)
        return RenError(f"{problem} in the pass pipeline\n{line}\n{' ' * self.position}^")

    def _item(self, depth: int) -> tuple[Pass | Pipeline, ...]:
        name = self._take(_NAME)
        if name is None:
            raise self.error("expected the name of a pass")
        if self._take(r"\("):
            if depth == MAX_NESTING:
                raise self.error(f"more than {MAX_NESTING} levels of nesting")
            _check_anchor(name[1])
            items = self.items(depth + 1)
            if not self._take(r"\)\s*"):
                raise self.error("expected ',' or ')'")
            return (Pipeline(name[1], items),)
        options = self._take(_OPTIONS)
        if options is None and self.text.startswith("{", self.position):
            raise self.error("missing closing '}' or quote after this '{'")
        return tuple(passes_named(name[1], options[1] if options else ""))

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        found = re.compile(pattern).match(self.text, self.position)
        if found:
            self.position = found.end()
        return found


def _check_anchor(name: str) -> None:
    if name in (MODULE, ANY_OP):
        return
    context = new_context()
    find_dialect(context, name.partition(".")[0])
    if context.get_optional_op(name) is None:
        hint = did_you_mean(name, [MODULE, *op_names(context, name)])
        if find_passes(name):
            hint = f"; the options of a pass go in braces, as in {name}{{...}}"
        raise RenError(f"a pass pipeline is anchored on '{name}', which is not an op{hint}")
