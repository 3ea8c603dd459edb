"""Whether parameters give a circuit its precision, and the search for the least scale that does."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil, log2
from operator import attrgetter

from ren.circuits.cases import Cases
from ren.circuits.graph import Graph, Value
from ren.circuits.noise import deviation_of, fresh_variance, simulated_variances, worst_error
from ren.scheme.bootstrapping import checked_bound
from ren.scheme.chains import FASTEST_BITS, WIDEST_BITS
from ren.scheme.noise import rounding_variance
from ren.scheme.params import Params
from ren.scheme.security import describe_security

_RANGE_MARGIN_BITS = 3
_USUAL_LOSS_BITS = 16
_NARROWEST_BITS = 26
"""Below this, there are too few primes near the scale."""


class TooDeepError(ValueError):
    """No ring holds the levels at the scale that the precision needs."""


def usual_scale_bits(graph: Graph) -> int:
    return _allowed(graph.precision + _USUAL_LOSS_BITS)


def cheapest_params(
    graph: Graph, cases: Cases, bits: int, depth: int, bootstrap_slots: int
) -> Params:
    """With a scale of `bits`, or a wider one whose primes are faster."""
    value_bits = ceil(log2(max(cases.peak, 1))) + _RANGE_MARGIN_BITS
    if value_bits + graph.precision > 2 * WIDEST_BITS:
        raise ValueError(
            f"@{graph.name} cannot have {graph.precision} bits of precision: "
            f"its values reach {cases.peak:.3g}; make them smaller"
        )
    with_scale = partial(
        Params,
        depth,
        slots=graph.period,
        value_bits=value_bits,
        bootstrap=bootstrap_slots or False,
        security=graph.security,
    )
    try:
        params = with_scale(scale_bits=bits)
    except ValueError as error:
        if bootstrap_slots:
            raise TooDeepError(f"@{graph.name} cannot bootstrap: {error}") from None
        raise TooDeepError(
            f"@{graph.name} is too deep: no ring with {describe_security(graph.security)} "
            f"holds its {depth} levels of {bits} bits; use fewer products in a row"
        ) from None
    if bits < FASTEST_BITS[0]:
        with suppress(ValueError):
            return min(
                with_scale(scale_bits=FASTEST_BITS[0]), params, key=attrgetter("switch_cost")
            )
    return params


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

    The error is nearly inverse to the scale, so each try points at the next.
    """
    tried: dict[int, Graph] = {}
    bits = usual_scale_bits(graph)
    while bits not in tried:
        tried[bits] = last = attempt(bits)
        assert last.params is not None
        failed = [each for each in tried if shortfall(tried[each]) > 0]
        bits = _allowed(max(last.params.scale_bits + shortfall(last), max(failed, default=0) + 1))
    bits = min((each for each in tried if shortfall(tried[each]) <= 0), default=bits)
    return checked(tried[bits], "keep its values nearer to 1", "the largest scale gives")


def _allowed(bits: float) -> int:
    return ceil(min(max(bits, _NARROWEST_BITS), WIDEST_BITS))
