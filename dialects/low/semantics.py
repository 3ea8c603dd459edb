"""What an instruction does, in terms that no descriptor set owns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Flag, StrEnum, auto
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")

ELEMENT_BITS = {
    **{f"i{bits}": bits for bits in (1, 8, 16, 32, 64)},
    **{f"f{bits}": bits for bits in (16, 32, 64)},
    "ptr": 64,
}


class Layout(NamedTuple):
    """How bits are read: one element, or a vector of them with lane 0 lowest."""

    element: str
    lanes: int = 1

    @property
    def element_bits(self) -> int:
        return ELEMENT_BITS[self.element]

    @property
    def bits(self) -> int:
        return self.element_bits * self.lanes

    @property
    def bytes(self) -> int:
        return (self.bits + 7) // 8

    @property
    def is_float(self) -> bool:
        return self.element[0] == "f"

    def with_element(self, element: str) -> Layout:
        return Layout(element, self.lanes)

    def __str__(self) -> str:
        return self.element if self.lanes == 1 else f"v{self.lanes}{self.element}"


I1, I32, I64, POINTER = Layout("i1"), Layout("i32"), Layout("i64"), Layout("ptr")


class Opcode(StrEnum):
    """Integers wrap, and floats round to nearest even. All but a few work lane by lane."""

    CONST = auto()  # an integer immediate is a bit pattern, a float immediate a number
    SPLAT = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    MUL_ADD = auto()
    MULHI_U = auto()
    MULHI_S = auto()
    MUL_LO32 = auto()  # the whole product of the low 32 bits of each operand
    MADD52LO = auto()  # a + the low 52 bits of b*c, of which factors only the low 52 bits count
    MADD52HI = auto()  # a + the high 52 bits of that product
    DIV_S = auto()  # traps on zero and on overflow
    REM_S = auto()  # has the sign of the dividend; traps on zero, as the next two do
    DIV_U = auto()
    REM_U = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    MIN_U = auto()
    MAX_U = auto()
    MIN_S = auto()
    MAX_S = auto()
    SHL = auto()  # by the second operand modulo the width, or else by the immediate `shift`
    SHR_U = auto()
    SHR_S = auto()
    BITREVERSE = auto()
    CTLZ = auto()  # the width for 0, as with the next
    CTTZ = auto()
    CTPOP = auto()
    FADD = auto()
    FSUB = auto()
    FMUL = auto()
    FDIV = auto()
    FREM = auto()
    FNEG = auto()
    FMA = auto()  # a*b + c, rounded once
    FMS = auto()  # a*b - c
    FNMA = auto()  # c - a*b
    ROUND = auto()
    ROUND_AWAY = auto()  # to nearest, with ties away from zero
    FLOOR = auto()
    CEIL = auto()
    FTRUNC = auto()
    SQRT = auto()
    FABS = auto()
    COPYSIGN = auto()
    FMIN = auto()  # NaN if either is, and -0.0 is below 0.0, as with the next
    FMAX = auto()
    LIBM = auto()  # the C library's function that the predicate names
    CMP = auto()  # predicates have LLVM's names
    SELECT = auto()
    BITCAST = auto()
    ZEXT = auto()
    SEXT = auto()
    TRUNC = auto()
    FCONVERT = auto()
    SITOFP = auto()
    UITOFP = auto()
    FPTOSI = auto()  # saturates, and NaN gives 0
    FPTOUI = auto()
    SHUFFLE = auto()  # the result has as many lanes as the immediate `lanes` names
    LANES = auto()  # a vector of the bit patterns in the immediate `bits`
    EXTRACT = auto()  # the lane that the last operand names, modulo their number
    INSERT = auto()
    GLOBAL = auto()  # the address of bytes that outlive the call; equal immediates, same bytes
    ALLOC = auto()  # zeros on the heap; traps if there is no room
    FREE = auto()
    PTR_ADD = auto()
    LOAD = auto()  # with the predicate MASKED, only some lanes, as with the next
    STORE = auto()
    GATHER = auto()
    PREFETCH = auto()
    ATOMIC_ADD = auto()
    ATOMIC_CAS = auto()
    ATOMIC_LOAD = auto()
    ATOMIC_STORE = auto()
    ASSERT = auto()  # traps unless every lane of its mask is true
    YIELD = auto()
    BARRIER = auto()  # waits for the other threads of a GPU workgroup, or of a `SUBGROUP`
    BUILTIN = auto()  # the number that the predicate names, such as "workgroup_id.x"
    FORMULA = auto()  # made of other opcodes; the predicate names the one that it is most like


COMMUTATIVE = frozenset(
    map(Opcode, ["add", "mul", "mulhi_u", "mul_lo32", "and", "or", "xor", "min_u", "fadd", "fmul"])
)
MADD52 = Opcode.MADD52LO, Opcode.MADD52HI
LOW_52 = (1 << 52) - 1
LIBERTIES = ("arcp", "contract", "nsz", "reassoc")
"""The `fastmath` flags that are immediates of a `relaxed_` row. None of them makes poison."""
MASKED = "masked"
"""Such an access starts with a vector and a mask. Where that is false, a load keeps the lane."""
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
IN_RANGE = "in_range"
"""The predicate of a shift in a formula that discards each lane whose count is too large."""
SUBGROUP = "subgroup"
"""The predicate of a barrier that waits only for the threads that run in step with this one."""


class Effect(Flag):
    """Why an op may not be dropped, merged or moved at will."""

    PURE = 0
    TRAPS = auto()  # it may stop the program, or never end
    READS = auto()
    WRITES = auto()
    ORDERED = auto()  # keeps its place among all memory accesses: atomic, volatile, a fence
    HINT = auto()  # changes no result, but is there on purpose
    ALLOCATES = auto()  # two of them are never the same
    CONSUMES = auto()  # ends the life of an operand


BARRIER = Effect.READS | Effect.WRITES | Effect.ORDERED

EFFECTS = {
    **dict.fromkeys((Opcode.DIV_S, Opcode.REM_S, Opcode.DIV_U, Opcode.REM_U), Effect.TRAPS),
    Opcode.ASSERT: Effect.TRAPS,
    Opcode.LOAD: Effect.READS | Effect.TRAPS,
    Opcode.GATHER: Effect.READS | Effect.TRAPS,
    Opcode.STORE: Effect.WRITES | Effect.TRAPS,
    Opcode.PREFETCH: Effect.HINT,
    Opcode.GLOBAL: Effect.ALLOCATES,
    Opcode.ALLOC: BARRIER | Effect.ALLOCATES | Effect.TRAPS,
    Opcode.FREE: BARRIER,
    Opcode.ATOMIC_ADD: BARRIER | Effect.TRAPS,
    Opcode.ATOMIC_CAS: BARRIER | Effect.TRAPS,
    Opcode.ATOMIC_LOAD: BARRIER | Effect.TRAPS,
    Opcode.ATOMIC_STORE: BARRIER | Effect.TRAPS,
    Opcode.YIELD: BARRIER,
    Opcode.BARRIER: BARRIER,
    Opcode.BUILTIN: Effect.READS,
}


class Semantic(NamedTuple):
    """An opcode at a type.

    Where a register is laid out otherwise than `operands` or `result` say, its bits are
    reinterpreted: cut or zero-extended, except that any nonzero value is a true `i1`.
    """

    opcode: Opcode
    layout: Layout
    """The type worked on: that which is compared, converted from, loaded or stored."""
    operands: tuple[Layout, ...]
    result: Layout | None
    predicate: str = ""
    literal: int = 0
    """The value of a constant that has no immediate, or of a builtin when one thread runs."""
    formula: Callable[..., Step] | None = None
    """From the immediates, by name, to the last step."""

    @property
    def likeness(self) -> Opcode:
        """Good for costs, but it does not say what a formula computes."""
        return Opcode(self.predicate) if self.formula else self.opcode

    @property
    def element(self) -> str:
        return self.layout.element

    @property
    def lanes(self) -> int:
        return self.layout.lanes


class Step(NamedTuple):
    """One opcode of a formula. It has no effect, and its inputs have the layouts that it names."""

    semantic: Semantic
    inputs: Sequence[Step | int]
    """Other steps, and the instruction's operands by their positions."""
    immediates: Mapping[str, Any]

    def fold(self, operands: Sequence[T], apply: Callable[[Step, list[T]], T]) -> T:
        inputs = [
            operands[each] if isinstance(each, int) else each.fold(operands, apply)
            for each in self.inputs
        ]
        return apply(self, inputs)


class Computation(Protocol):
    """An instruction, or a step of its formula."""

    @property
    def semantic(self) -> Semantic: ...

    @property
    def immediates(self) -> Mapping[str, Any]: ...


def uniform(opcode: Opcode, layout: Layout, arity: int) -> Semantic:
    """Operands and result are all alike."""
    return Semantic(opcode, layout, (layout,) * arity, layout)


def comparison(predicate: str, layout: Layout) -> Semantic:
    return Semantic(Opcode.CMP, layout, (layout, layout), layout.with_element("i1"), predicate)


def selection(layout: Layout) -> Semantic:
    return Semantic(Opcode.SELECT, layout, (layout.with_element("i1"), layout, layout), layout)


def conversion(opcode: Opcode, source: Layout, result: Layout) -> Semantic:
    return Semantic(opcode, source, (source,), result)
