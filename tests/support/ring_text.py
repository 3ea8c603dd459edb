"""Ring programs as text, at each stage."""

import ren
from ren.ir.function import Function
from ren.ir.routine import inlined
from ren.passes.manager import plan_for
from ren.passes.pipelines import PIPELINES


def after(text, pipeline):
    module = ren.parse(text)
    ren.run_pipeline(module, pipeline)
    return ren.print_ir(module)


def dumps(text, pipeline):
    """Each pass's name and output. Nothing but text goes from one pass to the next."""
    for name in PIPELINES[pipeline]:
        text = after(text, name)
        yield name, text


def values(polys):
    return [poly.tolist() for poly in polys]


def run_text(text, polys, device="python", **options):
    """The results' coefficients. Reading them through "python" saves compiling a transform."""
    results = ren.compile(text, device=device, **options)(*polys)
    return values(result.clone("python") for result in results)


def run_plan(source, polys, **options):
    """What the interpreter makes of the launches that native code would be generated from."""
    if isinstance(source, Function):
        source = source.with_root(inlined(source.root))
    return values(ren.Program(plan_for(source, **options), "python")(*polys))
