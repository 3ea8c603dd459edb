"""ren-translate on circuits: saved or as text, beside other functions, and for other machines."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ren
from ren import Device, ckks
from ren.ckks import wire
from ren.translate import circuits
from ren.translate.native import ObjectFile
from support.c_programs import c_main, run_c, save
from support.circuit_objects import described
from support.commands import command  # noqa: F401
from support.tools import require

TEXT = """!v = !ckks.ct<2>
func.func @shift(%x: !v {ckks.range = [-1.0, 1.0]}) -> !v attributes {ckks.security = "none"} {
  %y = ckks.add_plain %x {value = dense<[0.5, 1.5]> : tensor<2xf64>} : !v
  func.return %y : !v
}
"""
OTHERS = """func.func @twice(%a: i32) -> i32 { %b = arith.addi %a, %a : i32 func.return %b : i32 }
func.func private @hidden(%x: !v) -> !v { func.return %x : !v }
"""
CALL = """
static uint64_t keys[REN_SHIFT_KEYS_SIZE / 8], x[REN_SHIFT_ARGUMENTS_SIZE / 8];
static uint64_t y[REN_SHIFT_RESULTS_SIZE / 8];
struct ren_message_header header;
size_t size = REN_SHIFT_WORKSPACE_SIZE;
void *space = aligned_alloc(REN_ALIGNMENT, size);
if (fread(keys, sizeof keys, 1, stdin) + fread(x, sizeof x, 1, stdin) != 2) return 100;
if (ren_shift(keys, sizeof keys, x, sizeof x, y, sizeof y, space, size)) return 1;
memcpy(&header, y, sizeof header);
if (sizeof header != 64 || header.length != 2 || header.tolerance != 1.0 / 65536) return 101;
fwrite(y, sizeof y, 1, stdout);
"""


@pytest.fixture(autouse=True)
def _interpreted():
    with Device.scope("python"):
        yield


def check_shift(folder, headers=("shift",), more="", **tools):
    circuit = ckks.compile(TEXT)
    secret = ckks.SecretKey(circuit.params)
    keys, x = secret.public_keys(circuit), secret.encrypt([0.25, -1])
    given = wire.pack_keys(circuit, keys) + wire.pack_arguments(circuit, x)
    (y,) = wire.unpack(run_c(folder, c_main(headers, more + CALL), given, **tools), circuit.params)
    assert described(y) == described(circuit(keys, x))
    np.testing.assert_allclose(secret.decrypt(y), [0.75, 0.5], 0, 2**-16)


def test_a_saved_circuit_gives_the_object_of_its_text(command):  # noqa: F811
    ckks.save(ckks.compile(TEXT), "saved")
    from_text = command("ren-translate --to object", input=TEXT)
    assert command("ren-translate saved --to object -o shift.o --header shift.h").exit_code == 0
    assert Path("shift.o").read_bytes() == from_text.stdout_bytes
    assert "would replace the input" in command("ren-translate saved --to llvm -o saved").stderr
    check_shift(Path.cwd())


def test_the_other_commands_read_a_saved_circuit_too(command):  # noqa: F811
    ckks.save(circuit := ckks.compile(TEXT), "saved")
    printed = command("ren-run saved --device python --arg 0.25,-1").stdout
    assert json.loads(printed) == pytest.approx([0.75, 0.5], abs=2**-15)
    assert command("ren-opt saved").stdout.strip() == circuit.ir.strip()
    assert "would replace the input" in command("ren-opt saved -o saved").stderr


def test_the_assembly_holds_the_constants_too(tmp_path):
    compiled = ObjectFile(ren.parse(TEXT))
    (tmp_path / "shift.h").write_text(compiled.header())
    (tmp_path / "shift.s").write_text(compiled.assembly())
    subprocess.run([require("cc"), "-c", "shift.s"], cwd=tmp_path, check=True)
    check_shift(tmp_path)


def test_on_aarch64(tmp_path):
    save(ObjectFile(ren.parse(TEXT), triple="aarch64-linux-gnu"), tmp_path, "shift")
    check_shift(tmp_path, compiler=("aarch64-linux-gnu-gcc", "-static"), emulator=("qemu-aarch64",))


def test_both_sides_and_other_functions_in_one_cxx_program(tmp_path):
    module = ren.parse(TEXT + OTHERS)
    save(ObjectFile(module), tmp_path, "shift")
    save(ObjectFile(module, client=True), tmp_path, "encrypt")
    more = "if (twice(4) != 8 || ren_shift_encrypt0(0, 0, 0, 0, 0, 0, 0, 0) != 1) abort();"
    check_shift(tmp_path, ("shift", "encrypt"), more, compiler=("g++",))
    assert "hidden" not in (tmp_path / "shift.h").read_text()
    assert "twice" not in ObjectFile(module, entry="shift").header()
    assert "shift" not in ObjectFile(module, entry="twice").header()


def test_the_clients_object_says_nothing_of_the_constants():
    texts = TEXT, TEXT.replace("[0.5, 1.5]", "[1.5, 0.5]")
    first, second = (ObjectFile(ren.parse(text), client=True).llvm() for text in texts)
    assert first == second


def test_refusals(command, monkeypatch):  # noqa: F811
    circuit = ckks.compile(TEXT)
    ckks.save(ckks.SecretKey(circuit.params), "secret")
    ckks.save(circuit, "saved")
    Path("cut").write_bytes(Path("saved").read_bytes()[:-1])
    Path("shift.mlir").write_text(TEXT)
    Path("bare.mlir").write_text(TEXT.replace(" {ckks.range = [-1.0, 1.0]}", ""))
    Path("taken.mlir").write_text(TEXT.replace("@shift", "@status_text"))
    monkeypatch.setattr(circuits, "MAX_PLAINTEXT_BYTES", 8)
    for arguments, message in {
        "secret": "'secret' holds no circuit: its kind is 'secret key'",
        "cut": "'cut' is damaged or cut short",
        "bare.mlir": "bare.mlir:2:1: error:",
        "shift.mlir": "shift.mlir:2:1: error: the encoded constants of @shift take",
        "shift.mlir --entry shaft": "there is no function 'shaft'",
        "--client": "--client encrypts the arguments of a circuit, and the input has none",
    }.items():
        done = command(
            f"ren-translate --to object -o out.o {arguments}", input=OTHERS.split("\n")[0]
        )
        assert (done.exit_code, message in done.stderr) == (1, True), done.stderr
    monkeypatch.setattr(circuits, "MAX_PLAINTEXT_BYTES", 1 << 20)
    done = command("ren-translate taken.mlir --to object -o out.o --header out.h")
    assert "'ren_status_text' cannot be a name in C" in done.stderr
    assert not Path("out.o").exists()
