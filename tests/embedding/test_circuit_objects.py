"""Whole circuits as objects: the server's function, the client's, and the messages between them."""

import ctypes
import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import ren
from ren import Device, Domain, Poly, ckks
from ren.ckks import wire
from ren.ckks.encryption import under_public
from ren.scheme import encoding, randomness
from support.circuit_objects import Loaded, aligned, described, passed

W = np.array([[1, 2, 0.5], [-1, 0, 3]])
X, Z = np.array([0.5, -0.25, 1]), np.array([0.25 - 1j, 0.5j])
PARAMS = ckks.Params(2, slots=16, scale_bits=40, value_bits=30, security=None)
# The object links with this one, which gives the bytes that the test has chosen, and then fails.
ENTROPY = """
#include <string.h>
const char *entropy, *entropy_end;
int getentropy(void *buffer, size_t size) {
  if (size > 256 || (size_t)(entropy_end - entropy) < size) return -1;
  memcpy(buffer, entropy, size);
  entropy += size;
  return 0;
}
"""


def model(x, z):
    h = W @ x
    return h * z, np.conj(z) + np.array([1, 2])


@pytest.fixture(autouse=True, scope="module")
def _interpreted():
    with Device.scope("python"):
        yield


@pytest.fixture(scope="module")
def owner(_interpreted):
    circuit, secret = ckks.compile(model, [(X, Z)], params=PARAMS), ckks.SecretKey(PARAMS)
    keys = secret.public_keys(circuit)
    arguments = keys.encrypt(X), secret.encrypt(Z)
    return SimpleNamespace(
        circuit=circuit,
        secret=secret,
        keys=keys,
        arguments=arguments,
        packed=bytes(wire.pack_keys(circuit, keys)),
        public=bytes(wire.pack_encryption_key(keys)),
        request=bytes(wire.pack_arguments(circuit, *arguments)),
    )


@pytest.fixture(scope="module")
def server(owner, tmp_path_factory):
    return Loaded(owner.circuit, tmp_path_factory.mktemp("server"))


@pytest.fixture(scope="module")
def client(owner, tmp_path_factory):
    return Loaded(owner.circuit, tmp_path_factory.mktemp("client"), ENTROPY, client=True)


def supply(client, words):
    client.entropy = np.array(words, np.uint64)
    start = client.entropy.ctypes.data
    for name, address in {"entropy": start, "entropy_end": start + client.entropy.nbytes}.items():
        ctypes.c_void_p.in_dll(client.library, name).value = address


def random_words(seed=0):
    return np.random.default_rng(seed).integers(2**64, size=3 * PARAMS.n, dtype=np.uint64)


def edited(message, offset, content):
    """With the checksum that the manual gives for the result."""
    data = bytearray(message)
    data[offset : offset + len(content)] = content
    words = np.frombuffer(data, "<u8")
    words[1] = sum((2 * i + 1) * int(words[i]) for i in range(2, len(words))) % 2**64
    return bytes(data)


def flipped(message, offset):
    return message[:offset] + bytes([message[offset] ^ 1]) + message[offset + 1 :]


def test_the_results_are_those_of_the_circuit_word_for_word(owner, server):
    expected = list(map(described, owner.circuit(owner.keys, *owner.arguments)))
    for threads in (1, 3):
        results = wire.unpack(server.run(owner.packed, owner.request, threads), PARAMS)
        assert list(map(described, results)) == expected
    for result, values in zip(results, model(X, Z), strict=True):
        np.testing.assert_allclose(owner.secret.decrypt(result), values, 0, 2**-16)


def test_a_noisy_argument_shows_in_the_results_as_it_does_in_process(owner, server):
    x, z = owner.arguments
    real = owner.keys.encrypt(Z.real)
    for arguments in [(replace(x, noise=1e-4), z), (x, replace(real, noise=1e-5))]:
        answer = server.run(owner.packed, wire.pack_arguments(owner.circuit, *arguments))
        results = zip(
            wire.unpack(answer, PARAMS), owner.circuit(owner.keys, *arguments), strict=True
        )
        for found, wanted in results:
            assert described(found)[:-2] == described(wanted)[:-2]
            assert described(found)[-2:] == pytest.approx(described(wanted)[-2:], rel=1e-12, abs=0)
            assert found.tolerance > 2**-10


