"""Times a multiply and a rotation in OpenFHE or DESILO FHE, and prints the seconds as JSON.

    python other_libraries.py openfhe|desilofhe N BITS...

It stands alone because OpenFHE's wheel needs Python 3.10, where Ren does not run. Neither library
takes given primes, so only the degree and the number of limbs (and for OpenFHE their widths) are
matched. Each switches keys in its own default, hybrid way. It prints `{}` if it cannot match them.
"""

import json
import sys
from time import perf_counter

VALUES = [0.5, 0.25, 0.125, 1.0]


def openfhe(n, bits):
    import openfhe as fhe

    parameters = fhe.CCParamsCKKSRNS()
    parameters.SetSecurityLevel(fhe.SecurityLevel.HEStd_NotSet)
    parameters.SetRingDim(n)
    parameters.SetMultiplicativeDepth(len(bits) - 2)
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


def desilofhe(n, bits):
    import desilofhe as fhe

    if len(bits) < 4:
        return {}
    engine = fhe.Engine(max_level=len(bits) - 3, mode="cpu")  # Two limbs more than levels.
    if engine.slot_count != n // 2:
        return {}
    secret = engine.create_secret_key()
    relin = engine.create_relinearization_key(secret)
    rotation = engine.create_fixed_rotation_key(secret, 1)
    a, b = (engine.ntt(engine.encrypt(VALUES, secret)) for _ in range(2))

    def first_slot(ct):
        return engine.decrypt(ct, secret)[0].real

    return {
        "multiply": (lambda: engine.multiply(a, b, relin), first_slot, 0.25),
        "rotate": (lambda: engine.rotate(a, rotation), first_slot, 0.25),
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
    library, n, *bits = sys.argv[1:]
    work = {"openfhe": openfhe, "desilofhe": desilofhe}[library](int(n), list(map(int, bits)))
    print(json.dumps({name: best_time(*parts) for name, parts in work.items()}))
