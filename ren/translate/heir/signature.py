"""How a HEIR function's arguments and results become polys: one for each vector of `n` words.

Those words are the poly's coefficients, whatever HEIR calls them. So a caller passes and gets
exactly what HEIR's own code would, in `eval` form too.
"""

from __future__ import annotations

from math import prod

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from ren.dialects.heir.types import polynomial_of, shape_of
from ren.dialects.ring.reader import pinned
from ren.ir import Node
from ren.ir.op import Label
from ren.ir.storage import argument
from ren.ring import Domain
from ren.translate.heir import values
from ren.translate.heir.evaluator import Evaluator
from ren.translate.heir.values import Refusal, Value, array_of, mapped, ring_of
from ren.translate.heir.words import Lifted, Words

MAX_POLYS = 10_000


class Arguments:
    def __init__(self, function: FuncOp) -> None:
        self.nodes: list[Node] = []
        self.names: list[str] = []
        self.values = [self._add(value) for value in function.args]

    def _add(self, value: SSAValue) -> Value:
        values.admit(value.type)
        type_ = _encapsulated(value).type
        shape = shape_of(type_) if polynomial_of(type_) else shape_of(type_)[:-1]
        ring, first = ring_of(type_), len(self.nodes)
        if first + prod(shape) > MAX_POLYS:
            raise Refusal(f"it takes more than {MAX_POLYS} polynomials")
        for place in range(prod(shape)):
            self.nodes.append(argument(first + place, Label(ring, Domain.COEFF), None))
            name = value.name_hint or ""
            self.names.append(f"{name}.{place}" if name and shape else name)
        words = array_of(list(map(Words, self.nodes[first:]))).reshape(shape)
        return words if type_ == value.type else mapped(lambda row: Lifted(row, False), words)


def _encapsulated(value: SSAValue) -> SSAValue:
    """Plain integers can be passed if they are only ever read as residues of one type."""
    users = [use.operation for use in value.uses]
    if all(user.name == "mod_arith.encapsulate" for user in users):
        results: dict[Attribute, SSAValue] = {u.results[0].type: u.results[0] for u in users}
        if len(results) == 1 and shape_of(*results):
            return results.popitem()[1]
    return value


def result_polys(run: Evaluator, returned: SSAValue) -> list[Node]:
    polys = []
    for vector in values.packed(run[returned], returned.type).flat:
        if isinstance(vector, Lifted) and vector.centered and isinstance(returned.owner, Operation):
            advice = "a poly holds residues, so read this result with to_centered_list()"
            run.warn(returned.owner, f"a centered lift is returned; {advice}")
        words = vector.words if isinstance(vector, Lifted) else vector
        polys.append(pinned(words.poly(), Domain.COEFF))
    return polys
