"""What a circuit costs and gives, for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import floor, log2, log10

from ren.circuits.graph import Graph, Value
from ren.circuits.keys import Key, keys_of, switches
from ren.circuits.noise import worst_error
from ren.circuits.types import Kind, Vector
from ren.scheme.bootstrapping import checked_bound
from ren.scheme.params import Params
from ren.scheme.security import describe_security, most_modulus_bits


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _size(size: float) -> str:
    power = min(max(int(log10(size)) // 3, 1), 3)
    size /= 1000**power
    return f"{size:.{int(size < 10)}f} {' kMG'[power]}B"


def _vector(vector: Vector) -> str:
    return f"{vector.length} {'complex' if vector.is_complex else 'real'}"


def work_of(value: Value) -> Counter[str]:
    """The costly things that an op does."""
    rotations = sum(key.step != 0 for key in switches(value))
    work = Counter(rotation=rotations, conjugation=value.kind is Kind.CONJUGATE)
    if value.kind is Kind.DIAGONALS:
        work["diagonal"] = len(value.arg.offsets)
    elif value.spent:
        work["product" if value.kind is Kind.MUL else "clear factor"] = 1
    return +work


def described(work: Counter[str]) -> str:
    return ", ".join(_counted(int(number), noun) for noun, number in sorted(work.items()))


def _keys(graph: Graph, params: Params, for_bootstraps: Sequence[Key]) -> str:
    keys = {key.whole for key in keys_of(graph)}
    names = ["encryption", *sorted(key.name for key in keys if not key.step)]
    if rotations := sum(key.step != 0 for key in keys):
        names.append(_counted(rotations, "rotation"))
    if for_bootstraps:
        names.append(f"{len(for_bootstraps)} for bootstraps")
    tiers = [params.tiers[key.tier] for key in (*keys, *for_bootstraps)]
    encryption = params.key_ring[: len(params.moduli) + 1].nbytes
    size = 2 * (encryption + sum(tier.digits * tier.key_ring.nbytes for tier in tiers))
    return f"{', '.join(names)}: {_size(size)} in memory, half that in a file"


def _bootstraps(graph: Graph, params: Params) -> dict[str, str]:
    if not graph.bootstraps:
        return {}
    bounds = [checked_bound(each.arg) for each in graph.bootstraps]
    ends = " to ".join(f"2^{log2(each):.3g}" for each in sorted({min(bounds), max(bounds)}))
    slots = _counted(params.bootstrap_slots, "slot")
    return {"bootstraps": f"{len(bounds)}, of {slots}, for values up to {ends}"}


def report(graph: Graph, params: Params, for_bootstraps: Sequence[Key]) -> str:
    most = most_modulus_bits(params.n, params.security)
    bits = f"{params.modulus_bits:.0f}{f' of {most} allowed' if params.security else ''} bits"
    sides = [", ".join(_vector(v.type) for v in side) for side in (graph.args, graph.results)]
    expected = floor(-log2(worst_error(max(graph.noise))))
    primes = len(params.key_ring.moduli + params.upper + params.upper_special)
    rows = {
        "ring": f"n = {params.n}, {primes} primes, {bits}",
        "security": describe_security(params.security).replace("-bit security", " bits"),
        "depth": f"{graph.depth} of {params.depth}, at a scale of 2^{params.scale_bits}",
        **_bootstraps(graph, params),
        "precision": f"{expected} bits expected, {graph.precision} asked for, "
        f"on values up to {2**params.value_bits}",
        "keys": _keys(graph, params, for_bootstraps),
        "ciphertext": f"{_size(2 * params.rings[-1].nbytes)} in, "
        f"{_size(2 * params.rings[graph.results[0].level].nbytes)} out",
    }
    levels: dict[int, Counter[str]] = {}
    for value in graph.values:
        levels.setdefault(value.level, Counter()).update(work_of(value))
    rows |= {f"level {at}": described(levels[at]) for at in sorted(levels)[::-1] if levels[at]}
    lines = [f"  {name:<11}{text}" for name, text in rows.items()]
    return "\n".join([f"@{graph.name}({sides[0]}) -> {sides[1]}", *lines])
