"""The kernels of several routines, as one module of `low`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from xdsl.dialects.builtin import ModuleOp

from ren.dialects.low.ops import FunctionLike
from ren.passes.lowering.shape import Shape

Described = TypeVar("Described")


class Library(Generic[Described]):
    """Called with a shape, it has that kernel generated, unless it is there."""

    def __init__(self, generate: Callable[[Shape], tuple[Described, ModuleOp]]) -> None:
        self.module = ModuleOp([])
        self.functions: dict[str, FunctionLike] = {}
        self._generate = generate
        self._known: dict[Shape, Described] = {}

    def __call__(self, shape: Shape) -> Described:
        if shape not in self._known:
            self._known[shape], own = self._generate(shape)
            for function in list(own.ops):
                if isinstance(function, FunctionLike) and function.sym_name not in self.functions:
                    self.functions[function.sym_name] = function
                    self.module.body.block.add_op(own.body.block.detach_op(function))
        return self._known[shape]
