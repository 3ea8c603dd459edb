"""A node as a notebook shows it: the part of its graph that lies nearest to it."""

from __future__ import annotations

import shutil
import subprocess
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from html import escape

from ren.ir.dot import Dot, describe, shortened
from ren.ir.facts import MIXED, NodeLike
from ren.ir.op import STORAGE, Dense, Op
from ren.ir.walk import postorder

MAX_NODES = 200
_MAX_SOURCES = 32
_LAYOUT_SECONDS = 10
_LEFT_OUT = "..."


def mime_bundle(root: NodeLike) -> dict[str, str]:
    """A listing, and a drawing too if Graphviz is installed."""
    listing = to_text(root)
    if program := shutil.which("dot"):
        with suppress(OSError, subprocess.SubprocessError):
            drawn = subprocess.run(
                [program, "-Tsvg"],
                input=to_dot(root),
                capture_output=True,
                encoding="utf-8",
                timeout=_LAYOUT_SECONDS,
                check=True,
            )
            return {"text/plain": listing, "image/svg+xml": drawn.stdout}
    return {"text/plain": listing, "text/html": f"<pre>{escape(listing)}</pre>"}


def _nearest(root: NodeLike) -> list[NodeLike]:
    """Sources first. A kernel counts as the nodes of its body, which is drawn with it."""
    chosen, waiting, room = set(), deque([root]), MAX_NODES
    while waiting and room > 0:
        if (node := waiting.popleft()) not in chosen:
            chosen.add(node)
            room -= len(_nearest(node.arg)) if node.op is Op.KERNEL else 1
            waiting.extend(node.src[:_MAX_SOURCES])
    return postorder([root], lambda node: [source for source in node.src if source in chosen])


def _detail(node: NodeLike) -> str:
    match node.op, node.arg:
        case _, int(value):
            return str(value) if value.bit_length() <= 128 else f"({value.bit_length()} bits)"
        case Op.DEVICE, device:
            return str(device)
        case Op.ARG, argument:
            return str(argument.position)
        case Op.BUFFER, buffer:
            return f"{buffer.size} words{f' on {buffer.device}' if buffer.device else ''}"
        case Op.BUFFER_VIEW, window:
            return f"{window.size} words from {window.offset}"
        case Op.TABLE, table:
            return "dense" if isinstance(table, Dense) else f"X^{table.exponent}"
        case Op.CALL, call:
            return f"{call.routine.body.name}{'' if call.trips is None else f' x {call.trips}'}"
        case Op.RESULT, result:
            return str(result.position)
        case Op.TO_RING, conversion:
            return str(conversion.residue.value)
    return ""


def _label(node: NodeLike) -> list[str]:
    ring = node.facts.ring
    kind = "mixed rings" if ring is MIXED else describe(ring, node.facts.decided) if ring else ""
    return [shortened(f"{node.op.name} {_detail(node)}".rstrip()), kind]


def _sources(node: NodeLike, names: Mapping[NodeLike, str]) -> list[str]:
    shown = [names.get(source, _LEFT_OUT) for source in node.src[:_MAX_SOURCES]]
    return shown + [_LEFT_OUT] * (len(node.src) > _MAX_SOURCES)


def to_text(root: NodeLike) -> str:
    names: dict[NodeLike, str] = {}
    lines = []
    for node in _nearest(root):
        names[node] = f"%{len(names)}"
        (head, kind), sources = _label(node), ", ".join(_sources(node, names))
        lines.append(f"{names[node]} = {head}{sources and f' ({sources})'}{kind and f' : {kind}'}")
        if node.op is Op.KERNEL:
            lines += [f"    {line}" for line in to_text(node.arg).split("\n")]
    return "\n".join(lines)


def to_dot(root: NodeLike) -> str:
    dot = Dot()
    _draw(dot, root)
    return str(dot)


def _draw(dot: Dot, root: NodeLike) -> dict[NodeLike, str]:
    names: dict[NodeLike, str] = {}
    for node in _nearest(root):
        slots: dict[int, str] = {}
        if node.op is Op.KERNEL:
            with dot.cluster(["KERNEL"]):
                body = _draw(dot, node.arg)
            names[node] = body[node.arg]
            slots = {inner.arg: name for inner, name in body.items() if inner.op is Op.SLOT}
        else:
            names[node] = dot.vertex(_label(node), node.facts.decided, node.op in STORAGE)
        sources = _sources(node, names)
        for place, source in enumerate(sources):
            if source != _LEFT_OUT:
                label = str(place) if node.op in (Op.SUB, Op.WHERE) else ""
                ordering = node.op is Op.AFTER and place > 0
                dot.edge(source, slots.get(place, names[node]), label, ordering)
        if _LEFT_OUT in sources:
            dot.edge(dot.vertex([_LEFT_OUT]), names[node])
    return names
