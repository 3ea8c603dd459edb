"""Source positions of xdsl ops, and diagnostics that point at them."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from ren.errors import Diagnostic, Location, RenError, Severity


def location_attr(location: Location) -> FileLineColLoc:
    file, line, column = location
    return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))


def location_of(op: Operation | None) -> Location | None:
    """Where `op` was written or, failing that, the nearest op around it."""
    while op is not None:
        if isinstance(place := op.location, FileLineColLoc):
            return Location(place.filename.data, place.line.data, place.column.data)
        op = op.parent_op()
    return None


def diagnostic_at(
    op: Operation, message: str, severity: Severity = "error", notes: Sequence[Diagnostic] = ()
) -> Diagnostic:
    return Diagnostic(message, location_of(op), severity, tuple(notes))


def note_at(op: Operation, message: str) -> Diagnostic:
    return diagnostic_at(op, message, "note")


def error_at(op: Operation, message: str, *notes: Diagnostic) -> RenError:
    """For a pass or a back end to raise."""
    return RenError(diagnostic_at(op, message, notes=notes))


class InvalidOp(VerifyException):
    """A verifier's complaint that has notes, or blames another op than the one being verified.

    Any other verifier raises a plain `VerifyException`. Either way the driver starts the
    message with `'dialect.name' op`.
    """

    def __init__(self, op: Operation, message: str, *notes: Diagnostic) -> None:
        super().__init__(message)
        self.op = op
        self.message = message
        self.notes = notes
