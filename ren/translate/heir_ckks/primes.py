"""The parameters that HEIR chose. Ren's own are the default: they are smaller and spare more."""

from __future__ import annotations

from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from ren.circuits.graph import Graph
from ren.dialects.locations import diagnostic_at
from ren.errors import report
from ren.passes.manager import step_named
from ren.passes.pipelines import CKKS_STEPS
from ren.scheme.params import Params
from ren.translate.heir_ckks.interpreter import numbers_of
from ren.translate.heir_ckks.syntax import SchemeParams

_FIELDS = "logN", "Q", "P", "logDefaultScale"


def with_heirs_primes(graph: Graph, module: ModuleOp) -> Graph:
    """Where they are not secure, or cannot run the circuit, a warning says so instead."""
    try:
        trial = kept = replace(graph, params=_stated(module))
        for name in CKKS_STEPS:
            trial = step_named(name).run(trial, None)
    except (TypeError, ValueError) as error:
        fault, _, _ = str(error).partition("; ")  # Its advice is for those who make `Params`.
        report(diagnostic_at(module, f"Ren chooses other primes than HEIR's: {fault}", "warning"))
        return graph
    return kept


def _stated(module: ModuleOp) -> Params:
    stated = module.attributes.get("ckks.schemeParam")
    if not isinstance(stated, SchemeParams) or not set(_FIELDS) <= set(stated.data.data):
        raise ValueError(f"the module needs a 'ckks.schemeParam' with {', '.join(_FIELDS)}")
    log_n, moduli, special, scale_bits = (numbers_of(stated.data.data[name]) for name in _FIELDS)
    return Params.from_moduli(1 << min(log_n, 32), moduli, special, scale_bits)
