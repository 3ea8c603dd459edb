"""Pictures of a loop: a Gantt chart in SVG, and the dependence graph for Graphviz."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from ren.loops.body import Arc, DepKind, LoopBody
from ren.loops.bounds import critical_cycle
from ren.loops.explain import verdict
from ren.loops.schedule import ModuloSchedule

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_MOST_ITERATIONS = 24
_WIDTH, _ROW, _HEAD, _FOOT, _LETTER = 960, 20, 62, 50, 7
_LINE_STYLES: dict[str, str] = {DepKind.ANTI: "dashed", DepKind.OUTPUT: "dotted"}


def gantt_chart(*loops: tuple[LoopBody, ModuloSchedule]) -> str:
    """For each loop, enough overlapping iterations to show prologue, kernel and epilogue."""
    parts, height = [], 0
    for body, schedule in loops:
        parts += [f'<g transform="translate(0 {height})">', *_chart(body, schedule), "</g>"]
        height += _HEAD + _ROW * len(body.ops) + _FOOT
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, _box(0, 0, _WIDTH, height, 'fill="white"'), *parts, "</svg>\n"])


def _chart(body: LoopBody, schedule: ModuloSchedule) -> Iterator[str]:
    ii, stages = schedule.ii, schedule.stages
    iterations = min(stages + 1, _MOST_ITERATIONS)
    labels = [f"{op.name} ({op.resource})" for op in body.ops]
    left = min(20 + _LETTER * max(map(len, labels), default=0), _WIDTH // 3)
    ends = [
        t + max(op.latency, op.occupancy) for t, op in zip(schedule.start, body.ops, strict=True)
    ]
    steps = iterations + max(stages - 1, -(-max(ends, default=0) // ii) - 1)
    scale = (_WIDTH - left - 20) / (steps * ii)
    step, bottom = ii * scale, _HEAD + _ROW * len(body.ops)

    title = f"{body.name}: II {ii} ({verdict(schedule)}), {stages} stages, length {schedule.length}"
    yield _text(10, 22, title, 'font-size="14" font-weight="bold"')
    if iterations >= stages:
        phases = {"prologue": (0, stages - 1), "kernel": (stages - 1, iterations)}
        for name, (begin, end) in (phases | {"epilogue": (iterations, steps)}).items():
            if name == "kernel":
                size = (end - begin) * step, bottom - _HEAD + 22
                yield _box(left + begin * step, _HEAD - 22, *size, 'fill="#eeeeee"')
            if end > begin:
                yield _text(
                    left + (begin + end) * step / 2, _HEAD - 8, name, 'text-anchor="middle"'
                )
    for tick in range(0, steps + 1, 1 + steps // 24):
        yield _box(left + tick * step, _HEAD, 0.5, bottom - _HEAD + 4, 'fill="#999999"')
        yield _text(left + tick * step, bottom + 17, str(tick * ii), 'text-anchor="middle"')
    for line, index in enumerate(sorted(range(len(ends)), key=schedule.start.__getitem__)):
        op, top = body.ops[index], _HEAD + line * _ROW
        yield _text(left - 8, top + 14, labels[index], 'text-anchor="end"')
        for iteration in range(iterations):
            x = left + (schedule.start[index] + iteration * ii) * scale
            fill = f'fill="{_COLOURS[iteration % len(_COLOURS)]}"'
            yield _box(x, top + 8, op.latency * scale, 4, f'{fill} opacity="0.5"')
            yield _box(x, top + 3, max(op.occupancy * scale, 1.5), _ROW - 6, fill)
    key = "Cycles. One colour to an iteration; a bar is an op's occupancy, a line its latency."
    yield _text(left, bottom + 37, key, 'fill="#555555"')


def _box(x: float, y: float, width: float, height: float, style: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" {style}/>'


def _text(x: float, y: float, words: str, style: str) -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(_printable(words))}</text>'


def _printable(words: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in words)


def dependence_graph(body: LoopBody, schedule: ModuloSchedule | None = None) -> str:
    """Edges show their delay and distance. Those of the critical cycle are red."""
    body.validate()
    critical = set(critical_cycle(body)[1])
    lines = [f"digraph {_quoted([body.name])} {{", "  node [shape=box];"]
    for index, op in enumerate(body.ops):
        label = [op.name, f"{op.resource}, latency {op.latency}"]
        if schedule is not None:
            label.append(
                f"start {schedule.start[index]}, stage {schedule.start[index] // schedule.ii}"
            )
        lines.append(f"  n{index} [label={_quoted(label)}];")
    for edge in body.edges:
        arc = Arc(edge.producer, edge.consumer, body.delay(edge), edge.distance)
        style = [f'label="{arc.delay}"']
        if edge.distance:
            style = [f'label="{arc.delay}, d={edge.distance}"', "constraint=false"]
        if edge.kind in _LINE_STYLES:
            style.append(f"style={_LINE_STYLES[edge.kind]}")
        if arc in critical:
            style.append("color=red")
        lines.append(f"  n{edge.producer} -> n{edge.consumer} [{', '.join(style)}];")
    return "\n".join([*lines, "}\n"])


def _quoted(lines: Sequence[str]) -> str:
    escaped = (_printable(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'
