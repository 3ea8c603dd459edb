"""Runs the examples in README.md and docs/*.md, each page in a scratch folder that has examples/.

A page's `python` blocks run in order in one namespace. In a `console` block, bash runs each line
that starts with `$ ` (with the lines that `\\` or a here-document joins to it). It must succeed,
and the lines after it must appear in its output or errors, in order; `...` stands for anything.

`<!-- needs: tenseal, cc|gcc -->` names packages or programs without which a page is skipped.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.tools import missing

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```(python|console)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(
    r"^\$ ([^\n]*<<-? ?'?(\w+)'?[^\n]*\n.*?^\2$|(?:\\\n|[^\n])*)(.*?)(?=^\$ |\Z)",
    re.MULTILINE | re.DOTALL,
)
# Runs the blocks that it is sent, so that what one page registers cannot reach another.
PYTHON = """
import ast, os, sys, types
sys.modules["__main__"] = page = types.ModuleType("__main__")
for request in sys.stdin:
    exec(compile(*ast.literal_eval(request), "exec"), vars(page))
    os.write(int(sys.argv[1]), b".")
"""


def is_installed(name):
    return bool(shutil.which(name) or (name.isidentifier() and find_spec(name)))


def first_missing_line(expected, output):
    position = 0
    for line in expected.splitlines():
        pattern = ".*?".join(map(re.escape, line.strip().split("...")))
        if not (found := re.compile(pattern).search(output, position)):
            return line
        position = found.end()
    return None


def run_console(block, **where):
    for command, _, expected in COMMAND.findall(block):
        done = subprocess.run(
            ["bash", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
            **where,
        )
        assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        lost = first_missing_line(expected, done.stdout)
        assert lost is None, f"$ {command}\n{done.stdout}\ndoes not show: {lost}"


def run_page(page, folder):
    text = page.read_text(encoding="utf-8")
    for needs in re.findall(r"<!-- needs: (.*?) -->", text):
        for need in needs.split(","):
            if not any(map(is_installed, need.strip().split("|"))):
                missing(need.strip())
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    where = {"cwd": folder, "env": os.environ | {"PATH": path}}
    replies, reply_end = os.pipe()
    command = [sys.executable, "-c", PYTHON, str(reply_end)]
    with (
        open(replies, "rb", buffering=0) as reply,
        subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[reply_end], **where) as python,
    ):
        os.close(reply_end)
        for match in BLOCK.finditer(text):
            indent, language, block = match.groups()
            block = re.sub(f"(?m)^{indent}", "", block)
            if language == "console":
                run_console(block, **where)
                continue
            line = text.count("\n", 0, match.start(3))
            request = "\n" * line + block, str(page)
            python.stdin.write(f"{request!r}\n".encode())
            python.stdin.flush()
            assert reply.read(1), f"the block at {page.name}:{line} failed; see the captured errors"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    run_page(page, tmp_path)


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose_of(target))
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{file}#{anchor}"


@pytest.mark.parametrize(
    "text",
    [
        "```python\nx = 1\n```\n```python\nassert x == 2\n```",
        "```console\n$ false\n```",
        "```console\n$ echo a; echo b\nb\na\n```",
        "```console\n$ cat <<'END'\na\nEND\na\na\n```",
    ],
)
def test_a_wrong_example_is_noticed(text, tmp_path):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError):
        run_page(tmp_path / "page.md", tmp_path)
