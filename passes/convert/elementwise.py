"""Rules for `arith` and `math`, which treat a vector one register at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ren.dialects.low import libm
from ren.dialects.low.arithmetic import float_to_bits
from ren.dialects.low.semantics import INTEGER_PREDICATES, LIBERTIES
from ren.dialects.low.signature import Numbers, Unsupported, numbers_of
from ren.passes.convert.converter import Converter, allows, attribute, rule
from ren.passes.convert.emitter import Emitter, layout
from ren.passes.convert.integers import Integers, rounded_quotient

Formula = Callable[..., SSAValue]
"""From an `Emitter`, the type of the first operand and a register of each, to the result's."""
FORMULAS: dict[str, Formula] = {}

_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"


def formula(*names: str) -> Callable[[Formula], Formula]:
    def register(function: Formula) -> Formula:
        FORMULAS.update(dict.fromkeys(names, function))
        rule(*names)(lambda c, op: _apply(c, op, function))
        return function

    return register


def _apply(c: Converter, op: Operation, function: Formula) -> list[SSAValue]:
    kinds = [numbers_of(value.type) for value in (*op.operands, *op.results)]
    if len({kind.lanes for kind in kinds}) > 1:
        raise Unsupported("its operands and results differ in their lanes")
    operands = zip(*(c.values[operand] for operand in op.operands), strict=True)
    return [function(c.e, kinds[0], *registers) for registers in operands]


def _native(family: str, e: Emitter, kind: Numbers, *operands: SSAValue) -> SSAValue:
    return e.op(family, *operands)


def _wrapping(family: str, e: Emitter, kind: Numbers, *operands: SSAValue) -> SSAValue:
    integers, signed = Integers(e, kind), family.endswith("_s")
    return integers.wrap(e.op(family, *(integers.widened(each, signed) for each in operands)))


def lane_by_lane(function: Formula, e: Emitter, kind: Numbers, *operands: SSAValue) -> SSAValue:
    lanes = zip(*(e.lanes((operand,)) for operand in operands), strict=True)
    return e.pack([layout(operands[0])], [function(e, kind, *each) for each in lanes])[0]


