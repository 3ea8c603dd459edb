"""Every kind of file, as people save it, gives the clean file's result."""

import io
import os
from pathlib import Path

import numpy as np
import pytest

import ren

ROOT = Path(__file__).parents[2]
NEGATE = """!p = !ring.poly<4, [17, 97], coeff>
func.func @f(%x: !p) -> !p {
  %y = ring.neg %x : !p
  func.return %y : !p
}
"""
AXPY = ROOT / "examples/loops/axpy.loom"
# A command line that ends with the file, the file's text, and how a comment starts in it.
FILES = {
    "ring": ("ren-run --device python --random 1", NEGATE, "//"),
    "ring to dot": ("ren-translate --to dot", NEGATE, "//"),
    "low": ("ren-run --device python --arg 2 --arg f64:1*4 --arg f64:3*4 --arg 4", AXPY, "//"),
    "heir": ("ren-translate --from heir", ROOT / "examples/heir/ntt.mlir", "//"),
    "loop": ("ren-translate --from loop-json", ROOT / "examples/loops/chain3.json", None),
    "poly": ("ren-run negate --device python --arg", "[\n  1, 2,\n  3, -4\n]\n", None),
    "machine": ("ren-opt axpy -p", ROOT / "ren/loops/machines/zen2.toml", "#"),
}
WAYS = {
    "CRLF and a mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "tabs, no last newline": lambda text: text.replace("  ", "\t").rstrip().encode(),
}
NAME = "Größe 多項式.txt"


def result_for(command, kind, data):
    Path("negate").write_text(NEGATE)
    Path("axpy").write_bytes(AXPY.read_bytes())
    Path(NAME).write_bytes(data)
    last = f'modulo-schedule{{machine="{NAME}"}}' if kind == "machine" else NAME
    result = command(FILES[kind][0], last)
    return result.exit_code, result.stdout, result.stderr


@pytest.mark.parametrize("kind", FILES)
def test_text(command, kind):
    _, source, comment = FILES[kind]
    text = source if isinstance(source, str) else source.read_text()
    clean = result_for(command, kind, text.encode())
    assert clean[0] == 0 and clean[1]
    for way, saved in WAYS.items():
        remark = f"{comment} Größe 多項式\n" if comment else ""
        assert result_for(command, kind, saved(text + remark)) == clean, way


@pytest.mark.parametrize("kind", FILES)
def test_an_empty_file_and_one_in_latin_1(command, kind):
    code, _, errors = result_for(command, kind, b"")
    # No IR at all is an empty module.
    assert (code, "error: " in errors) in ((1, True), (0, False)) and "internal" not in errors
    assert code == 1 or kind == "ring to dot"
    assert "byte 0xF6 is not valid UTF-8" in result_for(command, kind, b"// Gr\xf6\xdfe")[2]


@pytest.mark.parametrize("way", WAYS)
def test_the_python_api(tmp_path, way):
    (path := tmp_path / NAME).write_bytes(WAYS[way](NEGATE))
    for source in path, str(path), ren.parse_file(path), "\ufeff" + NEGATE.replace("\n", "\r\n"):
        (result,) = ren.compile(source, device="python").run(np.ones((2, 4), np.uint64))
        assert result.tolist() == [[16] * 4, [96] * 4]


@pytest.mark.parametrize("name", [NAME, os.fsdecode(b"Gr\xf6\xdfe")], ids=["UTF-8", "Latin-1"])
@pytest.mark.parametrize("form", ["", "--mlir-print-op-generic"])
def test_names_that_are_not_ascii_read_back(command, name, form):
    for text in NEGATE.replace("@f", '@"Größe"'), AXPY.read_text():
        Path(name).write_text(text, encoding="utf-8")
        printed = command(f"ren-opt --mlir-print-debuginfo {form}", name).stdout
        assert 'loc("Gr' in printed
        assert command("ren-opt", input=printed).stdout == command("ren-opt", name).stdout


def test_an_invisible_character_is_named(command):
    errors = command("ren-opt", input=NEGATE.replace("  ", "\xa0")).stderr
    assert ":3:1: error: unexpected character: U+00A0 (no-break space)" in errors


def test_escapes_in_the_name_of_a_loop(command):
    def drawn(name):
        text = f'{{"name": "{name}", "ops": []}}'
        return command("ren-translate --from loop-json --to dot", input=text)

    assert drawn(r"\u00f6\u0000").stdout.startswith('digraph "ö?" {')
    assert r":1:1: error: a string has the escape '\ud800'" in drawn(r"\ud800").stderr


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i1", "<u2", ">i4", ">u8"])
def test_arrays(command, dtype, order):
    expected = (0, "[1648, 1647, 1646, 1549]\n", "")
    residues = np.array([[1, 2, 3, 15], [1, 2, 3, 3]], dtype, order=order)
    assert result_for(command, "poly", npy(residues)) == expected
    assert result_for(command, "poly", npy(np.array([1, 2, 3, 100], dtype))) == expected
    assert (
        command("ren-run negate --device python --arg -", input=npy(residues)).stdout == expected[1]
    )


def test_damaged_archives(command):
    np.savez_compressed(file := io.BytesIO(), x=np.arange(4))
    data = file.getvalue()
    entry, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    # The flag for encryption, two other methods of compression, and the directory's offset.
    for at, byte in (entry + 8, 1), (entry + 10, 12), (entry + 10, 77), (end + 17, 255):
        damaged = data[:at] + bytes([byte]) + data[at + 1 :]
        assert f"error: cannot read '{NAME}'" in result_for(command, "poly", damaged)[2]


@pytest.mark.parametrize("value", ["[" * 2000, "9" * 5000, "0x" + "f" * 5000], ids=range(3))
def test_a_machine_model_with_an_endless_value(command, value):
    errors = result_for(command, "machine", f"[resources]\nalu = {value}".encode())[2]
    assert ":1:1: error: a number is too long, or lists are nested too deeply" in errors


def test_a_machine_model_with_too_large_a_number(command):
    errors = result_for(command, "machine", b"[resources]\nalu = 1048577\n[registers]")[2]
    assert "must be from 1 to 1048576" in errors


def test_a_repeated_key_is_not_resolved_silently(command):
    text = FILES["loop"][1].read_text().replace('"expect"', '"edges": [], "expect"')
    assert (
        ":1:1: error: the JSON names 'edges' 2 times"
        in result_for(command, "loop", text.encode())[2]
    )
