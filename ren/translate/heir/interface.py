"""How a HEIR function's arguments and results become polys: one for each row of words, or scalar.

Those words are the poly's coefficients, whatever HEIR calls them. So a caller passes exactly what
HEIR's own code would get, in `eval` form too.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import prod

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, SSAValue

from ren.dialects.ring.reader import pinned
from ren.driver.symbols import dependencies
from ren.ir import Node
from ren.ir.op import Label
from ren.ir.storage import argument
from ren.ring import MAX_DEGREE, Domain
from ren.translate.heir import values, vectors
from ren.translate.heir.dialects.types import (
    RnsType,
    element_of,
    moduli_of,
    polynomial_of,
    shape_of,
)
from ren.translate.heir.evaluator import Evaluator
from ren.translate.heir.refusal import Refusal
from ren.translate.heir.values import Value, array_of, length_of, mapped, wrapping_moduli
from ren.translate.heir.vectors import Lifted, Moduli, Vector, degree_for

MAX_POLYS = 10_000
RETYPING = ("tensor.cast", "memref.cast", "bufferization.to_buffer", "bufferization.to_tensor")
PRINTERS = ("printMemrefI32", "printMemrefI64")
"""Of MLIR's runner."""


def scalar_degree(function: FuncOp, functions: Mapping[str, FuncOp]) -> int:
    """A scalar's type has none, so it takes that of the polynomials, or else rows, it can meet."""
    ops = [op for each in (function, *dependencies(function, functions)) for op in each.walk()]
    types = {type_ for op in ops for type_ in (*op.operand_types, *op.result_types)}
    lengths = [poly.ring.degree or 1 for poly in map(polynomial_of, types) if poly]
    lengths = lengths or [length for type_ in types for length in shape_of(type_)[-1:]]
    return degree_for(max((each for each in lengths if 0 < each <= MAX_DEGREE), default=1))


def _is_scalar(type_: Attribute) -> bool:
    return not polynomial_of(type_) and not shape_of(type_)


class Arguments:
    def __init__(self, function: FuncOp, run: Evaluator) -> None:
        self._run = run
        self.nodes: list[Node] = []
        self.names: list[str] = []
        self.values: list[Value] = []
        for value in function.args:
            try:
                self.values.append(self._add(value))
            except Refusal as refusal:
                name = f"%{value.name_hint}" if value.name_hint else value.index
                raise Refusal(f"in argument {name}, {refusal}", refusal.ring) from None

    def _add(self, value: SSAValue) -> Value:
        values.admit(value.type)
        type_, name = _encapsulated(value) or value.type, value.name_hint or ""
        moduli = wrapping_moduli(type_)
        if _is_scalar(type_):
            vector = self._vector(name, self._run.scalar_degree, moduli)
            return array_of(vector.first_everywhere(self._run.usual_root))
        shape = shape_of(type_) if polynomial_of(type_) else shape_of(type_)[:-1]
        names = (f"{name}.{place}" if name and shape else name for place in range(prod(shape)))
        n = degree_for(length_of(type_))
        rows = array_of([self._vector(each, n, moduli) for each in names]).reshape(shape)
        return rows if type_ == value.type else mapped(lambda row: Lifted(row, False), rows)

    def _vector(self, name: str, n: int, moduli: Moduli) -> Vector:
        if len(self.nodes) == MAX_POLYS:
            raise Refusal(f"the function takes more than {MAX_POLYS} polynomials")
        label = Label(vectors.ring_for(n, moduli), Domain.COEFF)
        self.nodes.append(argument(len(self.nodes), label, None))
        self.names.append(name)
        return vectors.passed(self.nodes[-1], moduli)


def _encapsulated(value: SSAValue) -> Attribute | None:
    """The one type of residues that integers are read as, if they can be passed as those.

    A poly under other primes would reduce a large integer by the wrong modulus.
    """
    types, pending = set[Attribute](), [value]
    while pending:
        for user in (use.operation for use in pending.pop().uses):
            if user.name in RETYPING:
                pending += user.results
            elif user.name == "mod_arith.encapsulate":
                types.update(user.result_types)
            else:
                return None
    if len(types) != 1 or not shape_of(type_ := types.pop()):
        return None
    is_native = vectors.native_ring(degree_for(length_of(type_)), moduli_of(type_))
    return type_ if is_native or isinstance(element_of(type_), RnsType) else None


def give_out(run: Evaluator, value: SSAValue) -> None:
    """Adds to the results a poly for each row of words, or scalar."""
    type_, moduli, length = value.type, wrapping_moduli(value.type), length_of(value.type)
    if not _is_scalar(type_):
        rows = run.packed(value)
    elif isinstance(scalar := run.scalar(value), int):
        rows = array_of(vectors.constants([scalar], run.scalar_degree, moduli))
    else:
        rows = array_of(scalar)
    if has_limbs := values.packed_axes(rows, type_) > 1:
        length = shape_of(type_)[-2]
    for row in rows.flat:
        if isinstance(row, Lifted) and not _may_be_negative(row):
            row = row.words
        elif isinstance(row, Lifted) and has_limbs:
            raise Refusal(
                "a centered lift of limbs may be negative, and a result holds residues; "
                "use 'lift standard'"
            )
        words = vectors.masked(vectors.residues(row, moduli), range(length))
        run.results.append(pinned(words.poly(), Domain.COEFF))


def _may_be_negative(row: Lifted) -> bool:
    if not row.centered:
        return False
    known = row.words.known()
    return not known or any(min(values.lifted(it, row.words.moduli, True)) < 0 for it in known)
