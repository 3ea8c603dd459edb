"""Making a failing case smaller for as long as it fails in the same way."""

import re
from time import monotonic

from fuzz.mutation import TOKEN


def shrink(case, reductions, still_fails, seconds):
    """Each of `reductions` gives the variants of a case that are smaller in one way."""
    deadline, start = monotonic() + seconds, None
    while case != start:
        start = case
        for reduction in reductions:
            # What failed before the last success is unlikely to work now, so go on from there.
            position, variants = 0, list(reduction(case))
            while position < len(variants) and monotonic() < deadline:
                if still_fails(variants[position]):
                    case = variants[position]
                    variants = list(reduction(case))
                else:
                    position += 1
    return case


def without_runs(parts, longest=None):
    """`parts` with a run cut out of it: halves first, and single parts last, from the end."""
    size = longest or max(len(parts) // 2, 1)
    while size:
        for start in reversed(range(0, len(parts), size)):
            yield parts[:start] + parts[start + size :]
        size //= 2


def _fewer_lines(case):
    for lines in without_runs(case.text.splitlines(keepends=True)):
        yield case._replace(text="".join(lines))


def _bypassed_ops(case):
    """The users of an op read its operand instead."""
    for line in reversed(list(re.finditer(r"(?m)^ *(%[\w-]+) = .*?(%[\w-]+).*\n", case.text))):
        rest = case.text[: line.start()] + case.text[line.end() :]
        yield case._replace(text=re.sub(rf"{line[1]}(?![\w-])", line[2], rest))


def _fewer_tokens(case):
    tokens = TOKEN.findall(case.text)
    for rest in without_runs(tokens, 4) if len(tokens) < 1000 else ():
        yield case._replace(text="".join(rest))


TEXT_REDUCTIONS = (_fewer_lines, _bypassed_ops, _fewer_tokens)
