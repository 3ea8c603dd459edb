"""One peer's bootstrap: `python -m benchmarks.bootstrap.peers NAME N SLOTS`."""

import sys

from benchmarks.bootstrap import LEVELS, SCALE_BITS, tell, timed, uniform

_RUNS = 2
_OPENFHE_SINE_LEVELS = 10


def best(action):
    """The least time, and that run's result."""
    return min((timed(action) for _ in range(_RUNS)), key=lambda each: each[0])


def lattigo(n, slots):
    """With its default stages and secret."""
    from ctypes import c_ulong

    import numpy as np

    from benchmarks.lattigo import Lattigo, _passed

    weight, special = 192, [61] * 5
    # The wrapper makes rotation keys that a bootstrap does not use. In one digit they are small.
    peer = Lattigo(n, [55] + [SCALE_BITS] * LEVELS, [60] * (LEVELS + 1), SCALE_BITS, weight)
    go, values = peer.go, uniform(slots)
    keys, _ = timed(lambda: go.NewBootstrapper(*_passed(special, np.int32), slots))
    peer.level = 0
    ct = peer.encrypt(values)
    seconds, result = best(lambda: go.Bootstrap(ct, slots))
    # It decodes to 32-bit floats, which would hide the error beside the values.
    level, tiled = go.GetCiphertextLevel(result), np.resize(values, n // 2)
    plain = go.Encode(*_passed(tiled, np.float32), level, c_ulong(peer.scale))
    errors = peer.decrypt(go.SubPlaintextNew(result, plain)).tolist()
    tell(errors, secret=f"weight {weight}", levels=level, seconds=seconds, keys=keys)


def openfhe(n, slots):
    """It has one scale for all levels, so that must be wide enough for the sine. Ten such levels
    pass the bound for a dense secret at this degree, so its check of security is off."""
    import openfhe as fhe

    budget, secret = [3, 3], fhe.SecretKeyDist.SPARSE_ENCAPSULATED
    depth = LEVELS + sum(budget) + _OPENFHE_SINE_LEVELS
    settings = fhe.CCParamsCKKSRNS()
    settings.SetSecretKeyDist(secret)
    settings.SetSecurityLevel(fhe.SecurityLevel.HEStd_NotSet)
    settings.SetRingDim(n)
    settings.SetScalingTechnique(fhe.ScalingTechnique.FLEXIBLEAUTO)
    settings.SetScalingModSize(59)
    settings.SetFirstModSize(60)
    settings.SetMultiplicativeDepth(depth)
    context = fhe.GenCryptoContext(settings)
    for feature in "PKE", "KEYSWITCH", "LEVELEDSHE", "ADVANCEDSHE", "FHE":
        context.Enable(getattr(fhe.PKESchemeFeature, feature))
    context.EvalBootstrapSetup(budget, [0, 0], slots)

    def make_keys():
        pair = context.KeyGen()
        context.EvalMultKeyGen(pair.secretKey)
        context.EvalBootstrapKeyGen(pair.secretKey, slots)
        return pair

    (keys, pair), values = timed(make_keys), uniform(slots)
    ct = context.Encrypt(
        pair.publicKey, context.MakeCKKSPackedPlaintext(values, 1, depth - 1, None, slots)
    )
    seconds, result = best(lambda: context.EvalBootstrap(ct))
    found = context.Decrypt(result, pair.secretKey).GetRealPackedValue()
    errors = [each - value for each, value in zip(found, values, strict=True)]
    levels = depth - result.GetLevel() - (result.GetNoiseScaleDeg() - 1)
    tell(errors, secret="weight 192", levels=levels, seconds=seconds, keys=keys)


if __name__ == "__main__":
    {"Lattigo": lattigo, "OpenFHE": openfhe}[sys.argv[1]](*map(int, sys.argv[2:]))
