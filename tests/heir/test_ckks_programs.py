"""Whole programs through the real `heir-opt --mlir-to-ckks`, against NumPy.

`python -m benchmarks.heir --settings` runs each under every setting, encrypted at 128 bits.
"""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from benchmarks import heir_programs as programs
from benchmarks.heir_programs import MODELS, SETTINGS, Model, lowered
from ren import Device, ckks
from ren.errors import RenError, RenWarning
from ren.translate.heir import from_heir
from support.commands import command
from support.tools import missing

__all__ = ["command"]

SMALL = {
    "dot_product": [8],
    "distance": [16],
    "matrix_vector": [8, 8],
    "wide_matrix": [3, 13],
    "matrix_product": [2, 3, 1],
    "convolution": [4],
    "strided_convolution": [4, 2],
    "polynomial": [5],
    "exponential": [5],
    "tanh_layer": [8],
    "iteration": [4],
    "network": [8, 4, 2],
    "long_vectors": [70],
    "scalars": [],
    "relu": [4],
    "short_budget": [4],
}
NETWORK = programs.network(8, 4, 2)
SCALED = """
func.func @main(%w: tensor<4xf32>, %x: tensor<4xf32> {secret.secret}) -> tensor<4xf32> {
  %factor = arith.mulf %w, %w : tensor<4xf32>
  %y = arith.mulf %x, %factor : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""


@pytest.fixture(autouse=True)
def _interpreted():
    if not find_spec("heir"):
        missing("heir-py")
    with Device.scope("python"):
        yield


def decrypted(circuit, vectors):
    secret = ckks.SecretKey(circuit.params)
    keys = secret.public_keys(circuit)
    return secret.decrypt(circuit(keys, *map(keys.encrypt, vectors)))


def in_the_clear(circuit, vectors):
    return circuit.evaluate(*vectors)


def check(model, text, run=in_the_clear, **options):
    circuit = ckks.compile(from_heir(text), security=None, **options)
    arguments = model.arguments()
    found = run(circuit, [each.ravel() for each in arguments])
    assert found == pytest.approx(np.ravel(model.function(*arguments)), abs=model.tolerance)
    return circuit


@pytest.mark.parametrize("name", SMALL)
def test_a_program_decrypts_to_what_numpy_gives(name):
    """The programs take turns at the settings, and each is also read under the opposite one."""
    model, turn = MODELS[name](*SMALL[name]), [*SMALL].index(name) % len(SETTINGS)
    check(model, lowered(model, *SETTINGS[turn], slots=64), decrypted)
    check(model, lowered(model, *SETTINGS[~turn], slots=64))


def test_a_loop_is_bootstrapped_where_rens_levels_end():
    model = programs.short_budget(2)
    assert "ckks.bootstrap" in (text := lowered(model, slots=32))
    params = ckks.Params(4, slots=2, bootstrap=2, security=None)
    assert check(model, text, decrypted, params=params, precision=13).bootstraps == 1


@pytest.mark.parametrize(
    "options, then",
    [
        ("debug", []),
        ("use-public-key=false codegen-strategy=never-fold", ["--mlir-print-debuginfo"]),
        ("", ["--mlir-print-op-generic"]),
        ("", ["--ckks-to-lwe", "--mlir-print-local-scope"]),
    ],
)
def test_other_options_and_forms(options, then):
    check(NETWORK, lowered(NETWORK._replace(options=options), slots=32, then=then))


def test_a_rotation_of_the_programs_own():
    lines = [
        "%three = arith.constant 3 : index",
        "%result = tensor_ext.rotate %x, %three : tensor<8xf32>, index",
    ]
    model = programs.model([(8,)], (8,), lines, lambda x: np.roll(x, -3))
    assert check(model, lowered(model)).params.depth == 0


def test_without_samples_each_argument_may_be_anywhere_from_minus_one_to_one():
    circuit = ckks.compile(from_heir(lowered(programs.distance(256))))
    assert 2**circuit.params.value_bits >= 4 * 256


def test_packing_and_masks_leave_no_trace():
    ops = re.findall(r"= ckks\.(\w+)", str(from_heir(lowered(NETWORK, "openfhe"))))
    assert ops == ["matvec", "add_plain", "mul", "matvec", "add_plain"]


def test_heirs_primes_are_kept_when_asked_for_and_secure():
    text = lowered(NETWORK)
    stated = json.loads(re.search(r"Q = (\[.*?\])", text)[1])
    assert [*ckks.compile(from_heir(text, primes=True)).params.moduli] == stated
    with pytest.warns(RenWarning, match="other primes than HEIR's: .*128-bit security"):
        module = from_heir(re.sub(r"logN = \d+", "logN = 12", text), primes=True)
    assert ckks.compile(module).params.security == 128


def test_matrices_keep_their_shapes_on_the_command_line(command):
    model = programs.matrix_product(2, 3, 1)
    text = command("ren-translate --from heir", input=lowered(model, slots=32)).stdout
    Path("product.mlir").write_text(text.replace("security = 128 : i64", 'security = "none"'))
    done = command("ren-run product.mlir --device python --arg [[1,2,3],[4,5,60]] --arg 7,8,9")
    assert np.array(json.loads(done.stdout)) == pytest.approx(np.array([[50], [608]]), abs=1e-4)


def test_clear_work_on_an_argument_needs_its_value(command):
    text = lowered(Model(SCALED, None, []), slots=32)
    refused = command("ren-translate --from heir", input=text)
    assert re.match(r".*:\d+:\d+: error: cannot import 'arith.mulf'.*--bind", refused.stderr)
    command("ren-translate --from heir --bind 0=[1,2,3,4] -o bound.mlir", input=text)
    assert ckks.compile("bound.mlir").evaluate([1, 1, -1, 0.5]).tolist() == [1, 4, -9, 8]


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--scheme-to-lattigo", "cannot import calls of a library; leave out --scheme-to-lattigo"),
        ("--mlir-elide-elementsattrs-if-larger=4", "needs the resource '__elided__'"),
    ],
)
def test_text_that_has_gone_too_far_is_refused(flag, message):
    with pytest.raises(RenError, match=rf"model.mlir:\d+:\d+: error: .*{message}"):
        from_heir(lowered(NETWORK, slots=32, then=[flag]), "model.mlir")


def test_running_a_program_that_heir_has_not_lowered_says_so(command):
    Path("source.mlir").write_text(programs.scalars().text)
    done = command("ren-run source.mlir --device python --arg 2 --arg 4")
    assert re.match(r"source.mlir:1:\d+: warning: .*not encrypted yet.*mlir-to-ckks", done.stderr)
    assert json.loads(done.stdout) == -5


def test_heirs_own_mistakes_are_kept():
    """The manual warns of this one, for as long as `heir-opt` adds the first two values."""
    lines = [
        "%zero = arith.constant dense<0.0> : tensor<4xf32>",
        "%result = linalg.reduce { arith.addf } ins(%x : tensor<2x4xf32>) "
        "outs(%zero : tensor<4xf32>) dimensions = [0]",
    ]
    text = lowered(programs.model([(2, 4)], (4,), lines, None), slots=32)
    assert ckks.compile(from_heir(text)).evaluate(2 ** np.arange(8)).tolist() == [1 + 2] * 4


def test_compile_points_to_the_importer():
    with pytest.raises(RenError, match="import HEIR's text with ren-translate --from heir"):
        ckks.compile(lowered(NETWORK, slots=32))