def test_decrypting_an_answer_has_its_guards(owner, server):
    large = owner.keys.encrypt(X * 2**20), owner.keys.encrypt(Z * 2**20)
    answer = server.run(owner.packed, wire.pack_arguments(owner.circuit, *large))
    product, _ = wire.unpack(answer, PARAMS)
    with pytest.raises(ValueError, match="overflowed"):
        owner.secret.decrypt(product)
    with pytest.raises(ValueError, match="of another secret key"):
        ckks.SecretKey(PARAMS).decrypt(product)


def test_the_layout_is_the_documented_one(owner):
    x = owner.arguments[0]
    message = owner.request[: 64 + 2 * x.parts[0].ring.nbytes]
    magic, _, params, key, *rest = struct.unpack_from("<8sQ8s16sIBBHdd", message)
    assert (magic, params.hex(), key.hex()) == (b"RENCIPH1", PARAMS.fingerprint, x.fingerprint)
    assert rest == [3, 2, 0, 0, x.noise, 0]
    assert message[64:] == b"".join(part.tobytes(Domain.NTT) for part in x.parts)
    assert edited(message, 0, b"") == message
    assert owner.public[64:] == b"".join(it.tobytes(Domain.NTT) for it in owner.keys.encryption)


def test_mismatched_messages_are_told_apart(owner, server):
    keys, request, circuit = owner.packed, owner.request, owner.circuit
    x, z = (bytes(wire.pack_arguments(circuit, *owner.arguments)[it]) for it in halves(owner))
    stranger = ckks.SecretKey(PARAMS).public_keys(circuit)
    strange = bytes(wire.pack_arguments(circuit, stranger.encrypt(X), stranger.encrypt(Z)))
    other = ckks.compile(model, [(X, Z)], params=ckks.Params(2, slots=16, security=None))
    foreign = ckks.SecretKey(other.params).public_keys(other)
    turning = ckks.compile(lambda z: np.roll(z, 1), [(Z,)], params=PARAMS)
    cases = {
        "OTHER_KEY": [(keys, strange), (keys, x + strange[len(x) :])],
        "OTHER_PARAMETERS": [
            (wire.pack_keys(other, foreign), request),
            (keys, wire.pack_arguments(other, foreign.encrypt(X), foreign.encrypt(Z))),
        ],
        "OTHER_CIRCUIT": [
            (wire.pack_keys(turning, owner.secret.public_keys(turning)), request),
            (keys, z + x),
            (keys, server.run(keys, request)),
        ],
        "WRONG_KIND": [(request, keys), (owner.public, request), (keys, bytes(len(request)))],
        "WRONG_SIZE": [(keys[:size], request) for size in (1, 63, 64, len(keys) - 1)]
        + [(keys, request[:size]) for size in (1, 64, len(x), len(x) + 63, len(request) - 8)]
        + [(keys + b"\0", request), (keys, request + x)],
        "DAMAGED": [(keys[:-512] + bytes(512), request), (keys, request[:-8] + bytes(8))]
        + [(keys, edited(x, 48, struct.pack("<d", it)) + z) for it in (-1, np.inf, np.nan)],
        "NOT_A_RESIDUE": [
            (keys, edited(x, 64, struct.pack("<Q", PARAMS.moduli[0])) + z),
            (keys, x + edited(z, len(z) - 8, struct.pack("<Q", 2**64 - 1))),
            (edited(keys, len(keys) - 8, struct.pack("<Q", PARAMS.special[-1])), request),
        ],
    }
    found = {status: {server.run(*each) for each in cases[status]} for status in cases}
    assert found == {status: {status} for status in cases}
    largest = edited(x, 64, struct.pack("<Q", PARAMS.moduli[0] - 1))
    assert isinstance(server.run(keys, largest + z), bytes)


def halves(owner):
    size = 64 + 2 * owner.arguments[0].parts[0].ring.nbytes
    return slice(size), slice(size, None)


def test_no_changed_bit_passes(owner, server):
    keys, request, errors = owner.packed, owner.request, set(server.statuses.values()) - {"OK"}
    answer = server.run(keys, request)
    for offset in {*range(64), *range(64, len(keys), 997), len(keys) - 1}:
        assert server.run(flipped(keys, offset), request) in errors
        assert server.check_keys(flipped(keys, offset)) in errors
    for offset in {*range(64), *range(64, len(request), 61)}:
        assert server.run(keys, flipped(request, offset)) in errors
    for offset in {*range(64), *range(64, len(answer), 61)}:
        with pytest.raises(ren.RenError, match="cannot unpack ciphertext"):
            wire.unpack(flipped(answer, offset), PARAMS)
    assert server.check_keys(keys) == "OK"


