"""Text in the form that `heir-opt --mlir-to-ckks` prints, and random programs in it."""

import numpy as np
from numpy.polynomial.chebyshev import chebval

TYPES = """
!ct = !lwe.lwe_ciphertext<>
!pt = !lwe.lwe_plaintext<>
"""


def module(*functions, attributes="scheme.ckks"):
    return f"{TYPES}module attributes {{{attributes}}} {{\n{''.join(functions)}}}\n"


def function(name, signature, role, lines, index=0):
    interface = f'{{func_name = "main", index = {index} : i64, roles = ["{role}"]}}'
    body = "".join(f"  {line}\n" for line in lines)
    return (
        f"func.func @{name}{signature} attributes {{heir.interface = {interface}}} {{\n{body}}}\n"
    )


def _gather(source, type_, picks):
    """Lines that give `%gathered`. A pick of -1 is a zero."""
    size, lines = len(picks), []
    table = f"tensor<{size}xindex>"
    lines += [f"%c{k} = arith.constant {k} : index" for k in sorted({0, 1, size})]
    return [
        *lines,
        f"%picks = arith.constant dense<{picks.tolist()}> : {table}",
        f"%zeros = arith.constant dense<0.0> : tensor<{size}xf64>",
        f"%gathered = scf.for %i = %c0 to %c{size} step %c1 iter_args(%t = %zeros)",
        f"    -> (tensor<{size}xf64>) {{",
        f"  %pick = tensor.extract %picks[%i] : {table}",
        "  %is_set = arith.cmpi sge, %pick, %c0 : index",
        f"  %next = scf.if %is_set -> (tensor<{size}xf64>) {{",
        f"    %value = tensor.extract {source}[%pick] : {type_}",
        f"    %put = tensor.insert %value into %t[%i] : tensor<{size}xf64>",
        f"    scf.yield %put : tensor<{size}xf64>",
        "  } else {",
        f"    scf.yield %t : tensor<{size}xf64>",
        "  }",
        f"  scf.yield %next : tensor<{size}xf64>",
        "}",
    ]


def encrypt(index, length, picks):
    lines = [
        *_gather("%x", f"tensor<{length}xf64>", picks),
        f"%p = lwe.rlwe_encode %gathered : tensor<{len(picks)}xf64> -> !pt",
        "%e = lwe.rlwe_encrypt %p : (!pt) -> !ct",
        "return %e : !ct",
    ]
    signature = f"(%x: tensor<{length}xf64>) -> !ct"
    return function(f"encrypt{index}", signature, "client.encrypt", lines, index)


def decrypt(index, slots, picks):
    result = f"tensor<{len(picks)}xf64>"
    lines = [
        "%p = lwe.rlwe_decrypt %e : (!ct) -> !pt",
        f"%slots = lwe.rlwe_decode %p : !pt -> tensor<{slots}xf64>",
        *_gather("%slots", f"tensor<{slots}xf64>", picks),
        f"return %gathered : {result}",
    ]
    return function(f"decrypt{index}", f"(%e: !ct) -> {result}", "client.decrypt", lines, index)


def program(lines, size=4, more_arguments="", **options):
    """The lines take `%x` to `%y`, which each fill `size` slots."""
    signature, picks = f"(%x: !ct{more_arguments}) -> !ct", np.arange(size)
    main = function("main", signature, "entry", [*lines, "return %y : !ct"])
    return module(main, encrypt(0, size, picks), decrypt(0, size, picks), **options)


