"""Whether parameters give a circuit its precision, and the search for the least scale that does."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from math import ceil, log2
from operator import attrgetter

from ren.circuits.cases import Cases
from ren.circuits.graph import Graph, Value
from ren.circuits.noise import deviation_of, fresh_variance, simulated_variances, worst_error
from ren.scheme.bootstrapping import USUAL_BOUND_BITS, bound_bits, checked_bound
from ren.scheme.chains import FASTEST_BITS, WIDEST_BITS
from ren.scheme.noise import rounding_variance
from ren.scheme.params import Params
from ren.scheme.security import describe_security

BOUND_MARGIN = 2
"""A bootstrap's bound over the largest value that the cases show. Each doubling costs a bit."""
_RANGE_MARGIN_BITS = 3
_USUAL_LOSS_BITS = 16
_NARROWEST_BITS = 26
"""Below this, there are too few primes near the scale."""
_BLIND_STEP_BITS = 8


class TooDeepError(ValueError):
    """No ring holds the levels at the scale that the precision needs."""


def usual_scale_bits(graph: Graph) -> int:
    return _allowed(graph.precision + _USUAL_LOSS_BITS)


def cheapest_params(
    graph: Graph, cases: Cases, bits: int, depth: int, bootstrap_slots: int
) -> Params:
    """With a scale of `bits`, or a wider one whose primes are faster, or less scarce."""
    value_bits = ceil(log2(max(cases.peak, 1))) + _RANGE_MARGIN_BITS
    if value_bits + graph.precision > 2 * WIDEST_BITS:
        raise ValueError(
            f"@{graph.name} cannot have {graph.precision} bits of precision: "
            f"its values reach {cases.peak:.3g}; make them smaller"
        )
    if bootstrap_slots:
        stated = (each.arg or 0 for each in graph.bootstraps)
        bound = max(BOUND_MARGIN * max(cases.peaks.values()), *stated, 1)
        if bound > 2**USUAL_BOUND_BITS:
            value_bits = max(value_bits, bound_bits(ceil(log2(bound))))
    with_scale = partial(
        Params,
        depth,
        slots=graph.period,
        value_bits=value_bits,
        bootstrap=bootstrap_slots or False,
        security=graph.security,
    )
    found, errors = [], []
    for width in dict.fromkeys([max(bits, FASTEST_BITS[0]), bits]):
        try:
            found.append(with_scale(scale_bits=width))
        except ValueError as error:
            errors.append(error)
    if found:
        return min(found, key=attrgetter("switch_cost"))
    if bootstrap_slots:
        raise TooDeepError(f"@{graph.name} cannot bootstrap: {errors[0]}")
    raise TooDeepError(
        f"@{graph.name} is too deep: no ring with {describe_security(graph.security)} "
        f"holds its {depth} levels of {bits} bits; use fewer products in a row"
    )


def estimated(graph: Graph, params: Params, cases: Cases) -> Graph:
    """With these parameters, and the noise that they leave."""
    if cases.peak > 2.0**params.value_bits:
        raise ValueError(
            f"the arguments or results of @{graph.name} reach {cases.peak:.3g}, but the parameters "
            f"hold sizes up to 2^{params.value_bits}; raise value_bits"
        )
    graph = replace(graph, params=params, security=params.security, inherited=())
    # An argument below the top level is rescaled on its way in.
    rounding = rounding_variance(params.n) / params.scales[0] ** 2
    fresh = [fresh_variance(params) + rounding * (a.level < params.depth) for a in graph.args]
    variances = simulated_variances(graph, params, cases.arguments, fresh)
    pairs = zip(graph.results, variances, strict=True)
    return replace(graph, noise=tuple(deviation_of(v, each.max(), params) for v, each in pairs))


def check_bounds(name: str, bootstraps: Iterable[Value], cases: Cases) -> None:
    for each in bootstraps:
        if (peak := cases.peaks[each]) > (bound := checked_bound(each.arg)):
            raise ValueError(
                f"a bootstrap of @{name} has a bound of {bound:g}, but its values reach "
                f"{peak:.3g}; leave the bound to 'ckks-place-bootstraps'"
            )


def shortfall(graph: Graph) -> float:
    """In bits."""
    return log2(worst_error(max(graph.noise))) + graph.precision


def checked(graph: Graph, advice: str, subject: str = "these parameters give") -> Graph:
    if shortfall(graph) <= 0:
        return graph
    bits = graph.precision - shortfall(graph)
    found = f"{bits // 1:.0f}" if bits >= 0 else "none"
    raise ValueError(
        f"@{graph.name} cannot have {graph.precision} bits of precision: {subject} {found}; "
        f"ask for less, or {advice}"
    )


def at_least_scale(graph: Graph, attempt: Callable[[int], Graph]) -> Graph:
    """`attempt` gives `graph` with parameters and noise, for a scale of so many bits.

    The error is nearly inverse to the scale, so each try points at the next. One that leaves no
    bit right does not, since its errors may have fed on each other.
    """
    best, bits = None, usual_scale_bits(graph)
    too_few, enough = 0, WIDEST_BITS + 1
    while too_few < bits < enough:
        last = attempt(bits)
        assert last.params is not None
        if (step := shortfall(last)) <= 0:
            best, enough = last, bits
        else:
            too_few = last.params.scale_bits
            step = min(step, _BLIND_STEP_BITS) if step > graph.precision else step
        bits = _allowed(max(last.params.scale_bits + step, too_few + 1))
    return checked(best or last, "keep its values nearer to 1", "the largest scale gives")


def _allowed(bits: float) -> int:
    return ceil(min(max(bits, _NARROWEST_BITS), WIDEST_BITS))
