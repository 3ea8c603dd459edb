"""Random programs of `ren.rlwe`, whose key switches are calls."""

from random import Random

import ren
from ren import Domain, Poly, Residue, RingSpec, ntt_primes, rlwe
from ren.frontend.exporting import traced
from ren.ir.routine import inlined

TOP = RingSpec(8, ntt_primes(8, [30] * 4))


def random_poly(ring, rng, domain=Domain.NTT):
    words = [[rng.randrange(prime) for _ in range(ring.n)] for prime in ring.moduli]
    return Poly.from_residues(words, ring, domain, "cpu")


def random_key(rng, residue=Residue.BALANCED, domain=Domain.NTT):
    pairs = [[random_poly(TOP, rng, domain) for _ in "ba"] for _ in range(3)]
    return rlwe.KeySwitchKey(pairs, residue=residue)


def random_circuit(seed, most_steps=14):
    """A function of two ciphertexts, which closes over keys and a plaintext in either domain."""
    rng = Random(seed)
    keys = [random_key(rng, residue, rng.choice(list(Domain))) for residue in Residue]
    plain = random_poly(TOP[:3], rng, rng.choice(list(Domain)))

    def circuit(a, b):
        rng = Random(seed)
        cts = [a, b, (plain, plain * plain)]
        for _ in range(min(rng.randint(2, 14), most_steps)):
            x, y, key = rng.choice(cts[-3:]), rng.choice(cts), rng.choice(keys)
            ring = min(x[0].ring, y[0].ring, key=lambda each: len(each.moduli))
            x, y = ([part.to_quotient_ring(ring) for part in ct] for ct in (x, y))
            match rng.randrange(7 if len(ring.moduli) > 2 else 5):
                case 0:
                    cts.append(rlwe.apply_galois(x, rng.choice([3, 5, -1]), key))
                case 1:
                    left, right = (rlwe.apply_galois(x, g, key) for g in (3, 7))
                    cts.append([p - q for p, q in zip(left, right, strict=True)])
                case 2:
                    cts.append(
                        [p * rng.choice([1, 0, 3, -5]) + q for p, q in zip(x, y, strict=True)]
                    )
                case 3:
                    cts.append([x[0] * plain.to_quotient_ring(ring) + 1, x[1].automorphism(5)])
                case 4:
                    cts.append(rlwe.relinearize(rlwe.tensor(x, y), key))
                case 5:
                    cts.append(rlwe.multiply(x, y, key))
                case 6:
                    cts.append(rlwe.rescale(x))
        return cts[-1], rng.choice(cts)

    return circuit, lambda: [[random_poly(TOP[:3], rng, d) for d in Domain] for _ in "ab"]


def check_circuit(seed, most_steps=14):
    """Jitted, it must give what the interpreter makes of it with its calls inlined."""
    circuit, operands = random_circuit(seed, most_steps)
    jitted = ren.jit(circuit)
    for a, b in (operands(), operands()):
        function, constants = traced(circuit, (a, b), {})
        whole = ren.Program(function.with_root(inlined(function.root)), "python")
        found = [part.clone("python") for ct in jitted(a, b) for part in ct]
        assert found == list(whole(*a, *b, *constants)), "wrong result"
