"""ckks-select-params: choose the ring and the primes, from the depth, the ranges and the noise.

Needs: ckks-manage-levels, and samples or a range for each argument.
Leaves: the cheapest parameters that give the precision, or those that were given, once they are
known to give it; each result's noise; and no samples, since they may be private.
"""

from __future__ import annotations

from dataclasses import replace

from ren.circuits.cases import cases_of, has_sizes
from ren.circuits.graph import Graph
from ren.circuits.noise import inherited_noise
from ren.circuits.precision import at_least_scale, cheapest_params, check_bounds, checked, estimated
from ren.passes.forms import Form
from ren.passes.ring.step import Step


def ckks_select_params(graph: Graph) -> Graph:
    if not graph.has_levels:
        raise ValueError("'ckks-select-params' needs 'ckks-manage-levels' to run first")
    if graph.params:
        graph.check_fits(graph.params)
    graph = checked(graph, "compile its source again") if graph.noise else _with_noise(graph)
    if graph.bootstraps and graph.params and has_sizes(graph):
        inherited = inherited_noise(graph, graph.params, cases_of(graph).arguments)
        graph = replace(graph, inherited=inherited)
    return replace(graph, inputs=())


def _with_noise(graph: Graph) -> Graph:
    cases = cases_of(graph)
    check_bounds(graph.name, graph.bootstraps, cases)
    if graph.params:
        return checked(estimated(graph, graph.params, cases), "raise scale_bits")
    depth = max(value.level for value in graph.values)
    slots = max((each.type.period for each in graph.bootstraps), default=0)
    return at_least_scale(
        graph,
        lambda bits: estimated(graph, cheapest_params(graph, cases, bits, depth, slots), cases),
    )


STEP = Step.on(Form.CIRCUIT, ckks_select_params)