def test_the_callers_memory_is_checked(owner, server):
    keys, request = (aligned(len(it) + 1, it) for it in (owner.packed, owner.request))
    results, workspace = aligned(server.size("RESULTS")), aligned(server.size("WORKSPACE"))
    good = [passed(each) for each in (keys[:-1], request[:-1], results, workspace)]

    def status(position, region):
        regions = [*good[:position], region, *good[position + 1 :]]
        return server.call("", *(it for each in regions for it in each))

    assert {status(at, (None, good[at][1])) for at in range(4)} == {"NULL_POINTER"}
    assert status(0, passed(keys[1:])) == status(3, passed(workspace[8:])) == "MISALIGNED"
    assert status(2, passed(results[:-1])) == "WRONG_SIZE"
    assert status(3, passed(workspace[:-1])) == "WORKSPACE_TOO_SMALL"
    assert status(2, good[1]) == status(2, good[3]) == "OVERLAP"
    assert status(2, good[2]) == "OK"


def test_without_checks_only_the_words_of_the_keys_are_trusted(owner, tmp_path):
    circuit = ckks.compile(lambda z: z + z, [(Z,)], params=PARAMS)
    server, z = Loaded(circuit, tmp_path, check=False, cpu="x86-64"), owner.arguments[1]
    keys, request = wire.pack_keys(circuit, owner.keys), bytes(wire.pack_arguments(circuit, z))
    damaged = flipped(bytes(keys), 8)
    (result,) = wire.unpack(server.run(damaged, request), PARAMS)
    assert described(result) == described(circuit(owner.keys, z))
    assert server.check_keys(damaged) == server.run(keys, flipped(request, 99)) == "DAMAGED"
    assert server.run(owner.packed, request) == "OTHER_CIRCUIT"


