"""Reads `low` text into a module. It resolves names and infers types, but does not verify."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Attribute, Operation

from ren.dialects.low import descriptors, ops
from ren.dialects.low.attributes import COMMENT, TRAILING_COMMENT
from ren.dialects.low.descriptors import DescriptorSet
from ren.dialects.low.ops.header import TARGET
from ren.dialects.low.text.bodies import (
    BodyReader,
    annotate,
    definitions_in,
    find_descriptor,
    place,
    split_ties,
    statements_in,
)
from ren.dialects.low.text.literals import start_of
from ren.dialects.low.text.source import Fault, Source
from ren.dialects.low.text.spellings import fragment_set
from ren.dialects.low.text.statements import (
    OP_CLASSES,
    ClauseText,
    Function,
    Item,
    Label,
    RegionText,
    Statement,
    Target,
    TypedName,
    read_predicates,
)
from ren.dialects.low.text.tokens import read_items
from ren.errors import did_you_mean


def parse_low(text: str, filename: str = "<string>", first_line: int = 1) -> ModuleOp:
    """Raises `RenError` with the first syntax error, or else the first fault of each function."""
    source = Source(text, filename, first_line)
    try:
        items = read_items(source.text)
        loose = [item for item in items if isinstance(item, Statement | Label)]
        is_fragment = items and len(loose) == len(items)
        module = ModuleOp([_fragment(source, loose)] if is_fragment else _file(source, items))
    except Fault as fault:
        raise source.error(fault) from None
    module.location = source.location_attr(0)
    annotate(module, TRAILING_COMMENT, source.lines_above(len(text)))
    return module


def _file(source: Source, items: Sequence[Item]) -> list[Operation]:
    targets = {item.symbol[1:]: item for item in reversed(items) if isinstance(item, Target)}
    symbols: list[Operation] = []
    faults: list[Fault] = []
    for item in items:
        try:
            if isinstance(item, Statement | Label):
                raise _misplaced(item)
            comments = source.lines_above(start_of(item.name))
            op = _target(item) if isinstance(item, Target) else _function(source, item, targets)
        except Fault as fault:
            faults.append(fault)
            continue
        place(op, source, item.name, item.location)
        annotate(op, COMMENT, comments)
        symbols.append(op)
    if faults:
        raise source.error(*faults)
    return symbols


def _misplaced(item: Statement | Label) -> Fault:
    if isinstance(item, Label):
        return Fault(start_of(item.token), "a label must be inside a low function or kernel")
    if item.name == "low.invoke":
        return Fault(start_of(item.name), "'low.invoke' op must be in IR of a higher level")
    return Fault(start_of(item.name), f"'{item.name}' op must be inside a low function or kernel")


def _target(text: Target) -> ops.TargetOp:
    family = text.name.removesuffix(".target")
    return ops.TargetOp(text.symbol[1:], family, text.kind.value, text.overrides)


def _function(source: Source, text: Function, targets: Mapping[str, Target]) -> Operation:
    kind = OP_CLASSES[text.name.value]
    assert issubclass(kind, ops.FunctionLike)
    properties = _clauses(text, kind)
    within = _descriptor_set(text, targets, properties)
    names = [each.name for each in text.parameters]
    return_types, properties["ties"] = split_ties(text.result_types, names)
    properties["predicates"] = read_predicates(text.predicates or (), names)
    for name in names[len(text.parameters) :]:
        raise Fault(start_of(text.symbol), f"'where' names %{name}, which is not a parameter")
    body = BodyReader(source, within, RegionText(text.parameters, text.body), bool(text.asm)).read()
    if kind is ops.DeclOp:
        properties["parameter_names"] = names
    types = [each.type for each in text.parameters]
    region = body if kind.REGIONS else None
    return kind(text.symbol[1:], within.name, types, return_types, region, **properties)


def _clauses(text: Function, kind: type[ops.FunctionLike]) -> dict[str, object]:
    properties: dict[str, object] = {}
    for name, angled, arguments in text.clauses:
        clause = kind.CLAUSES.get(name)
        if clause is None:
            hint = did_you_mean(name, kind.CLAUSES)
            raise Fault(start_of(name), f"'{kind.name}' has no modifier '{name}'{hint}")
        if name in properties:
            raise Fault(start_of(name), f"'{name}' is repeated")
        if name != TARGET and (angled or bool(arguments) != bool(clause.arguments)):
            usage = clause.usage(name) if clause.arguments else name
            raise Fault(start_of(name), f"this modifier is written {usage}")
        properties[name.value] = arguments or True
    return properties


def _descriptor_set(
    text: Function, targets: Mapping[str, Target], properties: dict[str, object]
) -> DescriptorSet:
    """Also records the target, and where the header names its set."""
    absent = ClauseText(text.name, None, None)
    clause = next((each for each in text.clauses if each.name == TARGET), absent)
    arguments, in_body = clause.arguments or [], text.asm[1] if text.asm else None
    symbol = arguments[0] if len(arguments) == 1 else None
    if not (isinstance(symbol, SymbolRefAttr) or (clause.angled and not arguments)):
        raise Fault(start_of(clause.name), "expected target<descriptor.set>, or that and (@target)")
    properties.update(
        target=symbol,
        asm=bool(text.asm),
        asm_names_set=bool(in_body),
        target_omits_set=not clause.angled,
    )
    if clause.angled and in_body and clause.angled != in_body:
        raise Fault(start_of(in_body), f"the body names {in_body}, but the header {clause.angled}")
    if written := clause.angled or in_body:
        if written not in descriptors.set_names():
            hint = did_you_mean(written, descriptors.set_names())
            raise Fault(start_of(written), f"unknown descriptor set '{written}'{hint}")
        return descriptors.descriptor_set(written)
    assert isinstance(symbol, SymbolRefAttr)
    target = targets.get(symbol.root_reference.data)
    name = target and descriptors.set_of_target(target.name.removesuffix(".target"), target.kind)
    if not name:
        message = f"{symbol} is not a known target, so the descriptor set is not known either"
        raise Fault(start_of(clause.name), message)
    return descriptors.descriptor_set(name)


def _fragment(source: Source, items: Sequence[Statement | Label]) -> Operation:
    within = fragment_set(source.text)
    body = RegionText((), items)
    body = RegionText(_free_values(body, within), items)
    region = BodyReader(source, within, body, asm=True).read(keep_blank_lines=True)
    fragment = ops.FragmentOp(within.name, region)
    first = items[0]
    place(fragment, source, first.token if isinstance(first, Label) else first.name, None)
    return fragment


def _free_values(body: RegionText, within: DescriptorSet) -> list[TypedName]:
    """An annotation at any use gives the type; failing that, a descriptor does.

    Uses that disagree with the choice are found later, like any other mismatch.
    """
    defined = {name for name, _ in definitions_in(body)}
    first_use: dict[str, int] = {}
    written: dict[str, Attribute] = {}
    implied: dict[str, Attribute] = {}
    for statement in statements_in(body):
        for index, name in enumerate(statement.operands):
            if name in defined:
                continue
            first_use.setdefault(name, start_of(statement.name))
            if type_ := _annotation(statement, index):
                written.setdefault(name, type_)
            elif statement.instruction:
                slots = find_descriptor(statement, within).operands
                if index < len(slots) and (type_ := slots[index].type):
                    implied.setdefault(name, type_)
    types = implied | written
    for name, offset in first_use.items():
        if name not in types:
            raise Fault(offset, f"%{name} is defined nowhere, and no use of it gives its type")
    return [TypedName(name, types[name], offset) for name, offset in first_use.items()]


def _annotation(statement: Statement, index: int) -> Attribute | None:
    if statement.name == ops.WhileOp.name and statement.regions[0]:
        return statement.regions[0].arguments[index].type
    if statement.name == ops.ForOp.name and index < 3 and statement.regions[0]:
        return next((counter.type for counter in statement.regions[0].arguments), None)
    if index < len(statement.operand_types):
        return statement.operand_types[index]
    tied = (each for each in statement.result_types or () if isinstance(each, TypedName))
    return next((each.type for each in tied if each.name == statement.operands[index]), None)
