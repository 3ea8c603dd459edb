"""What x86's vector instructions do, twice over, from their mnemonics and not from Ren's tables.

`by_definition` is NumPy. `assembly` is the instruction itself, for a processor to run.
"""

import operator
import re
from fractions import Fraction

import numpy as np

SIZES = {"b": 1, "w": 2, "d": 4, "q": 8}
REGISTER_BYTES = {"gpr32": 4, "gpr64": 8, "k": 8, "xmm": 16, "ymm": 32, "zmm": 64}
SLOT = 64

_INTEGER = {"add": np.add, "sub": np.subtract, "mull": np.multiply}
_INTEGER |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_FLOAT = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
_INTEGER_CODES = {"eq": 0, "lt": 1, "le": 2, "ne": 4, "ge": 5, "gt": 6}
_FLOAT_CODES = ["oeq", "olt", "ole", "uno", "une", "uge", "ugt", "ord", "ueq", "ult", "ule", ""]
_FLOAT_CODES += ["one", "oge", "ogt"]
_DEFINITIONS = {}


def registers(slots):
    return [slot.classes[0].removeprefix("x86.") for slot in slots]


def by_definition(row, operands, immediates):
    """From and to the bytes of registers."""
    ((match, define),) = [
        (match, define)
        for pattern, define in _DEFINITIONS.items()
        if (match := re.fullmatch(rf"(?:{pattern})(?:\.[xy]mm)*", row.mnemonic))
    ]
    size = REGISTER_BYTES[registers(row.results)[0]]
    with np.errstate(all="ignore"):
        lanes = define(size, *match.groups(), *operands, *immediates.values())
    return lanes.tobytes().ljust(size, b"\0")


def _defines(pattern):
    return lambda function: _DEFINITIONS.setdefault(pattern, function)


def _integers(register, letter, sign="u"):
    return np.frombuffer(register, f"{sign.replace('s', 'i')}{SIZES[letter or 'q']}").copy()


def _floats(register, letter):
    return np.frombuffer(register, "f4" if letter == "s" else "f8").copy()


@_defines(r"vp(add|sub|mull|and|or|xor)([bwdq]?)")
def _wrapping(size, name, letter, a, b):
    return _INTEGER[name](_integers(a, letter), _integers(b, letter))


@_defines(r"k(and|or|xor)([bwdq])")
def _mask_logic(size, name, letter, a, b):
    return _wrapping(size, name, letter, a, b)[:1]


@_defines("vpmuludq")
def _whole_product(size, a, b):
    return _integers(a, "d")[::2].astype("u8") * _integers(b, "d")[::2]


