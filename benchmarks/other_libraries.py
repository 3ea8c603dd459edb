"""Times a multiply and a rotation in OpenFHE, and prints the seconds as JSON.

    python other_libraries.py N DIGITS BITS...

It stands alone because OpenFHE's wheel needs Python 3.10, where Ren does not run. OpenFHE does not
take given primes, so only the degree, the number of limbs and their widths are matched. It
adds its own special primes, and chooses the number of digits too if that is 0.
"""

import json
import sys
from time import perf_counter

VALUES = [0.5, 0.25, 0.125, 1.0]


def openfhe(n, digits, bits):
    import openfhe as fhe

    parameters = fhe.CCParamsCKKSRNS()
    parameters.SetSecurityLevel(fhe.SecurityLevel.HEStd_NotSet)
    parameters.SetRingDim(n)
    parameters.SetMultiplicativeDepth(len(bits) - 1)
    parameters.SetNumLargeDigits(digits)
    parameters.SetFirstModSize(bits[0])
    parameters.SetScalingModSize(bits[1] - (bits[0] == bits[1]))  # It wants the first to be wider.
    parameters.SetScalingTechnique(fhe.ScalingTechnique.FIXEDMANUAL)
    context = fhe.GenCryptoContext(parameters)
    for feature in ("PKE", "KEYSWITCH", "LEVELEDSHE"):
        context.Enable(getattr(fhe.PKESchemeFeature, feature))
    keys = context.KeyGen()
    context.EvalMultKeyGen(keys.secretKey)
    context.EvalRotateKeyGen(keys.secretKey, [1])
    plain = context.MakeCKKSPackedPlaintext([value / 4 for value in VALUES])
    a, b = (context.Encrypt(keys.publicKey, plain) for _ in range(2))

    def first_slot(ct):
        return context.Decrypt(ct, keys.secretKey).GetRealPackedValue()[0]

    return {
        "multiply": (lambda: context.Rescale(context.EvalMult(a, b)), first_slot, 1 / 64),
        "rotate": (lambda: context.EvalRotate(a, 1), first_slot, 1 / 16),
    }


def best_time(action, first_slot, expected):
    if abs(first_slot(action()) - expected) > 1e-3:
        raise SystemExit("wrong result")
    times = []
    while len(times) < 3 or sum(times) < 1:
        start = perf_counter()
        action()
        times.append(perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    n, digits, *bits = map(int, sys.argv[1:])
    work = openfhe(n, digits, bits)
    print(json.dumps({name: best_time(*parts) for name, parts in work.items()}))
