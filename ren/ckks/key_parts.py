"""The keys of a `PublicKeys` by name, each as pairs `(b, a)` whose `a` grow from one seed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ren.circuits.keys import CONJUGATION, RELINEARIZATION, Key
from ren.ckks import sampling
from ren.ckks.public import PublicKeys
from ren.poly import Poly
from ren.ring import Residue, RingSpec
from ren.rlwe import KeySwitchKey
from ren.runtime.memory import require_memory
from ren.scheme.params import Params
from ren.scheme.randomness import Stream

ENCRYPTION = Key("encryption")
Pairs = Sequence[Sequence[Poly]]


def rotation(step: int) -> Key:
    return Key("rotation", step)


def name_of(key: Key) -> str:
    """In a file."""
    return str(key).replace(" ", "_")


def rings_of(key: Key, params: Params) -> list[RingSpec]:
    """One for each pair."""
    if key == ENCRYPTION:
        return [params.key_ring[: len(params.moduli) + 1]]
    return [params.tiers[key.tier].key_ring] * params.tiers[key.tier].digits


def require_room(keys: Iterable[Key], params: Params) -> None:
    size = sum(2 * ring.nbytes for key in keys for ring in rings_of(key, params))
    require_memory(size, "making these keys")


def uniform_halves(key: Key, seed: bytes, params: Params, device: str | None) -> list[Poly]:
    rings = enumerate(rings_of(key, params))
    return [sampling.uniform(Stream(seed, number), ring, device) for number, ring in rings]


def assemble(
    params: Params, fingerprint: str, pairs: Mapping[Key, Pairs], seeds: Mapping[Key, bytes]
) -> PublicKeys:
    def switching(key: Key) -> KeySwitchKey:
        tier = params.tiers[key.tier]
        return KeySwitchKey(pairs[key], len(tier.special), tier.digit, Residue.BALANCED)

    made = {key: switching(key) for key in pairs if key != ENCRYPTION}
    ((b, a),) = pairs[ENCRYPTION]
    return PublicKeys(
        params=params,
        fingerprint=fingerprint,
        encryption=(b, a),
        relinearization=made.get(RELINEARIZATION),
        conjugation=made.get(CONJUGATION),
        rotations={key.step: each for key, each in made.items() if key.step and not key.tier},
        bootstrapping={key: each for key, each in made.items() if key.tier},
        seeds=seeds,
    )


def take_apart(keys: PublicKeys) -> dict[Key, Pairs]:
    switching = {RELINEARIZATION: keys.relinearization, CONJUGATION: keys.conjugation}
    switching |= {rotation(step): each for step, each in keys.rotations.items()}
    switching |= keys.bootstrapping
    return {ENCRYPTION: [keys.encryption]} | {
        key: each.pairs for key, each in switching.items() if each
    }
