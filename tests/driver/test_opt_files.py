"""Reading what people save, and writing without losing anything."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ren.driver import parse
from ren.errors import RenError
from ren.support import files

TEXT = '// Größe\nfunc.func @f() attributes {a = "b"} {\n  return\n}'
REN_OPT = Path(sys.executable).with_name("ren-opt")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_encodings_and_line_ends(opt, encoding, newline):
    data = TEXT.replace("\n", newline).encode(encoding)
    Path("saved.loom.txt").write_bytes(data)
    expected = opt(input=TEXT).stdout
    assert "@f" in expected
    assert opt("saved.loom.txt").stdout == opt(input=data).stdout == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"// ok\r\n// Gr\xf6\xdfe", "<stdin>:2:6: error: byte 0xF6 is not valid UTF-8"),
        (b"\x7fELF\x02\x00", "<stdin>:1:6: error: found a zero byte"),
        (b"ML\xefR\x01", "is MLIR bytecode"),
        ("module {" * 5000, "regions are nested too deeply"),
        ("#a = " + "[" * 5000, "nested too deeply"),
        ("#a = " + "9" * 5000, "<stdin>:1:6: error: an integer literal has too many digits"),
        ("#a = 1.0e999 : i8", "<stdin>:1:"),
        ('#a = "open', "<stdin>:1:"),
        ("func.func @f() {\n\n\n", "<stdin>:1:17: error: expected an operation"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_input(opt, data, message):
    result = opt(input=data)
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr) < 1500


def test_damaged_text_gets_a_located_error_or_is_accepted():
    text = """!t = tensor<2xi32>
    func.func @f(%a: i32, %n: index, %c: i1) -> (i32, !t) {
      %k = arith.constant dense<[1, 2]> : !t
      %r = scf.for %i = %n to %n step %n iter_args(%x = %a) -> (i32) {
        %y = "arith.addi"(%x, %a) {note = [1.5 : f32, @f]} : (i32, i32) -> i32
        scf.yield %y : i32
      }
      cf.cond_br %c, ^done(%r : i32), ^done(%a : i32)
    ^done(%z: i32):
      %p:2 = func.call @f(%z, %n, %c) : (i32, index, i1) -> (i32, !t)
      return %p#0, %k : i32, !t
    }"""
    parse(text)
    tokens = re.findall(r"[%^@!#]?[\w.]+|\s+|.", text)
    rng = random.Random(1)
    for _ in range(400):
        damaged = list(tokens)
        damaged[rng.randrange(len(tokens))] = rng.choice(["", rng.choice(tokens)])
        try:
            parse("".join(damaged))
        except RenError as error:
            assert all(diagnostic.location for diagnostic in error.diagnostics)


def test_the_size_limit(opt, monkeypatch):
    monkeypatch.setattr(files, "MAX_INPUT_BYTES", 10)
    assert "larger than the limit" in opt(input=TEXT).stderr


def test_the_caret_follows_tabs_and_wide_characters(opt):
    line = '\t"test.op"() {a = "多項式"}\t: () -> oops'
    _, shown, caret = opt(input=line).stderr.splitlines()
    assert shown == line
    assert caret == "\t" + " " * 26 + "\t" + " " * 8 + "^"


def test_an_output_keeps_its_link_and_its_mode(opt):
    Path("real").write_text(TEXT)
    Path("real").chmod(0o640)
    Path("link").symlink_to("real")
    Path("source").write_text(TEXT)
    assert opt("source", "-o", "link").exit_code == 0
    assert Path("real").read_text().startswith("builtin.module")
    assert Path("link").is_symlink()
    assert Path("real").stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["link", "real", "source"]


@pytest.mark.parametrize("text", ["nonsense", f"{TEXT}\n// -----\nnonsense"])
def test_a_failed_run_leaves_the_output_alone(opt, text):
    Path("old").write_text("precious")
    for output in ("old", "new"):
        assert opt("--split-input-file", "-o", output, input=text).exit_code == 1
    assert os.listdir() == ["old"]
    assert Path("old").read_text() == "precious"


def test_a_failed_write_leaves_no_draft(opt, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    Path("old").write_text("precious")
    monkeypatch.setattr(os, "replace", refuse)
    assert "No space left" in opt("-o", "old", input=TEXT).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_output_to_streams(opt):
    assert "@f" in opt("-o", "/dev/stdout", input=TEXT).stdout
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert opt("-o", "pipe", input=TEXT).exit_code == 0
    assert b"@f" in os.read(reader, 1000)
    os.close(reader)


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([REN_OPT], input=TEXT.encode(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (1, b"")
