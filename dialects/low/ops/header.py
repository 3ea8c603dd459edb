"""The clauses of a function's header, and the predicates of `where` and `low.assume`."""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ArrayAttr

from ren.dialects.low.attributes import ValueRef, Word, spell_value, to_python
from ren.dialects.low.ops.base import LowOp, counted
from ren.errors import did_you_mean


class Clause(NamedTuple):
    """A modifier such as `public`, or one with arguments such as `export("name")`."""

    arguments: tuple[type, ...] = ()
    words: tuple[str, ...] = ()
    """If any, the first argument is one of them."""
    takes_dictionary: bool = False
    """Whether a dictionary may follow the arguments."""

    def usage(self, name: str) -> str:
        shown = {Word: "|".join(self.words) or "kind", str: '"name"', dict: "{...}", int: "N"}
        extra = " [, {...}]" if self.takes_dictionary else ""
        return f"{name}({', '.join(shown[kind] for kind in self.arguments)}{extra})"


FLAG = Clause()
TARGET = "target"
"""Holds the place of the target in a table; it is not a clause."""

_PLANNING = {
    "allocation": Clause((Word,), ("virtual", "assigned", "fixed")),
    "schedule": Clause((Word,), ("free", "constrained", "locked", "phased")),
}
_MODIFIERS = {
    **dict.fromkeys(("public", "retain", "host", "device", "pure", "inline", "noinline"), FLAG),
    **_PLANNING,
}
_ABI = {
    "abi": Clause((Word,), takes_dictionary=True),
    "abi_layout": Clause((dict,)),
    "export": Clause((str,), takes_dictionary=True),
}
_SIZES = ("workgroup_size", "workgroup_count", "cluster_size")

# In the order in which they are printed.
FUNCTION_CLAUSES = {**_MODIFIERS, TARGET: FLAG, **_ABI}
DECLARATION_CLAUSES = {
    **_MODIFIERS,
    "import": Clause((Word, str), ("native", "rocasm", "object")),
    TARGET: FLAG,
    **_ABI,
}
KERNEL_CLAUSES = {
    "retain": FLAG,
    **_PLANNING,
    TARGET: FLAG,
    "abi_layout": Clause((dict,)),
    "export": Clause((str,)),
    "linkage": Clause((Word,), ("default", "dso_local")),
    **dict.fromkeys(_SIZES, Clause((int, int, int))),
}

PREDICATE_ARITY = {
    "pow2": 1,
    **dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge", "mul", "min", "max"), 2),
    "range": 3,
}


def clause_arguments(op: LowOp, name: str) -> tuple[Any, ...]:
    """Empty if the header lacks the clause."""
    return to_python(op.get(name, ArrayAttr)) if name in op.properties else ()


def check_clauses(op: LowOp, table: Mapping[str, Clause]) -> None:
    for first, second in (("host", "device"), ("inline", "noinline")):
        if first in op.properties and second in op.properties:
            raise op.invalid(f"cannot be both '{first}' and '{second}'")
    for name, clause in table.items():
        if not clause.arguments or name not in op.properties:
            continue
        op.check_spelling(name)
        given = clause_arguments(op, name)
        kinds = tuple(map(type, given))
        if clause.takes_dictionary and kinds[1:] == (dict,):
            kinds = kinds[:1]
        if kinds != clause.arguments or (clause.words and given[0].data not in clause.words):
            written = ", ".join(map(spell_value, given))
            raise op.invalid(f"has {name}({written}), but that clause is {clause.usage(name)}")
    _check_sizes(op)


def _check_sizes(op: LowOp) -> None:
    for name in _SIZES:
        for size in clause_arguments(op, name):
            op.check_integer(f"each dimension of {name}", size, range(1, 2**32))
    cluster = clause_arguments(op, "cluster_size")
    if cluster == (1, 1, 1):
        raise op.invalid("has cluster_size(1, 1, 1), which is no cluster: leave it out")
    if prod(cluster) >= 2**32:
        raise op.invalid(f"has a cluster of {prod(cluster)} workgroups, which overflows 32 bits")
    for size, count in zip(cluster, clause_arguments(op, "workgroup_count"), strict=False):
        if count % size:
            raise op.invalid(f"cluster size {size} does not divide workgroup count {count}")


def predicates(op: LowOp) -> tuple[tuple[Any, ...], ...]:
    """Each is a name and then its arguments, which are numbers or `ValueRef`s."""
    return clause_arguments(op, "predicates")


def check_predicates(op: LowOp, value_count: int) -> None:
    for predicate in predicates(op):
        if not (isinstance(predicate, tuple) and predicate and isinstance(predicate[0], str)):
            raise op.invalid("needs each predicate to be a list that starts with its name")
        name, *arguments = predicate
        if name not in PREDICATE_ARITY:
            hint = did_you_mean(name, PREDICATE_ARITY)
            raise op.invalid(f"has an unknown predicate '{name}'{hint}")
        if len(arguments) != PREDICATE_ARITY[name]:
            wanted = counted(PREDICATE_ARITY[name], "argument")
            raise op.invalid(f"predicate '{name}' takes {wanted}, but has {len(arguments)}")
        for each in arguments:
            if not (type(each) is int or (type(each) is ValueRef and each.data < value_count)):
                raise op.invalid(f"predicate '{name}' takes only integers and the op's own values")