@pytest.mark.parametrize(("position", "values"), [(0, X * 2**30), (1, Z)])
def test_the_client_encrypts_as_python_does_with_the_same_random_words(
    owner, client, position, values
):
    steps, _ = randomness.gaussian_tables(3.19)
    words = random_words(position)
    words[[0, 1, -1, -2, -3, -4]] = 0, 2**64 - 1, 0, 2**64 - 1, steps[30], steps[30] - 1
    supply(client, words)
    (ct,) = wire.unpack(client.encrypt(position, owner.public, values), PARAMS)
    assert not client.workspace.any()

    ring, (for_mask, *for_errors) = ct.parts[0].ring, words.reshape(3, -1)
    mask = [3 * int(word) // 2**64 - 1 for word in for_mask]
    errors = [np.searchsorted(steps, it, "right") - len(steps) // 2 for it in for_errors]
    small = [Poly(list(map(int, each)), ring[:1]) for each in (mask, *errors)]
    wider = ring.with_moduli(ring.moduli + PARAMS.special[:1])
    key = tuple(poly.to_quotient_ring(wider) for poly in owner.keys.encryption)
    message = Poly.from_residues(encoding.encode(values, ct.scale, ring), ring)
    c0, c1 = under_public(key, *small, message, ring)
    assert ct.parts[1].tolist() == c1.tolist()
    # Two FFTs round differently.
    largest = max(map(abs, message.to_centered_list()))
    assert max(map(abs, (ct.parts[0] - c0).to_centered_list())) <= 1 + largest * 2**-50


def test_the_server_takes_what_the_client_gives(owner, client, server):
    supply(client, [*random_words(1), *random_words(2)])
    request = client.encrypt(0, owner.public, X) + client.encrypt(1, owner.public, Z)
    results = wire.unpack(server.run(owner.packed, request), PARAMS)
    for result, values in zip(results, model(X, Z), strict=True):
        np.testing.assert_allclose(owner.secret.decrypt(result), values, 0, 2**-16)


def test_the_client_refuses(owner, client):
    supply(client, random_words()[:-1])
    for bad in (np.nan, np.inf, -(2.0**30) - 1):
        assert client.encrypt(0, owner.public, [0, 0, bad]) == "OUT_OF_RANGE"
    assert client.encrypt(1, owner.public, [0, 2**30 * (0.8 + 0.8j)]) == "OUT_OF_RANGE"
    assert client.encrypt(0, owner.public, X[:2]) == "WRONG_SIZE"
    assert client.encrypt(0, owner.public[:-8], X) == "WRONG_SIZE"
    assert client.encrypt(0, owner.packed, X) == "WRONG_KIND"
    assert client.encrypt(0, flipped(owner.public, 99), X) == "DAMAGED"
    assert client.encrypt(0, owner.public, X) == "NO_RANDOMNESS"


def test_packing_refuses(owner):
    circuit, (x, z) = owner.circuit, owner.arguments
    with owner.keys:
        used = x * 0.5
    alike = owner.secret.public_keys(
        rotations=[it + 4 for it in circuit.rotations], conjugation=True
    )
    for error, message, function, *arguments in [
        (TypeError, "only public keys", wire.pack_keys, circuit, owner.secret),
        (TypeError, "only public keys", wire.pack_encryption_key, owner.secret),
        (TypeError, "the circuit comes first", wire.pack_keys, owner.keys, circuit),
        (ValueError, "no key for conjugation", wire.pack_keys, circuit, owner.secret.public_keys()),
        (ValueError, "the very key for rotation", wire.pack_keys, circuit, alike),
        (TypeError, "not a Ciphertext", wire.pack_arguments, circuit, X, z),
        (TypeError, "has 2 arguments", wire.pack_arguments, circuit, x),
        (ValueError, "has 3 values", wire.pack_arguments, circuit, z, x),
        (ValueError, "at level 2, and this has only 1", wire.pack_arguments, circuit, used, z),
        (ValueError, "another", wire.pack_arguments, circuit, x, ckks.SecretKey(PARAMS).encrypt(Z)),
    ]:
        with pytest.raises(error, match=message):
            function(*arguments)


def test_unpacking_refuses(owner):
    x = owner.request[halves(owner)[0]]
    for message, data in {
        "0: it is cut short, at 0 bytes": b"",
        "1: it is cut short, at 64 of": x + x[:64],
        "1: it is cut short, at 1 bytes": x + b"\n",
        "it is a circuit's keys": owner.packed,
        "no message of layout 1": b"RENCIPH2" + x[8:],
        "its parameters have the fingerprint 0000": edited(x, 16, bytes(8)),
        "its header is damaged": edited(x, 40, struct.pack("<IB", 3, 3)),
        "is not in|outside|residue": edited(x, 64, struct.pack("<Q", PARAMS.moduli[0])),
    }.items():
        with pytest.raises(ren.RenError, match=message):
            wire.unpack(data, PARAMS)


def test_a_bootstrap_and_its_check_at_decryption(tmp_path):
    def cube(x):
        return (x * x).bootstrap() * x if hasattr(x, "bootstrap") else x**3

    params = ckks.Params(2, slots=8, bootstrap=True, security=None)
    circuit, secret = (
        ckks.compile(cube, [(X,)], params=params, precision=12),
        ckks.SecretKey(params),
    )
    server, keys = Loaded(circuit, tmp_path), secret.public_keys(circuit)
    packed, x = wire.pack_keys(circuit, keys), keys.encrypt(X)

    def answer(ct):
        return server.run(packed, wire.pack_arguments(circuit, ct))

    (y,) = wire.unpack(good := answer(x), params)
    assert described(y) == described(circuit(keys, x))
    np.testing.assert_allclose(secret.decrypt(y), X**3, 0, 2**-12)
    noisy = replace(x, noise=1e-6)
    assert wire.unpack(answer(noisy), params)[0].noise == pytest.approx(circuit(keys, noisy).noise)
    with pytest.raises(ValueError, match="out of range at a bootstrap"):
        secret.decrypt(*wire.unpack(answer(keys.encrypt(4 * X)), params))

    residual = 64 + 2 * params.rings[0].nbytes
    for part, message in {good[:residual]: "cut short", good[residual:]: "the residuals"}.items():
        with pytest.raises(ren.RenError, match=message):
            wire.unpack(part, params)
    with pytest.raises(ValueError, match="argument 0 has been bootstrapped"):
        wire.pack_arguments(circuit, replace(x, residuals=y.residuals))
