"""Turns the grammar's rules into statements of one shape, whose names are not yet resolved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lark import Token
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Operation

from ren.dialects.low import ops
from ren.dialects.low.attributes import ValueRef
from ren.dialects.low.ops.base import counted, optional
from ren.dialects.low.text.literals import (
    read_literal,
    read_number,
    read_operand_types,
    read_type,
    start_of,
    value_name,
    value_names,
)
from ren.dialects.low.text.source import Fault
from ren.dialects.low.text.spellings import SHORT_NAMES, without_defaults

OP_CLASSES: dict[str, type[Operation]] = {kind.name: kind for kind in ops.Low.operations}
OP_CLASSES |= {short: OP_CLASSES[full] for full, short in SHORT_NAMES.items()}
OP_NAMES = [name for name in OP_CLASSES if name not in ("low.target", "low.fragment")]


class TypedName(NamedTuple):
    """`%name: T`, or `%name as T`."""

    name: str
    type: Attribute
    offset: int


class Label(NamedTuple):
    token: Token
    arguments: Sequence[TypedName]


class RegionText(NamedTuple):
    arguments: Sequence[TypedName]
    items: Sequence[Statement | Label]


@dataclass(slots=True, eq=False)
class Statement:
    """An op inside a function."""

    name: Token
    operands: Sequence[str] = ()
    operand_types: Sequence[Attribute | None] = ()
    """Those written beside the first operands."""
    result_types: Sequence[Attribute | TypedName] | None = ()
    """None if they are left to a descriptor."""
    properties: Mapping[str, Attribute] | None = None
    regions: Sequence[RegionText | None] = ()
    successors: Sequence[Token] = ()
    instruction: InstructionText | None = None
    results: Token | None = None
    location: Token | None = None

    @property
    def start(self) -> int:
        return start_of(self.results or self.name)


class InstructionText(NamedTuple):
    key: Token | None
    """None in the asm form, where the statement's name is the mnemonic."""
    named: Mapping[str, object] | None
    positional: Sequence[object] = ()
    flag: Token | None = None


class Target(NamedTuple):
    name: Token
    kind: Token
    symbol: Token
    overrides: Mapping[str, object] | None
    location: Token | None


class ClauseText(NamedTuple):
    name: Token
    angled: Token | None
    arguments: Sequence[object] | None


@dataclass
class Function:
    name: Token
    clauses: Sequence[ClauseText]
    symbol: Token
    parameters: Sequence[TypedName]
    result_types: Sequence[Attribute | TypedName]
    predicates: Sequence[Sequence[Token]] | None
    asm: Sequence[Token | None] = ()
    """The keyword, and then the set that older files name beside it."""
    body: Sequence[Statement | Label] = field(default_factory=list)
    location: Token | None = None


Item = Target | Function | Statement | Label
Children = list[Any]


def read_predicates(predicates: Sequence[Sequence[Token]], names: list[str]) -> list[list[object]]:
    """Values become positions in `names`, to which new ones are added."""

    def arguments(token: Token) -> Sequence[object]:
        if token.type == "NUMBER":
            return [read_number(token)]
        names.extend(name for name in dict.fromkeys(value_names(token)) if name not in names)
        return [ValueRef(names.index(name)) for name in value_names(token)]

    return [[name.value, *(a for t in rest for a in arguments(t))] for name, *rest in predicates]


def _typed(name: Token, operands: list[str], types: Sequence[Attribute], *rest: Any) -> Statement:
    if len(operands) != len(types):
        found = f"{counted(len(operands), 'operand')}, but {counted(len(types), 'operand type')}"
        raise Fault(start_of(name), f"'{name}' has {found}")
    return Statement(name, operands, types, *rest)


def _entries(entries: Mapping[str, object] | None) -> dict[str, Attribute]:
    return optional(entries=without_defaults(entries or {}))


def _result_types(written: Children) -> list[Attribute | TypedName]:
    return [read_type(each) if type(each) is Token else each for each in written]


