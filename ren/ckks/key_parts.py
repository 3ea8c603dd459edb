"""The keys of a `PublicKeys` by name, each as pairs `(b, a)` whose `a` grow from one seed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ren.ckks import sampling
from ren.ckks.public import PublicKeys
from ren.poly import Poly
from ren.ring import Residue, RingSpec
from ren.rlwe import KeySwitchKey
from ren.runtime.memory import require_memory
from ren.scheme.params import Params
from ren.scheme.randomness import Stream

ENCRYPTION, RELINEARIZATION, CONJUGATION = "encryption", "relinearization", "conjugation"
_ROTATION = "rotation_"
Pairs = Sequence[Sequence[Poly]]


def rotation(step: int) -> str:
    return f"{_ROTATION}{step}"


def step_of(name: str) -> int | None:
    return int(name.removeprefix(_ROTATION)) if name.startswith(_ROTATION) else None


def rings_of(name: str, params: Params) -> list[RingSpec]:
    """One for each pair."""
    if name == ENCRYPTION:
        return [params.key_ring[: len(params.moduli) + 1]]
    return [params.key_ring] * params.digits


def require_room(names: Iterable[str], params: Params) -> None:
    require_memory(sum(2 * ring.nbytes for name in names for ring in rings_of(name, params)))


def uniform_halves(name: str, seed: bytes, params: Params, device: str | None) -> list[Poly]:
    rings = enumerate(rings_of(name, params))
    return [sampling.uniform(Stream(seed, number), ring, device) for number, ring in rings]


def assemble(
    params: Params, fingerprint: str, pairs: Mapping[str, Pairs], seeds: Mapping[str, bytes]
) -> PublicKeys:
    switching = {
        name: KeySwitchKey(each, len(params.special), params.digit, Residue.BALANCED)
        for name, each in pairs.items()
        if name != ENCRYPTION
    }
    ((b, a),) = pairs[ENCRYPTION]
    return PublicKeys(
        params=params,
        fingerprint=fingerprint,
        encryption=(b, a),
        relinearization=switching.get(RELINEARIZATION),
        conjugation=switching.get(CONJUGATION),
        rotations={step: key for name, key in switching.items() if (step := step_of(name))},
        seeds=seeds,
    )


def take_apart(keys: PublicKeys) -> dict[str, Pairs]:
    switching = {RELINEARIZATION: keys.relinearization, CONJUGATION: keys.conjugation}
    switching |= {rotation(step): key for step, key in keys.rotations.items()}
    return {ENCRYPTION: [keys.encryption]} | {
        name: key.pairs for name, key in switching.items() if key
    }
