"""A circuit's ops in Lattigo. What its C wrapper forces on it is not counted."""

from ctypes import c_float, c_ulong

import numpy as np

from benchmarks.lattigo import Lattigo, _passed
from benchmarks.peers import factor_scale, timed

_LARGEST_SCALE = 2.0**60
_FIRST_BITS, _BOOTSTRAP_SPECIAL_BITS = 60, [61] * 5
_WIDEST_SEARCH = 1 << 15
"""In larger rings, the keys for several splits of a matrix take too much memory."""


class Peer:
    def __init__(self, plan):
        bits, scale_bits = plan["bits"], plan["scale_bits"]
        if plan["bootstrap_slots"]:
            # It starts from one prime, and adds those that it spends itself.
            bits = [_FIRST_BITS, *bits[len(bits) - plan["depth"] :]]
        self.lattigo = Lattigo(plan["n"], bits, plan["special_bits"], scale_bits)
        self.go, self.moduli, self.plan = self.lattigo.go, self.lattigo.moduli, plan
        self.base = len(self.moduli) - 1 - plan["depth"]
        self.idle, self.nominal = None, 2.0**scale_bits

    def timed(self, way, op, operands):
        """Lattigo is told that every scale is 1, so that it never spends time on matching them."""
        if op["kind"] == "diagonals":
            results = [timed(split, *operands) for split in way]
            for _, other in results[1:]:
                self.go.DeleteCiphertext(other)
            seconds, result = min(results)[0] - self._wrapper_seconds(*operands), results[0][1]
        else:
            seconds, result = timed(way, *operands)
        self.go.SetCiphertextScale(result, c_ulong(1))
        is_extra = op["kind"] == "mul" and not op.get("is_relinearized")
        return 0 if is_extra else seconds, result

    def _wrapper_seconds(self, x):
        """It sets up an evaluator for each matrix. One diagonal on one limb takes that long."""
        times = [timed(self.idle, x) for _ in range(2)]
        for _, result in times:
            self.go.DeleteCiphertext(result)
        return min(times)[0]

    def release(self, ct, live):
        if ct not in live.values():
            self.go.DeleteCiphertext(ct)

    def decrypt(self, ct, scale):
        self.go.SetCiphertextScale(ct, c_ulong(round(scale)))
        return self.lattigo.decrypt(ct).tolist()

    def _encoded(self, slots, op, scale):
        held = min(scale, _LARGEST_SCALE)
        values = _passed(np.resize(slots, self.lattigo.slots) * (scale / held), np.float32)
        plain = self.go.Encode(*values, self.base + op["level"], c_ulong(round(held)))
        self.go.SetPlaintextScale(plain, c_ulong(1))
        return plain

    def _call(self, name, op, *constants):
        function = getattr(self.go, name if op["in_place"] else f"{name}New")
        return lambda *operands: function(*operands, *constants)

    def _copy(self, op):
        return (lambda x: x) if op["in_place"] else lambda x: self.go.MulScalarIntNew(x, 1)

    def argument(self, op):
        plain = self._encoded(op["slots"], op, op["scale"])
        return lambda: self.go.Encrypt(plain)

    def cast(self, op):
        return lambda x: x

    def add(self, op):
        return self._call("AddCiphertext", op)

    def sub(self, op):
        return self._call("SubCiphertext", op)

    def mul(self, op):
        return self._call("MulRelinCiphertext", op)

    def relinearize(self, op):
        """The wrapper relinearizes every product. So of a sum of them, only one is counted."""
        product = op
        while product["kind"] != "mul":
            product = next(each for each in product["sources"] if each["parts"] == 3)
        product["is_relinearized"] = True
        return self.cast(op)

    def rescale(self, op):
        copy = self._copy(op)
        return lambda x: self.go.Rescale(copy(x))

    def rotate(self, op):
        self.go.AddRotationKey(op["step"])
        return self._call("Rotate", op, op["step"])

    def add_plain(self, op):
        return self._call("AddPlaintext", op, self._encoded(op["slots"], op, op["scale"]))

    def add_number(self, op):
        return self._call("AddScalar", op, c_float(op["number"] * op["scale"]))

    def mul_plain(self, op):
        return self._call("MulPlaintext", op, self._encoded(op["slots"], op, factor_scale(op)))

    def multiply_integer(self, op):
        return self._call("MulScalarFloat", op, c_float(op["number"]))

    def multiply_number(self, op):
        """The wrapper can drop limbs only by a product with a plaintext that lacks them."""
        if op["level"] < op["sources"][0]["level"]:
            return self.mul_plain(op | {"slots": [op["number"]]})
        return self._call("MulScalarFloat", op, c_float(round(op["number"] * factor_scale(op))))

    def bootstrap(self, op):
        """With Lattigo's default stages, which give the nominal scale.

        The wrapper multiplies by the number of copies, since it takes all but the first for zeros.
        """
        slots, go = self.plan["bootstrap_slots"], self.go
        go.NewBootstrapper(*_passed(_BOOTSTRAP_SPECIAL_BITS, np.int32), slots)
        copies = self.lattigo.slots // slots
        stated = c_ulong(round(copies * op["sources"][0]["scale"] * self.nominal / op["scale"]))

        def bootstrap(x):
            go.SetCiphertextScale(x, stated)
            result = go.Bootstrap(x, slots)
            go.SetCiphertextScale(x, c_ulong(1))
            return result

        return bootstrap

    def diagonals(self, op):
        """Double-hoisted, with the best of three splits into baby and giant steps."""
        level, transform = self.base + op["level"], self.lattigo.transform
        self.idle = self.idle or transform([[1.0]], 0, [0], 0)
        rows = np.array([*op["diagonals"].values()]) * (factor_scale(op) / self.moduli[level])
        log_ratios = (0, 1, 2) if self.plan["n"] <= _WIDEST_SEARCH else (1,)
        log_ratios = self.plan.get("log_ratios", log_ratios)
        return [transform(rows, each, [*op["diagonals"]], level) for each in log_ratios]
