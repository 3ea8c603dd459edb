"""What the modules beside this one share."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Attribute, Dialect, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer


def completed(dialect: Dialect, *ops: type[Operation]) -> Dialect:
    """Each of `ops` is added, or takes the place of the op that has its name."""
    by_name = {op.name: op for op in (*dialect.operations, *ops)}
    return Dialect(dialect.name, [*by_name.values()], [*dialect.attributes], dialect._interfaces)


def parse_types(parser: Parser, separator: str = "to") -> tuple[Attribute, Attribute]:
    """`: A to B`"""
    parser.parse_punctuation(":")
    first = parser.parse_type()
    parser.parse_characters(separator)
    return first, parser.parse_type()


def print_all(printer: Printer, *parts: object) -> None:
    """Strings as they are, attributes and values as MLIR writes them, and lists with commas."""
    for part in parts:
        if isinstance(part, str):
            printer.print_string(part)
        elif isinstance(part, Attribute):
            printer.print_attribute(part)
        elif isinstance(part, SSAValue):
            printer.print_ssa_value(part)
        else:
            assert isinstance(part, Iterable)
            printer.print_list(part, lambda each: print_all(printer, each))


def print_pair(printer: Printer, op: Operation, first: Attribute, second: Attribute) -> None:
    """The attribute dictionary, and then `: A to B`."""
    printer.print_op_attributes(op.attributes)
    print_all(printer, " : ", first, " to ", second)