class Statements:
    """One method for each rule of the grammar; lark calls it with the rule's children."""

    def items(self, children: Children) -> Children:
        return children

    start = items

    def first(self, children: Children) -> Any:
        return children[0]

    def optional_list(self, children: Children) -> Children:
        return children[0] or []

    def literal(self, children: Children) -> object:
        return read_literal(children[0])

    def dictionary(self, children: Children) -> dict[str, object]:
        entries: dict[str, object] = {}
        for key, value in children:
            if key.value in entries:
                raise Fault(start_of(key), f"the key '{key}' is repeated")
            entries[key.value] = value
        return entries

    def operands(self, children: Children) -> list[str]:
        return value_names(children[0])

    def typed_value(self, children: Children) -> TypedName:
        name, type_ = children
        return TypedName(value_name(name), read_type(type_), start_of(name))

    tied = typed_value

    def first_type(self, children: Children) -> list[Attribute]:
        return [read_type(children[0])]

    def next_type(self, children: Children) -> list[Attribute]:
        types: list[Attribute] = children[0]
        types.append(read_type(children[1]))
        return types

    def target(self, children: Children) -> Target:
        return Target(*children)

    def clause(self, children: Children) -> ClauseText:
        return ClauseText(*children)

    asm = items

    def function(self, children: Children) -> Function:
        name, clauses, (symbol, parameters, results, predicates), asm, body, location = children
        types = _result_types(results)
        return Function(name, clauses, symbol, parameters, types, predicates, asm, body, location)

    def declaration(self, children: Children) -> Function:
        return self.function([*children[:3], (), [], children[3]])

    def label(self, children: Children) -> Label:
        return Label(children[0], children[1] if len(children) > 1 else ())

    def statement(self, children: Children) -> Statement:
        statement: Statement = children[1]
        statement.results, _, statement.location = children
        return statement

    def asm_line(self, children: Children) -> Statement:
        name, flag, arguments, named, results = children
        operands: list[str] = []
        if arguments and type(arguments[0]) is Token:
            operands = value_names(arguments.pop(0))
        written = InstructionText(None, named, arguments or (), flag)
        types = results and _result_types(results)
        return Statement(name, operands, (), types, None, (), (), written)

    def instruction(self, children: Children) -> Statement:
        name, key, flag, operands, named, types, results = children
        written = InstructionText(key, named, (), flag)
        results = _result_types(results or [])
        return _typed(name, operands, read_operand_types(types), results, None, (), (), written)

    def constant(self, children: Children) -> Statement:
        name, key, named, type_ = children
        return Statement(name, (), (), [read_type(type_)], instruction=InstructionText(key, named))

    def call(self, children: Children) -> Statement:
        name, pure, callee, operands, types, results = children
        properties = optional(callee=SymbolRefAttr(callee[1:]), pure=bool(pure))
        return _typed(name, operands, read_operand_types(types), _result_types(results), properties)

    def terminator(self, children: Children) -> Statement:
        name, values, types = children
        return _typed(name, value_names(values), types or ())

    def asm_return(self, children: Children) -> Statement:
        return Statement(children[0], value_names(children[1]))

    def branch(self, children: Children) -> Statement:
        name, label, passed = children
        names, types = [each.name for each in passed or ()], [each.type for each in passed or ()]
        return Statement(name, names, types, successors=[label])

    def conditional_branch(self, children: Children) -> Statement:
        name, condition, *labels, type_ = children
        return Statement(name, [value_name(condition)], [read_type(type_)], successors=labels)

    def unary(self, children: Children) -> Statement:
        name, value, entries, source, result = children
        types = [read_type(source)], [read_type(result)]
        return Statement(name, [value_name(value)], *types, _entries(entries))

    def slice(self, children: Children) -> Statement:
        name, value, offset, source, result = children
        statement = self.unary([name, value, None, source, result])
        statement.properties = optional(entries={"offset": read_number(offset)})
        return statement

    def concat(self, children: Children) -> Statement:
        name, operands, types, result = children
        return _typed(name, operands, read_operand_types(types), [read_type(result)])

    def reserve(self, children: Children) -> Statement:
        name, entries, result = children
        return Statement(name, (), (), [read_type(result)], optional(entries=entries))

    def spill(self, children: Children) -> Statement:
        name, values, entries, types = children
        return _typed(name, value_names(values), types, (), _entries(entries))

    def abi_input(self, children: Children) -> Statement:
        name, key, extent, entries, result = children
        properties = optional(key=key.value, entries=entries)
        return Statement(name, value_names(extent), (), [read_type(result)], properties)

    def assume(self, children: Children) -> Statement:
        name, values, predicates, types = children
        operands = value_names(values)
        statement = _typed(name, operands, types, types)
        statement.properties = optional(predicates=read_predicates(predicates, operands))
        return statement

    def marker(self, children: Children) -> Statement:
        return Statement(children[0])

    def if_op(self, children: Children) -> Statement:
        name, condition, results, *bodies = children
        regions = [None if body is None else RegionText((), body) for body in bodies]
        return Statement(name, [value_name(condition)], (), _result_types(results), None, regions)

    def for_op(self, children: Children) -> Statement:
        name, signedness, bounds, inits, results, unrolls, schedule, arguments, body = children
        factors = [value_name(factor) for _, factor in unrolls if factor]
        if len(factors) > 1 or len(unrolls) - len(factors) > 1:
            raise Fault(start_of(unrolls[-1][0]), "'unroll' is repeated")
        properties = optional(
            signedness=signedness and signedness.value,
            unroll=len(unrolls) > len(factors),
            unroll_by=bool(factors),
            schedule=schedule,
        )
        operands = [*map(value_name, bounds), *(each.name for each in inits), *factors]
        types = [None, None, None, *(each.type for each in inits)]
        regions = [RegionText(arguments, body)]
        return Statement(name, operands, types, _result_types(results), properties, regions)

    def while_op(self, children: Children) -> Statement:
        name, bindings, results, schedule, before, arguments, after = children
        header = [self.typed_value([argument, type_]) for argument, _, type_ in bindings or ()]
        inits = [value_name(init) for _, init, _ in bindings or ()]
        regions = [RegionText(header, before), RegionText(arguments or (), after)]
        properties = optional(schedule=schedule)
        return Statement(name, inits, (), _result_types(results), properties, regions)