_NATIVE = {
    "arith": {"andi": "and", "ori": "or", "xori": "xor", "negf": "fneg"}
    | {"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "remf": "frem"}
    | {"minimumf": "fmin", "maximumf": "fmax"},
    "math": {"absf": "fabs", "roundeven": "round", "round": "round_away", "trunc": "ftrunc"}
    | {name: name for name in ("fma", "sqrt", "floor", "ceil", "copysign")},
    "vector": {"fma": "fma"},
}
_WRAPPING = {
    "arith": {"addi": "add", "subi": "sub", "muli": "mul", "shli": "shl"}
    | {f"{f}{sign}i": f"{f}_{sign}" for f in ("div", "rem", "min", "max", "shr") for sign in "su"},
    "math": {"ctpop": "ctpop"},
}
for _table, _function in ((_NATIVE, _native), (_WRAPPING, _wrapping)):
    for _dialect, _families in _table.items():
        for _name, _family in _families.items():
            formula(f"{_dialect}.{_name}")(partial(_function, _family))
for _name in libm.ARITIES:
    formula(f"math.{_name.replace('pow', 'powf')}")(partial(lane_by_lane, partial(_native, _name)))


@rule("arith.addf", "arith.subf", "arith.mulf", "arith.divf")
def _float_arithmetic(c: Converter, op: Operation) -> list[SSAValue]:
    if not (liberties := {name: 1 for name in LIBERTIES if allows(op, name)}):
        return _apply(c, op, FORMULAS[op.name])
    family = f"relaxed_{_NATIVE['arith'][op.name.removeprefix('arith.')]}"
    return _apply(c, op, lambda e, _, a, b: e.op(family, a, b, **liberties))


@formula("arith.floordivsi")
def _floor_divide(e: Emitter, kind: Numbers, a: SSAValue, b: SSAValue) -> SSAValue:
    integers = Integers(e, kind)
    return integers.wrap(rounded_quotient(e, integers.signed(a), integers.signed(b), up=False))


@formula("arith.ceildivsi")
def _ceiling_divide(e: Emitter, kind: Numbers, a: SSAValue, b: SSAValue) -> SSAValue:
    integers = Integers(e, kind)
    return integers.wrap(rounded_quotient(e, integers.signed(a), integers.signed(b), up=True))


@formula("arith.ceildivui")
def _unsigned_ceiling_divide(e: Emitter, kind: Numbers, a: SSAValue, b: SSAValue) -> SSAValue:
    integers = Integers(e, kind)
    a, b = integers.unsigned(a), integers.unsigned(b)
    quotient = e.op("div_u", a, b)
    inexact = e.op("cmp.ne", e.op("mul", quotient, b), a)
    return integers.wrap(e.op("add", quotient, e.cast("zext", inexact, kind.stored.element)))


@formula("math.absi")
def _absolute(e: Emitter, kind: Numbers, a: SSAValue) -> SSAValue:
    integers = Integers(e, kind)
    a = integers.signed(a)
    return integers.wrap(e.op("max_s", a, e.op("sub", e.fill(layout(a), 0), a)))


@formula("math.ctlz")
def _leading_zeros(e: Emitter, kind: Numbers, a: SSAValue) -> SSAValue:
    integers = Integers(e, kind)
    return integers.wrap(e.op("sub", e.op("ctlz", integers.unsigned(a)), integers.spare))


@formula("math.cttz")
def _trailing_zeros(e: Emitter, kind: Numbers, a: SSAValue) -> SSAValue:
    integers = Integers(e, kind)
    return integers.wrap(e.op("cttz", e.op("or", integers.unsigned(a), -(2**kind.bits))))


@formula("math.rsqrt")
def _reciprocal_root(e: Emitter, kind: Numbers, a: SSAValue) -> SSAValue:
    return e.op("fdiv", e.fill(layout(a), 1), e.op("sqrt", a))


def _extreme_number(order: str, e: Emitter, kind: Numbers, a: SSAValue, b: SSAValue) -> SSAValue:
    """Spelled out, since machines differ on which of two zeros their instruction takes."""
    return e.select(e.op("cmp.une", a, a), b, e.select(e.op(order, b, a), b, a))


formula("arith.minnumf")(partial(_extreme_number, "cmp.olt"))
formula("arith.maxnumf")(partial(_extreme_number, "cmp.ogt"))


def _power(e: Emitter, base: SSAValue, exponent: SSAValue) -> SSAValue:
    """To the magnitude of a signed scalar, by squaring, lowest bit first."""
    multiply = "fmul" if layout(base).is_float else "mul"
    magnitude = e.op("max_s", exponent, e.op("sub", e.fill(layout(exponent), 0), exponent))
    with e.while_([e.fill(layout(base), 1), base, magnitude]) as header:
        total, square, rest = e.condition(e.op("cmp.ne", header[2], 0), *header)
        total = e.select(e.cast("trunc", rest, "i1"), e.op(multiply, total, square), total)
        e.yield_(total, e.op(multiply, square, square), e.op("shr_u_imm", rest, shift=1))
    return e.results[0]


@rule("math.ipowi", "math.fpowi")
def _integer_power(c: Converter, op: Operation) -> list[SSAValue]:
    exponents = Integers(c.e, numbers_of(op.operands[1].type))

    def power(e: Emitter, kind: Numbers, base: SSAValue, exponent: SSAValue) -> SSAValue:
        exponent = exponents.signed(exponent)
        is_negative = e.op("cmp.slt", exponent, 0)
        if kind.is_float:
            total = _power(e, base, exponent)
            return e.select(is_negative, e.op("fdiv", e.fill(layout(base), 1), total), total)
        base = exponents.signed(base)
        one = e.fill(layout(base), 1)
        inverse = e.op("div_s", one, e.select(is_negative, base, one))
        return exponents.wrap(_power(e, e.select(is_negative, inverse, base), exponent))

    return _apply(c, op, partial(lane_by_lane, power))


@rule("arith.addui_extended")
def _add_with_carry(c: Converter, op: Operation) -> list[SSAValue]:
    sums = _apply(c, op, FORMULAS["arith.addi"])
    whole = Integers(c.e, numbers_of(op.operands[0].type)).unsigned
    pairs = zip(sums, c.values[op.operands[0]], strict=True)
    return [*sums, *(c.e.op("cmp.ult", whole(total), whole(a)) for total, a in pairs)]


@rule("arith.mului_extended", "arith.mulsi_extended")
def _whole_product(c: Converter, op: Operation) -> list[SSAValue]:
    def high(e: Emitter, kind: Numbers, a: SSAValue, b: SSAValue) -> SSAValue:
        return Integers(e, kind).high_product(a, b, signed="mulsi" in op.name)

    return _apply(c, op, FORMULAS["arith.muli"]) + _apply(c, op, high)


def _predicate(op: Operation, names: Sequence[str]) -> str:
    number = attribute(op, "predicate", IntegerAttr).value.data
    if not 0 <= number < len(names):
        raise Unsupported(f"there is no predicate {number}")
    return names[number]


@rule("arith.cmpi")
def _compare_integers(c: Converter, op: Operation) -> list[SSAValue]:
    predicate = _predicate(op, INTEGER_PREDICATES)

    def compare(e: Emitter, kind: Numbers, *operands: SSAValue) -> SSAValue:
        widened = (Integers(e, kind).widened(each, predicate[0] == "s") for each in operands)
        return e.op(f"cmp.{predicate}", *widened)

    return _apply(c, op, compare)


@rule("arith.cmpf")
def _compare_floats(c: Converter, op: Operation) -> list[SSAValue]:
    predicate = _predicate(op, _FLOAT_PREDICATES.split())

    def compare(e: Emitter, kind: Numbers, a: SSAValue, b: SSAValue) -> SSAValue:
        if predicate in ("false", "true"):
            return e.fill(layout(a).with_element("i1"), predicate == "true")
        if predicate in ("ord", "uno"):
            join, test = ("and", "cmp.oeq") if predicate == "ord" else ("or", "cmp.une")
            return e.op(join, e.op(test, a, a), e.op(test, b, b))
        return e.op(f"cmp.{predicate}", a, b)

    return _apply(c, op, compare)


@rule("arith.select")
def _select(c: Converter, op: Operation) -> list[SSAValue]:
    conditions, yes, no = (c.values[operand] for operand in op.operands)
    if numbers_of(op.operands[0].type).lanes == 1:
        conditions *= len(yes)
    return list(map(c.e.select, conditions, yes, no))


def _cast(name: str, result: Numbers, e: Emitter, kind: Numbers, value: SSAValue) -> SSAValue:
    if name in ("extf", "truncf", "bitcast"):
        return e.cast("bitcast" if name == "bitcast" else "fconvert", value, result.element)
    if kind.is_float:
        return Integers(e, result).wrap(e.cast(name, value, result.stored.element))
    integers, signed = Integers(e, kind), name in ("extsi", "index_cast", "sitofp")
    if result.is_float:
        return e.cast(name, integers.widened(value, signed), result.element)
    return integers.resized(value, signed, result)


@rule("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui")
@rule("arith.sitofp", "arith.uitofp", "arith.fptosi", "arith.fptoui")
@rule("arith.extf", "arith.truncf", "arith.bitcast")
def _convert(c: Converter, op: Operation) -> list[SSAValue]:
    mode = op.get_attr_or_prop("roundingmode")
    if mode is not None and not (isinstance(mode, IntegerAttr) and mode.value.data == 0):
        raise Unsupported("floats round only to nearest even")
    name = op.name.removeprefix("arith.")
    return _apply(c, op, partial(_cast, name, numbers_of(op.results[0].type)))


def bit_patterns_of(value: Attribute | None, kind: Numbers) -> list[int]:
    """Of each number in a constant."""
    if isinstance(value, DenseIntOrFPElementsAttr):
        raw = value.data.data
        size = len(raw) // max(len(value), 1) or 1
        numbers = [int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)]
    elif isinstance(value, FloatAttr):
        numbers = [float_to_bits(value.value.data, kind.bits)]
    elif isinstance(value, IntegerAttr):
        numbers = [value.value.data]
    else:
        raise Unsupported("its value is not a number or a dense list of them")
    return [number % 2**kind.bits for number in numbers]


@rule("arith.constant")
def _constant(c: Converter, op: Operation) -> Sequence[SSAValue]:
    kind = numbers_of(op.results[0].type)
    return c.e.constant(kind, bit_patterns_of(op.get_attr_or_prop("value"), kind))


@rule("ub.poison")
def _poison(c: Converter, op: Operation) -> Sequence[SSAValue]:
    return [c.e.fill(part, 0) for part in numbers_of(op.results[0].type).registers]
