"""Compiling IR, at any stage, into something that Python can call."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ren.backends.job import Source
from ren.device import Buffer, Device, Memory
from ren.engine import realize as engine
from ren.engine.compilation import compile_for
from ren.errors import Diagnostic, RenError
from ren.ir.function import Function
from ren.ir.op import Label
from ren.ir.plan import Plan
from ren.ir.routine import instantiated, is_plain_graph, leaves_of
from ren.poly import TRACING, Poly, realize
from ren.ring import RingSpec
from ren.runtime import residues
from ren.runtime.memory import ArrayMemory, HostMemory
from ren.support import files
from ren.support.rounding import rounding_to_nearest

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from ren.backends.arrays.program import ArrayProgram
    from ren.driver.host_entry import HostSource

__all__ = ["Program", "compile"]

_PICKLE_VERSION = 1


class Program:
    """A compiled function. `inputs` and `outputs` give each poly's ring and domain."""

    def __init__(
        self, source: Source | HostSource, device: str | None = None, *, optimize: bool = True
    ) -> None:
        self._source, self._optimize = source, optimize
        self._reduce: Callable[[], tuple[Any, ...]] | None = None
        self.name = source.name
        self.device = Device.resolve(device or _named_device(source))
        if isinstance(source, Source):
            self._executable = compile_for(self.device, source, optimize=optimize)
        else:
            from ren.hosting import HostExecutable

            self._executable = HostExecutable(source, self.device, optimize)
        self.inputs: tuple[Label, ...] = source.inputs
        self.outputs: tuple[Label, ...] = tuple(self._executable.outputs)

    def _check_count(self, given: Sequence[object], wanted: Sequence[Label], what: str) -> None:
        if len(given) != len(wanted):
            raise TypeError(f"@{self.name} has {len(wanted)} {what}, but {len(given)} were given")

    def __call__(self, *polys: Poly) -> tuple[Poly, ...]:
        """An argument in the other domain, or on another device, is converted first."""
        self._check_count(polys, self.inputs, "arguments")
        held = []
        for position, (poly, (ring, domain)) in enumerate(zip(polys, self.inputs, strict=True)):
            if not isinstance(poly, Poly):
                raise TypeError(f"argument {position} is a {type(poly).__name__}, not a Poly")
            if poly.ring is not ring:
                raise ValueError(f"argument {position} is in {poly.ring}, but must be in {ring}")
            held.append(poly if poly._stored and poly.domain is domain else poly._held_in(domain))
        if TRACING.get():
            return self._traced(held)
        if not all(poly._stored for poly in held):
            realize(held)
        inputs = [(poly._stored or poly._storage(self.device))[0] for poly in held]
        buffers = engine.run(self._executable, self.device, inputs)
        return tuple(map(Poly._of_buffer, buffers, self.outputs))

    def _traced(self, polys: list[Poly]) -> tuple[Poly, ...]:
        source = self._source
        graphs = [each.body for each in leaves_of(source)] if isinstance(source, Function) else []
        if not is_plain_graph(source) or not all(isinstance(it, Function) for it in graphs):
            raise RuntimeError(f"@{self.name} works on buffers, so it cannot be traced")
        assert isinstance(source, Function)
        return tuple(map(Poly, instantiated(source, [poly._graph for poly in polys], ()).src))

    def __reduce__(self) -> tuple[Any, ...]:
        """As its source, which is compiled again where it is loaded."""
        if self._reduce is None:
            raise TypeError("only a Program from ren.compile can be pickled")
        return self._reduce()

    def run(
        self,
        *arrays: NDArray[Any],
        out: Sequence[NDArray[Any]] | NDArray[Any] | None = None,
        check: bool = True,
    ) -> tuple[NDArray[Any], ...]:
        """Run on `(L, n)` arrays of residues, in the domains of `inputs` and `outputs`.

        On the host, C-contiguous arrays of the ring's word type are used where they lie. `out`
        may overlap the inputs. With `check=False`, an entry outside `[0, p)` gives wrong words.
        """
        self._check_count(arrays, self.inputs, "arguments")
        inputs = []
        for array, (ring, _) in zip(arrays, self.inputs, strict=True):
            if check or not _is_laid_out(array, ring):
                array = np.require(residues.checked(array, ring), ring.dtype.value, ["C", "A"])
            inputs.append(array)
        if out is None:
            out = [np.empty((len(r.moduli), r.n), r.dtype.value) for r, _ in self.outputs]
        results = (out,) if isinstance(out, np.ndarray) else tuple(out)
        self._check_count(results, self.outputs, "results")
        for position, (array, (ring, _)) in enumerate(zip(results, self.outputs, strict=True)):
            if not _is_laid_out(array, ring) or not array.flags.writeable:
                shape, word = (len(ring.moduli), ring.n), ring.dtype.value
                raise ValueError(f"out[{position}] must be a writable C array: {word}, {shape}")
            if any(np.may_share_memory(array, other) for other in results[:position]):
                raise ValueError(f"out[{position}] overlaps another output")
        self._run_on_arrays(inputs, results)
        return results

    def _run_on_arrays(self, inputs: list[NDArray[Any]], results: Sequence[NDArray[Any]]) -> None:
        if Device.open(self.device).allocate is HostMemory:
            # Kernels assume that nothing they read is being written.
            sources: list[Memory] = [
                ArrayMemory(a.copy() if any(np.may_share_memory(a, r) for r in results) else a)
                for a in inputs
            ]
            self._executable(sources, list(map(ArrayMemory, results)))
            return
        labelled = zip(inputs, self.inputs, strict=True)
        sent = [Buffer.holding(array, ring.dtype, self.device) for array, (ring, _) in labelled]
        buffers = engine.run(self._executable, self.device, sent)
        for array, buffer in zip(results, buffers, strict=True):
            ArrayMemory(array).write(buffer.read())


