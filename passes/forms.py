"""The forms that passes work on, other than ops. The manager converts only where that changes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ren.errors import RenError
from ren.ir import Node
from ren.ir.rewrite import Observer


class Form(Enum):
    """What a pass is given."""

    CIRCUIT = auto()  # A Graph of encrypted vectors. It gives another, or its Routines.
    PROGRAM = auto()  # A Function, with its calls and loops. It gives another.
    GRAPH = auto()  # The root of a graph with no calls. It gives another.
    KERNELS = auto()  # A Function whose graph is all kernels. It gives a Plan.
    PLAN = auto()  # A Plan. It gives another.


@dataclass(frozen=True)
class FormPass:
    name: str
    trace_name: str
    run: Callable[[Any, Observer | None], Any]
    needs: str | None = None
    """The last step whose work it relies on; see `stages.py`."""
    moves_domains: bool = False
    """It keeps an output's domain only if that output is a transform."""
    form: Form = Form.GRAPH

    @property
    def gives_plan(self) -> bool:
        return self.form in (Form.KERNELS, Form.PLAN)


class Refusal(RenError):
    """A pass cannot take `node`. Whoever knows where that came from gives the message its place."""

    def __init__(self, reason: str, node: Node | None = None) -> None:
        super().__init__(reason)
        self.reason, self.node = reason, node
