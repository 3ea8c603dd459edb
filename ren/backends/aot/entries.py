"""The start and the end of a C function that runs a program: its checks, and its status."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from ren.backends.aot.abi import ALIGNMENT, MAX_THREADS, MessageStatus, RingExport, Status
from ren.backends.llvm.writer import FunctionWriter, Term

WORKSPACE = Term("ptr", "%workspace")
WORKSPACE_SIZE = Term("i64", "%workspace_size")
_THREADS = Term("i32", "%threads")


class Region(NamedTuple):
    """Memory of the caller's."""

    start: Term
    size: Term
    alignment: int = 8

    @staticmethod
    def named(name: str) -> Region:
        """Of two parameters."""
        return Region(Term("ptr", f"%{name}"), Term("i64", f"%{name}_size"))

    @property
    def parameters(self) -> tuple[Term, Term]:
        return self.start, self.size


def word(value: int) -> Term:
    return Term("i64", str(value))


def signature(result: str, symbol: str, parameters: Iterable[Term]) -> str:
    return f'dso_local {result} @"{symbol}"({", ".join(map(str, parameters))}) nounwind #0'


def stack_array(w: FunctionWriter, words: Sequence[Term]) -> Term:
    array = w.value("ptr", f"alloca [{len(words)} x i64]")
    w.lines.insert(0, w.lines.pop())  # Only in the first block is it part of the frame.
    for place, each in enumerate(words):
        w.do(f"store {each}, {w.offset(array, place, 8)}")
    return array


def repeat(
    w: FunctionWriter, count: Term | int, body: Callable[..., Sequence[Term] | None], *start: Term
) -> list[Term]:
    """A counted loop. `body` takes the counter and the carried values, and gives the next ones."""
    before, head, inside, after = map(w.fresh, ("before", "loop", "body", "after"))
    for label in (before, head):
        w.do(f"br label {label}")
        w.start_block(label)
    firsts, place = [word(0), *start], len(w.lines)
    counter, *carried = values = [Term(each.type, w.fresh("carried")) for each in firsts]
    w.do(f"br {w.compare('ult', counter, count)}, label {inside}, label {after}")
    w.start_block(inside)
    nexts = [w.binary("add", counter, 1), *(body(*values) or ())]
    w.do(f"br label {head}")
    w.lines[place:place] = [
        f"  {value.text} = phi {value.type} [{first.text}, {before}], [{then.text}, {w.block}]"
        for value, first, then in zip(values, firsts, nexts, strict=True)
    ]
    w.start_block(after)
    return carried


def return_if(
    w: FunctionWriter, conditions: Iterable[Term], status: Status | MessageStatus
) -> None:
    leave, stay = w.fresh(status.name.lower()), w.fresh("next")
    w.do(f"br {reduce(partial(w.binary, 'or'), conditions)}, label {leave}, label {stay}")
    w.start_block(leave)
    w.do(f"ret i32 {status.value}")
    w.start_block(stay)


def checked_threads(w: FunctionWriter) -> Term:
    threads = w.cast("zext", _THREADS, "i64")
    too_many = w.compare("uge", w.binary("sub", threads, 1), MAX_THREADS)
    return_if(w, [too_many], Status.BAD_THREAD_COUNT)
    return threads


def workspace_for(w: FunctionWriter, export: RingExport, threads: Term) -> Term:
    layout = export.workspace
    return w.binary("add", w.binary("mul", threads, layout.per_thread), layout.workers)


def check_pointers(w: FunctionWriter, regions: Sequence[Region]) -> None:
    addresses = [w.cast("ptrtoint", region.start, "i64") for region in regions]
    return_if(w, [w.compare("eq", address, 0) for address in addresses], Status.NULL_POINTER)
    rests = map(partial(w.binary, "and"), addresses, [it.alignment - 1 for it in regions])
    return_if(w, [w.compare("ne", rest, 0) for rest in rests], Status.MISALIGNED)


def check_regions(
    w: FunctionWriter, read: Sequence[Region], written: Sequence[Region], workspace: Term
) -> None:
    """`workspace` is how many bytes of it are needed."""
    regions = [*read, *written, Region(WORKSPACE, workspace, ALIGNMENT)]
    check_pointers(w, regions)
    return_if(w, [w.compare("ult", WORKSPACE_SIZE, workspace)], Status.WORKSPACE_TOO_SMALL)
    starts = stack_array(w, [region.start for region in regions])
    sizes = stack_array(w, [region.size for region in regions])
    clash = w.call("i1", "@ren.overlap", [starts, sizes, word(len(read)), word(len(regions))])
    return_if(w, [clash], Status.OVERLAP)


def succeeding(w: FunctionWriter, symbol: str, parameters: Iterable[Term]) -> str:
    w.do(f"ret i32 {Status.OK.value}")
    return w.finish(signature("i32", symbol, parameters))


def both_functions(w: FunctionWriter, export: RingExport, leading: Iterable[Term]) -> list[str]:
    """`w` as the parallel function, and the plain one, which calls that."""
    plain, parameters = FunctionWriter(w.module), [*leading, WORKSPACE, WORKSPACE_SIZE]
    status = plain.call("i32", f'@"{export.parallel_symbol}"', [*parameters, Term("i32", "1")])
    plain.do(f"ret {status}")
    return [
        plain.finish(signature("i32", export.symbol, parameters)),
        succeeding(w, export.parallel_symbol, [*parameters, _THREADS]),
    ]