def _named_device(source: Source | HostSource) -> str | None:
    if not isinstance(source, Function | Plan) or source.device is None:
        return None
    try:
        return Device.resolve(source.device)
    except ValueError as error:
        place = source.places.get(source.root) if isinstance(source, Function) else None
        raise RenError(Diagnostic(f"@{source.name} names an {error}", place)) from None


def _is_laid_out(array: object, ring: RingSpec) -> bool:
    return (
        isinstance(array, np.ndarray)
        and (array.shape, array.dtype) == ((len(ring.moduli), ring.n), np.dtype(ring.dtype.value))
        and array.flags.c_contiguous
        and array.flags.aligned
    )


def module_of(source: object) -> tuple[ModuleOp, str | ModuleOp]:
    """A verified module that may be changed, and the text or a copy that it came from."""
    from xdsl.dialects.builtin import ModuleOp

    from ren import driver

    text: str | ModuleOp
    if isinstance(source, str | os.PathLike):
        is_text = isinstance(source, str) and (not source.strip() or set(source) & set("\n{@"))
        if is_text and ("\n" in str(source) or not os.path.isfile(source)):
            module = driver.parse(text := str(source))
        else:
            module = driver.parse(text := files.read_text(source), files.display_name(source))
    elif isinstance(source, ModuleOp):
        driver.verify(source)
        module, text = source.clone(), source.clone()
    else:
        advice = "; for a Python function, use ren.jit" if callable(source) else ""
        kind = type(source).__name__
        raise TypeError(f"compile takes IR text, a path or a module, not {kind}{advice}")
    return module, text


@rounding_to_nearest
def compile(
    source: str | os.PathLike[str] | ModuleOp,
    entry: str | None = None,
    device: str | None = None,
    *,
    optimize: bool = True,
) -> Program | ArrayProgram:
    """Compile a function from IR text, a file or an xdsl module, which is left as it is.

    With `optimize=False` it goes through the twelve steps alone. A function of MLIR's standard
    dialects gives an `ArrayProgram`.
    """
    from ren.driver.host_entry import read_program
    from ren.driver.standard import standard_entry

    module, text = module_of(source)
    machine = "host" if optimize and Device.resolve(device) == "cpu" else None
    program: Program | ArrayProgram
    if function := standard_entry(module, entry, machine):
        from ren.backends.arrays.program import ArrayProgram

        program = ArrayProgram(function, Device.resolve(device))
    else:
        program = Program(read_program(module, entry)[1], device, optimize=optimize)
    program._reduce = partial(_reduce, text, entry, program.device, optimize)
    return program


def _reduce(source: str | ModuleOp, *settings: object) -> tuple[Any, ...]:
    from ren.driver import print_ir

    text = source if isinstance(source, str) else print_ir(source)
    return _unpickle, (text, *settings, _PICKLE_VERSION)


def _unpickle(text: str, entry: str | None, device: str, optimize: bool, version: int) -> object:
    """Stored pickles name this function, so it keeps its name and its arguments."""
    if version != _PICKLE_VERSION:
        raise ValueError(f"this pickled Program is of version {version}; upgrade Ren")
    return compile(text, entry, device, optimize=optimize)
