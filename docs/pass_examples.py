"""A before-and-after example of a pass, from the lit test that has its name.

It is the first function there that the pass changes and that is short, or else the shortest.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner

from ren.driver import parse, print_ir, run_pipeline
from ren.driver.pipeline import MODULE, Pipeline, parse_pipeline, passes_named
from ren.errors import RenError
from ren.passes.registry import find_passes
from ren.tools import translate

ROOT = Path(__file__).resolve().parents[1]
MOST_LINES = 24


class Example(NamedTuple):
    test: Path
    step: str
    """The pass, with its options."""
    before: list[str]
    after: list[str]

    @property
    def length(self):
        return max(len(self.before), len(self.after))

    def cut(self):
        """Both texts, from just before their first difference if they are long."""
        pairs = enumerate(zip(self.before, self.after, strict=False))
        first = next((place for place, (old, new) in pairs if old != new), 0)
        start = 0 if self.length <= MOST_LINES or first < MOST_LINES // 2 else first - 2
        end = start + MOST_LINES
        for lines in (self.before, self.after):
            yield "\n".join(["..."] * (start > 0) + lines[start:end] + ["..."] * (len(lines) > end))


def commands(test):
    """The words of each command in its RUN lines."""
    script = "\n".join(re.findall(r"RUN:(.*)", test.read_text(encoding="utf-8")))
    script = script.replace("\\\n", "").replace("%S", shlex.quote(str(test.parent)))
    for line in script.splitlines():
        words = shlex.split(line)
        while "|" in words:
            yield words[: (bar := words.index("|"))]
            words = words[bar + 1 :]
        yield words


def flattened(pipeline):
    for item in pipeline.items:
        yield from flattened(item) if isinstance(item, Pipeline) else [item]


def passes_in(words):
    for word, following in zip(words, [*words[1:], ""], strict=True):
        flag, _, value = word.partition("=")
        if flag in ("-p", "--passes", "--pass-pipeline"):
            yield from flattened(parse_pipeline(value or following))
        elif flag.startswith("--") and find_passes(flag[2:]):
            yield from passes_named(flag[2:], value)


def input_of(test):
    """The file itself, or what its first command imports."""
    tool, *words = next(commands(test))
    if tool != "ren-translate":
        return test.read_text(encoding="utf-8")
    words = [str(test) if word == "%s" else word for word in words]
    return CliRunner().invoke(translate.main, [*words, "-o", "-"]).stdout


def cases(text):
    """A module for each top-level op that no other names, with those that it names."""
    for part in re.split(r"(?m)^// -----$", re.sub(r"(?m)^ *//(?! -----).*\n", "", text)):
        try:
            module = parse(part, allow_unregistered=True)
        except RenError:
            continue
        texts = [print_ir(op) for op in module.ops]
        names = [re.findall(r"@[\w.$]+", each) for each in texts]
        named = [
            {at for at, other in enumerate(names) if other and other[0] in own[1:]} - {place}
            for place, own in enumerate(names)
        ]
        for root in sorted(set(range(len(texts))).difference(*named)):
            kept = [root]
            for place in kept:
                kept += named[place].difference(kept)
            case = module.clone()
            for place, op in enumerate(list(case.ops)):
                if place not in kept:
                    case.body.block.erase_op(op, safe_erase=False)
            yield case


def lines_of(module):
    """Without the module around them, or comments."""
    text = print_ir(module).replace(f"{ROOT}/", "")
    # The last digits of a noise estimate depend on the order of its sums.
    text = re.sub(r"\d\.\d{12,}e-\d+", lambda found: f"{float(found[0]):.2e}", text)
    if wrapped := re.fullmatch(r"(?sm)(.*?)^builtin.module \{\n(.*)^\}\n*", text):
        text = wrapped[1] + re.sub(r"(?m)^  ", "", wrapped[2])
    return [line for line in text.splitlines() if line.strip() and not re.match(r" *//", line)]


def changes(test, info):
    runs = (list(passes_in(words)) for words in commands(test) if "ren-opt" in words[:2])
    for steps in runs:
        if info.target in (targets := [step.info.target for step in steps]):
            *earlier, step = steps[: targets.index(info.target) + 1]
            break
    else:
        return
    for module in cases(input_of(test)):
        try:
            run_pipeline(module, Pipeline(MODULE, tuple(earlier)))
            before = lines_of(module)
            run_pipeline(module, Pipeline(MODULE, (step,)))
        except RenError:
            continue
        if (after := lines_of(module)) and after != before:
            shown = str(step).replace(f"{ROOT}/", "")
            yield Example(test.relative_to(ROOT), shown, before, after)


def example_of(info, level):
    """None for another name of a pass. A test in the folder of its level comes first."""
    tests = (ROOT / "tests/lit").rglob(f"{info.name}.*")
    for test in sorted(tests, key=lambda path: (path.parent.name != level, path)):
        found = []
        for example in changes(test, info):
            if example.length <= MOST_LINES:
                return example
            found.append(example)
        if found:
            return min(found, key=lambda example: example.length)
    return None
