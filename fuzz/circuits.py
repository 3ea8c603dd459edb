"""Random NumPy programs on ciphertexts. Each must have the precision that its circuit states."""

import numpy as np

from ren import Device, ckks
from support.numpy_programs import GIVEN, MAX_DEPTH, SHALLOW, errors_of, keys_for, random_program

SAMPLES, RUNS = 8, 2
_TRUE_REASONS = ("bits of precision", "raise value_bits")
_LONGEST = {"secure": 300, "chosen": 12, "deep": 4}
_PARAMS = {"given": GIVEN, "direct": GIVEN, "shallow": SHALLOW}
_DEEPEST = {"shallow": 24, "deep": 90}


class NumpyPrograms:
    """`way` says where the parameters come from, and whether there is a circuit at all.

    With "given" and "direct" they are one small insecure set, so that all cases share their code.
    "chosen" lets the compiler choose insecure ones, and interprets. "secure" is what users get.
    "shallow" and "deep" bootstrap: on one set with few levels, or as "chosen" does.
    """

    reductions = (lambda program: program.shortened(),)

    def __init__(self, way):
        self.way = way
        self.patience = 6 if way == "deep" else 1  # An interpreted bootstrap takes about a second.

    def make(self, seed):
        return random_program(seed, _LONGEST.get(self.way, 20), _DEEPEST.get(self.way, MAX_DEPTH))

    def check(self, program):
        precision = 8 + len(str(program.lines)) % 17
        precision += 12 * (self.way in _DEEPEST and precision % 3 == 0)  # Past one bootstrap's.
        options = {"security": 128 if self.way == "secure" else None}
        options["params"] = _PARAMS.get(self.way)
        try:
            circuit = ckks.compile(
                program, program.inputs[:SAMPLES], precision=precision, **options
            )
        except ValueError as error:
            if not any(reason in str(error) for reason in _TRUE_REASONS):
                raise
            return "refused"
        assert circuit.error <= 2.0**-precision
        if self.way == "direct":
            return self._check_directly(program, circuit)
        with Device.scope("python" if self.way in ("chosen", "deep") else "cpu"):
            if self.way in _PARAMS:
                secret, keys = keys_for(circuit.params)
            else:
                secret = ckks.SecretKey(circuit.params)
                keys = secret.public_keys(circuit)
            # The compiler has seen the first of these, and not the last.
            inputs = program.inputs[SAMPLES - 1 : SAMPLES - 1 + RUNS]
            error = max(errors_of(program, circuit, secret, keys, inputs))
        assert error <= circuit.error, f"off by {error:.3g}, but {circuit.error:.3g} was stated"
        return "right, with bootstraps" if circuit.bootstraps else "right"

    def _check_directly(self, program, circuit):
        """No precision is stated, and no constant is folded, so the bar is lower."""
        (secret, keys), arguments = keys_for(circuit.params), program.inputs[0]
        with keys:
            results = program(*map(keys.encrypt, arguments))
        for found, expected in zip(results, program(*arguments), strict=True):
            np.testing.assert_allclose(secret.decrypt(found), expected, 0, 2**-14, strict=True)
        return "right"

    def show(self, program):
        return str(program)