@_defines("vpmadd52([lh])uq")
def _half_product(size, half, total, a, b):
    a, b = (_integers(each, "q").astype(object) % 2**52 for each in (a, b))
    return _integers(total, "q") + (a * b % 2**52 if half == "l" else a * b // 2**52).astype("u8")


@_defines(r"vp(min|max)([su])([bwdq])")
def _extreme(size, name, sign, letter, a, b):
    return getattr(np, f"{name}imum")(_integers(a, letter, sign), _integers(b, letter, sign))


@_defines(r"vps(ll|rl|ra)v([wdq])")
def _shift(size, kind, letter, a, b):
    bits, values = 8 * SIZES[letter], _integers(a, letter, "s" if kind == "ra" else "u").tolist()
    shift = operator.lshift if kind == "ll" else operator.rshift
    counts = (min(count, 200) for count in _integers(b, letter).tolist())
    return np.array([x % 2**bits for x in map(shift, values, counts)], f"u{SIZES[letter]}")


@_defines(r"vpcmp(u?)([bwdq])\.[su]?(\w\w)")
def _compare(size, unsigned, letter, relation, a, b):
    a, b = (_integers(each, letter, unsigned or "s") for each in (a, b))
    return np.packbits(getattr(operator, relation)(a, b), bitorder="little")


@_defines(r"vcmpp([sd])\.(\w+)")
def _compare_floats(size, letter, predicate, a, b):
    a, b = _floats(a, letter), _floats(b, letter)
    unordered = np.isnan(a) | np.isnan(b)
    holds = {"ord": True, "uno": False}.get(predicate)
    holds = getattr(operator, predicate[1:])(a, b) if holds is None else holds
    return np.packbits(np.where(unordered, predicate[0] == "u", holds), bitorder="little")


@_defines(r"vpblendm([bwdq])|vblendmp([sd])")
def _blend(size, letter, real, mask, if_set, if_clear):
    a, b = (_integers(each, letter or _as_wide(real)) for each in (if_set, if_clear))
    return np.where(np.unpackbits(_integers(mask, "b"), bitorder="little")[: len(a)], a, b)


def _as_wide(real):
    return "d" if real == "s" else "q"


def _packed_or_scalar(form, first, lanes):
    return lanes if form == "p" else np.concatenate([lanes[:1], first[1:]])


@_defines(r"v(add|sub|mul|div)([ps])([sd])")
def _arithmetic(size, name, form, letter, a, b):
    a, b = _floats(a, letter), _floats(b, letter)
    return _packed_or_scalar(form, a, _FLOAT[name](a, b))


@_defines(r"vfmadd(\d{3})([ps])([sd])")
def _fused(size, digits, form, letter, *operands):
    operands = [_floats(each, letter) for each in operands]
    lanes = list(map(_rounded_once, *(operands[int(digit) - 1] for digit in digits)))
    return _packed_or_scalar(form, operands[0], np.array(lanes))


def _rounded_once(a, b, c):
    near = type(a)(np.longdouble(a) * b + c)
    if not np.isfinite(near):
        return near
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    near = type(a)(float(exact)) if exact else near
    choices = [near, *(np.nextafter(near, type(a)(way)) for way in (-np.inf, np.inf))]
    return min(filter(np.isfinite, choices), key=lambda each: abs(Fraction(float(each)) - exact))


@_defines(r"vpbroadcast([bwdq])|vbroadcasts([sd])")
def _broadcast(size, letter, real, a):
    first = _integers(a, letter or _as_wide(real))[0]
    return np.full(size // first.nbytes, first)


@_defines(r"vpextr([bwdq])")
def _extract(size, letter, a, lane):
    return _integers(a, letter)[lane]


@_defines(r"vpinsr([bwdq])")
def _insert(size, letter, a, value, lane):
    lanes = _integers(a, letter)
    lanes[lane] = _integers(value, letter)[0]
    return lanes


@_defines("vpshufd|vpermilps")
def _permute_fours(size, a, control):
    return _integers(a, "d").reshape(-1, 4)[:, [control // 4**i % 4 for i in range(4)]]


@_defines("vpermilpd")
def _permute_pairs(size, a, control):
    pairs = _integers(a, "q").reshape(-1, 2)
    return np.array([pairs[i // 2, control // 2**i % 2] for i in range(size // 8)])


@_defines("vinsertps")
def _insert_float(size, a, b, control):
    lanes = _integers(a, "d")
    lanes[control // 16 % 4] = _integers(b, "d")[control // 64]
    lanes[[i for i in range(4) if control & 2**i]] = 0
    return lanes


@_defines(r"vextract[fi][\dx]+")
def _extract_part(size, a, part):
    return _integers(a, "b").reshape(-1, size)[part]


@_defines(r"vinsert[fi][\dx]+")
def _insert_part(size, a, b, part):
    parts = _integers(a, "b").reshape(-1, len(b))
    parts[part] = _integers(b, "b")
    return parts


def assembly(row, immediates):
    """Intel syntax. The operands lie in slots from `rdi` on, and the result goes to slot 3."""
    name, _, rest = row.mnemonic.partition(".")
    kinds, (result_kind,) = registers(row.operands), registers(row.results)
    sources = [_register(kind, place + 1) for place, kind in enumerate(kinds)]
    lines = [f"{_move(kind)} {sources[i]}, [rdi + {SLOT * i}]" for i, kind in enumerate(kinds)]
    result = target = _register(result_kind, 4)
    literals, predicate = list(immediates.values()), rest.partition(".")[0]
    if "cmp" in name:
        is_float = name.startswith("vcmp")
        literals = [_FLOAT_CODES.index(predicate) if is_float else _INTEGER_CODES[predicate[-2:]]]
    elif "blendm" in name:
        target, sources = f"{result}{{{sources[0]}}}", [sources[2], sources[1]]
    elif "madd" in name:
        result = target = sources.pop(0)
    elif name.startswith("vpbroadcast"):  # Only AVX-512 reads a general register.
        lines, sources = [*lines, "vmovq xmm1, r9"], ["xmm1"]
    lines.append(f"{name} {', '.join([target, *sources, *map(str, literals)])}")
    return [*lines, f"{_move(result_kind)} [rdi + {3 * SLOT}], {result}", "vzeroupper", "ret"]


def _register(kind, number):
    general = {"gpr64": f"r{8 + number % 4}", "gpr32": f"r{8 + number % 4}d"}
    return general.get(kind, f"{kind}{number}")


def _move(kind):
    return "mov" if kind.startswith("gpr") else "kmovq" if kind == "k" else "vmovups"
