"""A circuit's ops in OpenFHE. It chooses its own special primes, for the same number of digits."""

import re

import openfhe as fhe

from benchmarks.peers import factor_scale, timed

_WIDEST_BITS = 60
_PRIME = re.compile(r'"cm": {[^{}]*?"v": (\d+)')


class Peer:
    def __init__(self, plan):
        bits, scale_bits = plan["bits"], plan["scale_bits"]
        first_bits = sum(bits) - scale_bits * (len(bits) - 1)
        parameters = fhe.CCParamsCKKSRNS()
        parameters.SetSecurityLevel(fhe.SecurityLevel.HEStd_NotSet)
        parameters.SetRingDim(plan["n"])
        parameters.SetMultiplicativeDepth(len(bits) - 1)
        parameters.SetFirstModSize(min(max(first_bits, scale_bits + 1), _WIDEST_BITS))
        parameters.SetScalingModSize(scale_bits)
        parameters.SetNumLargeDigits(plan["digits"])
        parameters.SetScalingTechnique(fhe.ScalingTechnique.FIXEDMANUAL)
        self.context = context = fhe.GenCryptoContext(parameters)
        for feature in ("PKE", "KEYSWITCH", "LEVELEDSHE"):
            context.Enable(getattr(fhe.PKESchemeFeature, feature))
        self.keys, self.steps = context.KeyGen(), set()
        context.EvalMultKeyGen(self.keys.secretKey)
        # Its Python shows the primes nowhere else.
        self.moduli = [int(each) for each in _PRIME.findall(fhe.Serialize(context, fhe.JSON))]
        self.plan, self.nominal = plan, 2.0**scale_bits

    def timed(self, way, op, operands):
        return timed(way, *operands)

    def release(self, ct, live):
        """Python does."""

    def decrypt(self, ct, scale):
        values = self.context.Decrypt(ct, self.keys.secretKey).GetRealPackedValue()
        return [value * self.nominal / scale for value in values]

    def _encoded(self, slots, op, scale, degree=1):
        """OpenFHE takes every scale for a power of the nominal one."""
        factor = scale / self.nominal**degree
        values = [value * factor for value in slots] * (self.plan["n"] // 2 // len(slots))
        dropped = self.plan["depth"] - op["level"]
        return self.context.MakeCKKSPackedPlaintext(values, degree, dropped)

    def _need_keys(self, steps):
        if new := set(steps) - self.steps - {0}:
            self.context.EvalRotateKeyGen(self.keys.secretKey, sorted(new))
            self.steps |= new

    def _at_level(self, x, op):
        drop = op["sources"][0]["level"] - op["level"]
        return self.context.LevelReduce(x, None, drop) if drop else x

    def _call(self, name, op, *constants):
        if not op["in_place"]:
            return lambda *operands: getattr(self.context, name)(*operands, *constants)
        function = getattr(self.context, f"{name}InPlace")
        return lambda x, *others: function(x, *others, *constants) or x

    def argument(self, op):
        plain = self._encoded(op["slots"], op, op["scale"])
        return lambda: self.context.Encrypt(self.keys.publicKey, plain)

    def cast(self, op):
        return lambda x: x

    def add(self, op):
        return self._call("EvalAdd", op)

    def sub(self, op):
        return self._call("EvalSub", op)

    def mul(self, op):
        return self.context.EvalMultNoRelin

    def relinearize(self, op):
        return self._call("Relinearize", op)

    def rescale(self, op):
        return self._call("Rescale", op)

    def rotate(self, op):
        self._need_keys([op["step"]])
        return lambda x: self.context.EvalRotate(x, op["step"])

    def add_plain(self, op):
        plain = self._encoded(op["slots"], op, op["scale"], 1 + op["squared"])
        return self._call("EvalAdd", op, plain)

    def add_number(self, op):
        number = op["number"] * op["scale"] / self.nominal ** (1 + op["squared"])
        return self._call("EvalAdd", op, number)

    def mul_plain(self, op):
        plain = self._encoded(op["slots"], op, factor_scale(op))
        return lambda x: self.context.EvalMult(self._at_level(x, op), plain)

    def multiply_integer(self, op):
        """Its product with a number always raises the scale, so this one is made of sums."""
        number, context = int(op["number"]), self.context

        def product(x):
            total = x if number else context.EvalSub(x, x)
            for bit in f"{abs(number):b}"[1:]:
                total = context.EvalAdd(total, total)
                total = context.EvalAdd(total, x) if bit == "1" else total
            return context.EvalNegate(total) if number < 0 else total

        return product

    def multiply_number(self, op):
        number = op["number"] * factor_scale(op) / self.nominal
        return lambda x: self.context.EvalMult(self._at_level(x, op), number)

    def diagonals(self, op):
        """The baby steps are hoisted. Its Python has no sums in the extended basis."""
        context, order, groups = self.context, 2 * self.plan["n"], {}
        for offset, row in op["diagonals"].items():
            baby = offset % op["baby"]
            turn = len(row) - (giant := offset - baby)
            plain = self._encoded(row[turn:] + row[:turn], op, factor_scale(op))
            groups.setdefault(giant, {})[baby] = plain
        babies = {baby for group in groups.values() for baby in group} - {0}
        self._need_keys([*babies, *groups])

        def total(terms):
            first = next(terms)
            for term in terms:
                context.EvalAddInPlace(first, term)
            return first

        def transform(x):
            x = self._at_level(x, op)
            digits = babies and context.EvalFastRotationPrecompute(x)
            turned = {0: x} | {k: context.EvalFastRotation(x, k, order, digits) for k in babies}
            sums = (
                (giant, total(context.EvalMult(turned[k], plain) for k, plain in group.items()))
                for giant, group in groups.items()
            )
            return total(context.EvalRotate(each, giant) if giant else each for giant, each in sums)

        return transform
