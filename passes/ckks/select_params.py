"""ckks-select-params: choose the ring and the primes, from the depth, the ranges and the noise.

Needs: ckks-manage-levels, and samples or a range for each argument.
Leaves: the cheapest parameters that give the precision, or those that were given, once they are
known to give it; each result's noise; and no samples, since they may be private.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil, log2

from ren.circuits.cases import Cases, cases_of
from ren.circuits.graph import Graph
from ren.circuits.noise import deviation_of, fresh_variance, simulated_variances, worst_error
from ren.passes.forms import Form
from ren.passes.ring.step import Step
from ren.scheme.chains import FASTEST_BITS, WIDEST_BITS, Chain
from ren.scheme.params import Params
from ren.scheme.security import describe_security

_RANGE_MARGIN_BITS = 3
_USUAL_LOSS_BITS = 16
_NARROWEST_BITS = 26
"""Below this, there are too few primes near the scale."""


def ckks_select_params(graph: Graph) -> Graph:
    if not graph.has_levels:
        raise ValueError("'ckks-select-params' needs 'ckks-manage-levels' to run first")
    if graph.params:
        graph.check_fits(graph.params)
        if graph.noise:
            if _shortfall(graph) > 0:
                raise _too_imprecise(graph, "these parameters give", "compile its source again")
            return graph
    cases = cases_of(graph)
    if graph.params is None:
        return _cheapest(graph, cases)
    if cases.peak > 2.0**graph.params.value_bits:
        raise ValueError(
            f"the arguments or results of @{graph.name} reach {cases.peak:.3g}, but the parameters "
            f"hold sizes up to 2^{graph.params.value_bits}; raise value_bits"
        )
    if _shortfall(given := _estimated(graph, graph.params, cases)) > 0:
        raise _too_imprecise(given, "these parameters give", "raise scale_bits")
    return given


def _estimated(graph: Graph, params: Params, cases: Cases) -> Graph:
    graph = replace(graph, params=params, security=params.security, inputs=())
    fresh = [fresh_variance(params)] * len(graph.args)
    variances = simulated_variances(graph, params, cases.arguments, fresh)
    pairs = zip(graph.results, variances, strict=True)
    return replace(graph, noise=tuple(deviation_of(v, each.max(), params) for v, each in pairs))


def _shortfall(graph: Graph) -> float:
    """In bits."""
    return log2(worst_error(max(graph.noise))) + graph.precision


def _too_imprecise(best: Graph, subject: str, advice: str) -> ValueError:
    bits = best.precision - _shortfall(best)
    found = f"{bits // 1:.0f}" if bits >= 0 else "none"
    return ValueError(
        f"@{best.name} cannot have {best.precision} bits of precision: {subject} {found}; "
        f"ask for less, or {advice}"
    )


def _cheapest(graph: Graph, cases: Cases) -> Graph:
    """The error is nearly inverse to the scale, so each try points at the next."""
    depth, slots = max(arg.level for arg in graph.args), max(v.type.period for v in graph.values)
    value_bits = ceil(log2(max(cases.peak, 1))) + _RANGE_MARGIN_BITS
    if value_bits + graph.precision > 2 * WIDEST_BITS:
        raise ValueError(
            f"@{graph.name} cannot have {graph.precision} bits of precision: "
            f"its values reach {cases.peak:.3g}; make them smaller"
        )
    with_scale = partial(Params, depth, slots=slots, value_bits=value_bits, security=graph.security)
    tried: dict[int, Graph] = {}
    bits = _allowed(graph.precision + _USUAL_LOSS_BITS)
    while bits not in tried:
        try:
            params = with_scale(scale_bits=bits)
        except ValueError:
            raise ValueError(
                f"@{graph.name} is too deep: no ring with {describe_security(graph.security)} "
                f"holds its {depth} levels of {bits} bits; use fewer products in a row"
            ) from None
        if bits < FASTEST_BITS[0]:
            with suppress(ValueError):
                params = min(with_scale(scale_bits=FASTEST_BITS[0]), params, key=_cost)
        tried[bits] = _estimated(graph, params, cases)
        failed = [each for each in tried if _shortfall(tried[each]) > 0]
        wanted = params.scale_bits + _shortfall(tried[bits])
        bits = _allowed(max(wanted, max(failed, default=0) + 1))
    if enough := [each for each in tried if _shortfall(tried[each]) <= 0]:
        return tried[min(enough)]
    raise _too_imprecise(tried[bits], "the largest scale gives", "keep its values nearer to 1")


def _cost(params: Params) -> float:
    widths = [prime.bit_length() for prime in params.key_ring.moduli]
    base, limbs = len(params.rings[0].moduli), len(params.moduli)
    return params.n * Chain(widths[:base], widths[base:limbs], widths[limbs:], params.digit).cost


def _allowed(bits: float) -> int:
    return ceil(min(max(bits, _NARROWEST_BITS), WIDEST_BITS))


STEP = Step.on(Form.CIRCUIT, ckks_select_params)