class RandomProgram:
    """Its `text` takes `arguments` to `results`. NumPy follows every slot as the ops are drawn."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.size, self.lines, self.slots = 1 << rng.integers(2, 7), [], []
        self.arguments = [rng.uniform(-1, 1, self._length()) for _ in range(rng.integers(1, 4))]
        clients, self.results = [], []
        for index, argument in enumerate(self.arguments):
            picks = self._packing(len(argument))
            self.slots.append(np.where(picks < 0, 0, argument[picks]))
            clients.append(encrypt(index, len(argument), picks))
        for _ in range(rng.integers(1, 9)):
            self._step()
        returned = [len(self.slots) - 1, self._any()]
        for index, number in enumerate(returned):
            picks = self._unpacking()
            self.results.append(self.slots[number][picks])
            clients.append(decrypt(index, self.size, picks))
        names = ", ".join(f"%v{number}: !ct" for number in range(len(self.arguments)))
        self.lines.append(f"return %v{returned[0]}, %v{returned[1]} : !ct, !ct")
        main = function("main", f"({names}) -> (!ct, !ct)", "entry", self.lines)
        self.text = module(main, *clients)

    def _one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def _length(self):
        return self._one_of(1, self.size, self.size // 2, self.rng.integers(1, 2 * self.size))

    def _packing(self, length):
        slots, period = np.arange(self.size), 1 << int(length - 1).bit_length()
        shifted = slots + self.size * self.rng.integers(2)
        scattered = self.rng.integers(-1, length, self.size)
        picks = self._one_of(slots % period, slots % period, slots % length, shifted, scattered)
        return np.where(picks < length, picks, -1)

    def _unpacking(self):
        first = np.arange(min(self._length(), self.size))
        return self._one_of(first, first, self.size - 1 - first, self.rng.permutation(first))

    def _any(self):
        return max(len(self.slots) - self.rng.geometric(0.4), 0)

    def _emit(self, op, slots):
        self.lines.append(f"%v{len(self.slots)} = {op} : !ct")
        self.slots.append(slots)
        return len(self.slots) - 1

    def _plain(self):
        period, rng = 1 << self.rng.integers(int(self.size).bit_length()), self.rng
        weights, mask = rng.uniform(-1, 1, period), rng.integers(2, size=period)
        values = np.resize(self._one_of(weights, mask, weights * mask, [2], [0.5]), self.size) * 1.0
        name, type_ = f"%p{len(self.lines)}", f"tensor<{self.size}xf64>"
        self.lines += [
            f'{name}_values = arith.constant dense<"0x{values.tobytes().hex()}"> : {type_}',
            f"{name} = lwe.rlwe_encode {name}_values : {type_} -> !pt",
        ]
        return name, values

    def _rotate(self, x, step):
        op = f"ckks.rotate %v{x} <static_shift = {step} : i32>"
        return self._emit(op, np.roll(self.slots[x], -step))

    def _binary(self, name, x, y):
        function = {"add": np.add, "sub": np.subtract, "mul": np.multiply}[name]
        if y is not None:
            return self._emit(f"ckks.{name} %v{x}, %v{y}", function(self.slots[x], self.slots[y]))
        plain, values = self._plain()
        return self._emit(f"ckks.{name}_plain %v{x}, {plain}", function(self.slots[x], values))

    def _step(self):
        x, rng = self._any(), self.rng
        match self._one_of("add", "sub", "mul", "mul", "rotate", "window", "matrix", "series"):
            case "rotate":
                self._rotate(x, rng.integers(-self.size, self.size))
            case "window":
                low, high = sorted(rng.integers(int(self.size).bit_length(), size=2))
                for bit in range(low, high):
                    x = self._binary("add", x, self._rotate(x, 1 << bit))
            case "matrix":
                total = self._binary("mul", x, None)
                for step in rng.integers(self.size, size=rng.integers(1, 6)):
                    term = self._binary("mul", self._rotate(x, step), None)
                    total = self._binary("add", total, term)
            case "series":
                series = rng.uniform(-1, 1, rng.integers(1, 5)).round(2)
                op = f"kernel.eval_chebyshev %v{x} <coefficients = {series.tolist()}>"
                self._emit(op, chebval(self.slots[x], series))
            case name:
                self._binary(name, x, self._one_of(None, self._any()))
