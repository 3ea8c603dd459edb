"""Random ops of `arith`, `math` and `vector`, with operands for which MLIR defines one result."""

from support.standard.writer import BOOL, INDEX, Type, Writer

_INTEGER = "addi subi muli andi ori xori minsi maxsi minui maxui"
_FLOAT = "addf addf subf mulf mulf divf remf minimumf maximumf minnumf maxnumf"
_EXACT = "absf sqrt rsqrt floor ceil trunc round roundeven"
# MLIR writes expm1 and log1p with exp and log, and so loses the digits that they exist for.
_LIBM = "exp exp2 log log2 log10 sin cos tan tanh sinh cosh atan asin acos erf cbrt"
_CMPI = "eq ne slt sle sgt sge ult ule ugt uge"
_CMPF = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"


class Numbers(Writer):
    def get(self, type_):
        if found := self.find(type_):
            return found
        if type_.element == "i1" and self.chance(0.7):
            return self.comparison(type_)
        others = [own for _, own in self.values if own.lanes == type_.lanes and own != type_]
        if others and self.chance(0.7):
            return self.cast(self.get(source := self.random.choice(others)), source, type_)
        if type_.lanes and self.chance(0.5):
            varied = self.op(
                f"vector.broadcast {self.get(type_.scalar)} : {type_.scalar} to {type_}"
            )
            return self.binary(
                "addf" if type_.is_float else "xori", varied, self.constant(type_), type_
            )
        return self.constant(type_)

    def binary(self, name, a, b, type_):
        b = b if isinstance(b, str) else self.constant(type_, b)
        return self.op(f"arith.{name} {a}, {b} : {type_}")

    def select(self, mask, a, b, type_):
        types = f"{type_.of('i1')}, {type_}" if type_.lanes else type_
        return self.op(f"arith.select {mask}, {a}, {b} : {types}")

    def replace(self, value, test, other, type_, by):
        mask = self.binary(f"{test},", value, other, type_)
        return self.select(mask, self.constant(type_, by), value, type_)

    def without_nan(self, value, type_):
        """The bits of a NaN are up to the machine."""
        return self.replace(value, "cmpf uno", value, type_, 1.25)

    def below(self, bound):
        return self.binary("remui", self.get(INDEX), bound, INDEX)

    def cast(self, value, old, new):
        if old == new:
            return value
        if "index" in (old.element, new.element):
            other = new if old.element == "index" else old
            if other.is_float:
                return self.cast(self.cast(value, old, old.of("i64")), old.of("i64"), new)
            name = self.random.choice(["index_cast", "index_castui"])
        elif old.is_float != new.is_float and old.bits == new.bits and self.chance(0.4):
            value = self.without_nan(value, old) if old.is_float else value
            value = self.op(f"arith.bitcast {value} : {old} to {new}")
            return self.without_nan(value, new) if new.is_float else value
        elif old.is_float and new.is_float:
            name = "extf" if new.bits > old.bits else "truncf"
        elif old.is_float:
            name = self.random.choice(["fptosi", "fptoui"])
            end = 2.0 ** (new.bits - (name == "fptosi"))
            value = self.replace(value, "cmpf uge", end, old, 0.0)
            value = self.replace(value, "cmpf olt", -end if name == "fptosi" else 0.0, old, 0.0)
        elif new.is_float:
            name = self.random.choice(["sitofp", "uitofp"])
        else:
            name = self.random.choice(["extsi", "extui"]) if new.bits > old.bits else "trunci"
        return self.op(f"arith.{name} {value} : {old} to {new}")

    def comparison(self, mask):
        type_ = mask.of(self.random.choice([e for e in self.elements if e != "i1"]))
        test = f"cmpf {self.word(_CMPF)}," if type_.is_float else f"cmpi {self.word(_CMPI)},"
        return self.binary(test, self.get(type_), self.get(type_), type_)

    def integer(self, type_):
        a, b, pick, half = (
            self.get(type_),
            self.get(type_),
            self.random.random(),
            2 ** (type_.bits - 1),
        )
        if pick < 0.45:
            return self.binary(self.word(_INTEGER), a, b, type_)
        if pick < 0.6:
            count = self.binary("remui", b, type_.bits, type_) if type_.bits > 1 else 0
            return self.binary(self.random.choice(["shli", "shrsi", "shrui"]), a, count, type_)
        if pick < 0.8:
            names = ["divui", "remui", "ceildivui", "divsi", "remsi", "floordivsi", "ceildivsi"]
            name = self.random.choice(names if type_.bits > 2 else names[:3])
            b = self.replace(b, "cmpi eq", 0, type_, 1)
            if name == "ceildivsi":  # MLIR 19 negates either operand.
                b = self.binary("maxsi", b, half + 1, type_)
            if name == "ceildivsi" or (name.endswith("si") and self.chance(0.5)):
                a = self.binary("maxsi", a, half + 1, type_)
            elif name.endswith("si"):
                b = self.replace(b, "cmpi eq", -1, type_, -2)
            return self.binary(name, a, b, type_)
        if type_.element == "index":
            return self.binary("subi", a, b, type_)
        if pick < 0.9:
            name = self.random.choice(["mului", "mulsi", "addui"])
            second = type_.of("i1") if name == "addui" else type_
            low, high, types = (
                self.name(),
                self.name(),
                f"{type_}, {second}" if name == "addui" else type_,
            )
            self.lines.append(f"{low}, {high} = arith.{name}_extended {a}, {b} : {types}")
            self.keep(high, second)
            return low
        if pick < 0.91 and type_.bits > 2 and not type_.lanes:
            return self.op(f"math.ipowi {self.replace(a, 'cmpi eq', 0, type_, -1)}, {b} : {type_}")
        return self.op(
            f"math.{self.random.choice(['absi', 'ctlz', 'cttz', 'ctpop'])} {a} : {type_}"
        )

    def real(self, type_):
        a, pick = self.get(type_), self.random.random()
        if pick < 0.5:
            name = self.word(_FLOAT)
            b = self.get(type_)
            if "num" in name:  # MLIR 19 folds these wrongly when a constant meets a NaN.
                always = self.binary("cmpi ult,", "%n", 99, INDEX)
                b = self.op(f"arith.select {always}, {b}, {self.constant(type_, 7.0)} : {type_}")
            value = self.binary(name, a, b, type_)
            return (
                self.binary("addf", value, 0.0, type_) if "num" in name else value
            )  # Either zero.
        if pick < 0.7:
            dialect = "vector" if type_.lanes and self.chance(0.5) else "math"
            return self.op(f"{dialect}.fma {a}, {self.get(type_)}, {self.get(type_)} : {type_}")
        if pick < 0.74:
            return self.op(
                f"math.copysign {a}, {self.without_nan(self.get(type_), type_)} : {type_}"
            )
        if pick < 0.78:
            return self.op(f"arith.negf {a} : {type_}")
        if pick < 0.9 or type_.lanes > 4:
            return self.op(f"math.{self.word(_EXACT)} {a} : {type_}")
        if pick < 0.92 and not type_.lanes:
            return self.op(f"math.fpowi {a}, {self.get(Type('i32'))} : {type_}, i32")
        if pick < 0.94:
            return self.op(
                f"math.{self.random.choice(['powf', 'atan2'])} {a}, {self.get(type_)} : {type_}"
            )
        return self.op(f"math.{self.word(_LIBM)} {a} : {type_}")

    def compute(self):
        type_, pick = self.any_type(), self.random.random()
        if pick < 0.1:
            source = type_.of(self.random.choice([*self.elements, "f32", "f64"]))
            value = self.cast(self.get(source), source, type_)
        elif pick < 0.2:
            a, b = self.get(type_), self.get(type_)
            if self.chance(0.3):
                value = self.op(f"arith.select {self.get(BOOL)}, {a}, {b} : {type_}")
            else:
                value = self.select(self.comparison(type_.of("i1")), a, b, type_)
        elif pick < 0.5 and type_.lanes:
            value, type_ = self.across_lanes(type_)
        else:
            value = self.real(type_) if type_.is_float else self.integer(type_)
        self.keep(value, type_)

    def mask(self, lanes):
        type_, pick = Type("i1", lanes), self.random.random()
        if pick < 0.2:
            return self.op(f"vector.constant_mask [{self.random.randint(0, lanes)}] : {type_}")
        if pick < 0.6:
            return self.op(f"vector.create_mask {self.below(lanes + 3)} : {type_}")
        return self.get(type_)

    def across_lanes(self, type_):
        random, (_, lanes), scalar = self.random, type_, type_.scalar
        a, pick = self.get(type_), random.randrange(10)
        if pick == 0:
            at = random.randrange(lanes)
            return self.op(f"vector.extract {a}[{at}] : {scalar} from {type_}"), scalar
        if pick == 1:
            return self.op(
                f"vector.extractelement {a}[{self.below(lanes)} : index] : {type_}"
            ), scalar
        if pick == 2:
            new, at = self.get(scalar), random.randrange(lanes)
            return self.op(f"vector.insert {new}, {a}[{at}] : {scalar} into {type_}"), type_
        if pick == 3:
            new, at = self.get(scalar), self.below(lanes)
            return self.op(f"vector.insertelement {new}, {a}[{at} : index] : {type_}"), type_
        if pick == 4:
            picks = [random.randrange(2 * lanes) for _ in range(random.choice([lanes, lanes, 5]))]
            text = f"vector.shuffle {a}, {self.get(type_)} {picks} : {type_}, {type_}"
            return self.op(text), Type(type_.element, len(picks))
        if pick == 5:
            part = Type(type_.element, random.randint(1, lanes))
            old, new = (random.randint(0, lanes - part.lanes) for _ in range(2))
            where = f"offsets = [{old}], sizes = [{part.lanes}], strides = [1]"
            piece = self.op(f"vector.extract_strided_slice {a} {{{where}}} : {type_} to {part}")
            where = f"{{offsets = [{new}], strides = [1]}} : {part} into {type_}"
            return self.op(f"vector.insert_strided_slice {piece}, {self.get(type_)} {where}"), type_
        if pick == 6 and type_.element != "index":
            total = lanes * type_.bits
            widths = [n for n in (8, 16, 32, 64, type_.bits) if total % n == 0]
            # LLVM 19 folds a constant wrongly unless one width divides the other.
            bits = random.choice([n for n in widths if 0 in (n % type_.bits, type_.bits % n)])
            a, new = (
                self.without_nan(a, type_) if type_.is_float else a,
                Type(f"i{bits}", total // bits),
            )
            return self.op(f"vector.bitcast {a} : {type_} to {new}"), new
        if pick == 7:
            return self.select(self.mask(lanes), a, self.get(type_), type_), type_
        kinds = "add mul minimumf maximumf" if type_.is_float else "add mul and or xor minsi maxui"
        kind = random.choice(kinds.split())
        # With a start, MLIR 19 lets a NaN or the other zero win in minimumf and maximumf.
        start = f", {self.get(scalar)}" if self.chance(0.5) and "imum" not in kind else ""
        return self.op(f"vector.reduction <{kind}>, {a}{start} : {type_} into {scalar}"), scalar
