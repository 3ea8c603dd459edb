"""How a HEIR function's arguments become polys: one for each vector of `n` words, or scalar.

Those words are the poly's coefficients, whatever HEIR calls them. So a caller passes exactly what
HEIR's own code would get, in `eval` form too.
"""

from __future__ import annotations

from math import prod

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, SSAValue

from ren.driver.symbols import dependencies
from ren.ir import Node
from ren.ir.op import Label
from ren.ir.storage import argument
from ren.ring import Domain, RingSpec
from ren.translate.heir import values
from ren.translate.heir.dialects.types import moduli_of, polynomial_of, shape_of
from ren.translate.heir.evaluator import Evaluator
from ren.translate.heir.standard_ops import RETYPING
from ren.translate.heir.values import Refusal, Value, array_of, mapped, ring_of, ring_with
from ren.translate.heir.words import Lifted, Words

MAX_POLYS = 10_000


class Arguments:
    def __init__(self, function: FuncOp, run: Evaluator) -> None:
        self._function, self._run = function, run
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
        if moduli_of(type_) and not polynomial_of(type_) and not shape_of(type_):
            ring = ring_with(self._degree(), moduli_of(type_))
            return array_of(
                Words(self._poly(name, ring)).first_everywhere(self._run.usual_root(ring))
            )
        shape = shape_of(type_) if polynomial_of(type_) else shape_of(type_)[:-1]
        names = (f"{name}.{place}" if name and shape else name for place in range(prod(shape)))
        ring = ring_of(type_)
        words = array_of([Words(self._poly(each, ring)) for each in names]).reshape(shape)
        return words if type_ == value.type else mapped(lambda row: Lifted(row, False), words)

    def _poly(self, name: str, ring: RingSpec) -> Node:
        if len(self.nodes) == MAX_POLYS:
            raise Refusal(f"the function takes more than {MAX_POLYS} polynomials")
        self.nodes.append(argument(len(self.nodes), Label(ring, Domain.COEFF), None))
        self.names.append(name)
        return self.nodes[-1]

    def _degree(self) -> int:
        """A scalar's type has none, so it takes that of the polynomials which it can meet."""
        functions = [self._function, *dependencies(self._function, self._run.functions)]
        ops = [op for function in functions for op in function.walk()]
        types = {type_ for op in ops for type_ in (*op.operand_types, *op.result_types)}
        degrees = {ring_of(type_).n for type_ in types if polynomial_of(type_)}
        if len(degrees) != 1:
            problem = f"the function's polynomials have {len(degrees)} degrees, not 1"
            raise Refusal(f"a scalar is passed as a constant poly, but {problem}")
        return degrees.pop()


def _encapsulated(value: SSAValue) -> Attribute | None:
    """Plain integers can be passed if they are only ever read as residues, of this one type."""
    types, pending = set[Attribute](), [value]
    while pending:
        for user in (use.operation for use in pending.pop().uses):
            if user.name in RETYPING:
                pending += user.results
            elif user.name == "mod_arith.encapsulate":
                types.update(user.result_types)
            else:
                return None
    return types.pop() if len(types) == 1 and shape_of(*types) else None
