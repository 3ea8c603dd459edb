"""The polys that a circuit's routines take beside its ciphertexts: keys and plaintexts."""

from __future__ import annotations

from collections.abc import Iterable
from weakref import WeakValueDictionary

from ren.circuits.keys import CONJUGATION, RELINEARIZATION, Key
from ren.circuits.lowered import KeyPoly, Plaintext
from ren.ckks.evaluation import EvaluationKeys
from ren.poly import Poly
from ren.ring import Domain
from ren.rlwe import KeySwitchKey

_encoded: WeakValueDictionary[tuple[Plaintext, str | None], Poly] = WeakValueDictionary()


def _held(keys: EvaluationKeys, key: Key) -> KeySwitchKey | None:
    if key.tier:
        return keys.bootstrapping.get(key)
    if key.step:
        return keys.rotations.get(key.step)
    return keys.relinearization if key == RELINEARIZATION else keys.conjugation


def stand_ins(keys: EvaluationKeys, needed: Iterable[Key], advice: str = "") -> dict[Key, Key]:
    """For each rotation that has no key of its own, one that does the same to such a vector."""
    found, missing = {}, []
    for key in needed:
        if _held(keys, key):
            continue
        alike = (step for step in keys.rotations if key.step and step % key.period == key.step)
        if step := next(alike, None):
            found[key] = key._replace(step=step)
        else:
            missing.append(key)
    if missing:
        steps = sorted({key.step for key in missing if key.step})
        names = [key.name for key in missing if not key.step]
        names += [f"rotation by {', '.join(map(str, steps))}"] * bool(steps)
        options = [f"rotations={steps}"] * bool(steps) + ["conjugation=True"] * (
            CONJUGATION in missing
        )
        raise ValueError(
            f"there is no key for {', nor for '.join(names)}; "
            f"make the keys with secret.public_keys({advice or ', '.join(options)})"
        )
    return found


def key_poly(keys: EvaluationKeys, which: KeyPoly) -> Poly:
    key = _held(keys, which.key)
    assert key is not None
    return key.pairs[which.digit][which.half]


def encoded(plaintext: Plaintext, device: str | None) -> Poly:
    """Programs that are alive at the same time share it."""
    if (poly := _encoded.get((plaintext, device))) is None:
        domain = Domain.NTT if plaintext.is_packed else Domain.COEFF
        poly = Poly.from_residues(plaintext.residues(), plaintext.ring, domain, device=device)
        poly = _encoded[plaintext, device] = poly._held_in(plaintext.domain).realize()
    return poly
