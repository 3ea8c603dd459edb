"""Saving and loading: what comes back, and what is refused."""

import json
import os
import pickle
import resource
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from fuzz.ckks_files import SAMPLES, opened, sealed
from ren import RenError, ckks
from ren.ckks import files, key_parts

PARAMS = ckks.Params(2, slots=32, security=None)
KINDS = sorted(path.name for path in SAMPLES.glob("*.safetensors"))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def secret():
    return ckks.SecretKey(PARAMS)


@pytest.fixture(scope="module")
def keys(secret):
    return secret.public_keys(rotations=[1, 5], conjugation=True)


def through_a_file(saved):
    ckks.save(saved, "saved")
    return ckks.load(Path("saved"))


def through_a_pickle(saved):
    return pickle.loads(pickle.dumps(saved))


def refusal(data):
    Path("bad").write_bytes(data)
    with pytest.raises(RenError) as caught:
        ckks.load("bad")
    assert "bad" in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("through", [through_a_file, through_a_pickle])
def test_everything_comes_back_the_same(secret, keys, through):
    assert through(PARAMS) == PARAMS
    again = through(keys)
    assert (again.params, again.fingerprint) == (PARAMS, secret.fingerprint)
    ours, theirs = (
        {name: [*map(tuple, pairs)] for name, pairs in key_parts.take_apart(each).items()}
        for each in (keys, again)
    )
    assert ours == theirs
    ct = again.encrypt([1j, 2, 3])
    for ring in PARAMS.rings:
        ct = replace(
            ct, parts=tuple(part.to_quotient_ring(ring) for part in keys.encrypt([1j, 2, 3]).parts)
        )
        loaded = through(ct)
        assert (type(loaded), vars(loaded), loaded.scale) == (ckks.Ciphertext, vars(ct), ct.scale)
    assert secret.decrypt(through(again.encrypt([1, 2]))) == pytest.approx([1, 2])


def test_a_secret_comes_back_and_is_its_owners_alone(secret, keys):
    before = os.umask(0)
    try:
        again = through_a_file(secret)
    finally:
        os.umask(before)
    assert os.stat("saved").st_mode & 0o777 == 0o600
    assert (again.poly, again.fingerprint) == (secret.poly, secret.fingerprint)
    assert again.decrypt(keys.encrypt(3)) == pytest.approx([3])


def test_a_secret_replaces_nothing_and_nothing_replaces_it(secret, keys):
    Path("notes").write_text("mine")
    os.symlink("elsewhere", "link")
    ckks.save(secret, "key")
    for name in ("notes", "link", "key"):
        with pytest.raises(RenError, match="File exists"):
            ckks.save(ckks.SecretKey(PARAMS), name)
    with pytest.raises(RenError, match="'key' holds a secret key"):
        ckks.save(keys, "key")
    assert sorted(os.listdir()) == ["key", "link", "notes"]
    assert (Path("notes").read_text(), ckks.load("key").poly) == ("mine", secret.poly)


def test_a_write_that_fails_leaves_things_as_they_were(secret, keys):
    ckks.save(PARAMS, "old")
    limits, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        for saved, name in [(secret, "key"), (keys, "old")]:
            with pytest.raises(RenError, match="File too large"):
                ckks.save(saved, name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (os.listdir(), ckks.load("old")) == (["old"], PARAMS)


def test_a_file_holds_seeds_for_the_uniform_halves_and_says_its_security(keys):
    ckks.save(keys, "keys")
    description, arrays = opened("keys")
    pairs = [pair for each in key_parts.take_apart(keys).values() for pair in each]
    assert sum(array.nbytes for array in arrays.values()) == sum(b.ring.nbytes for b, _ in pairs)
    assert description["params"]["security"] is None


@pytest.mark.parametrize("name", ["-", "a b.é", os.fsdecode(b"\xff")])
def test_any_name_will_do(name):
    ckks.save(PARAMS, name)
    assert (os.listdir(), ckks.load(name)) == ([name], PARAMS)


@pytest.mark.parametrize("kind", KINDS)
def test_cuts_and_flipped_bits_are_refused(kind):
    data = (SAMPLES / kind).read_bytes()
    header = 8 + int.from_bytes(data[:8], "little")
    for at in [*range(0, header, 3), *range(header, len(data), 101), len(data) - 1]:
        refusal(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
    for size in [*range(12), *range(12, len(data), 211), len(data) - 1]:
        refusal(data[:size])
    assert "is damaged or cut short" in refusal(data + b"\0")


def test_foreign_files_are_refused():
    model = safetensors.numpy.save({"weights": np.zeros(4)}, {"format": "pt"})
    for data in (b"", b"hello, world", pickle.dumps(PARAMS), model, b"\xff" * 8 + b"{}"):
        assert refusal(data) == "error: 'bad' is not a file that ckks.save wrote"
    os.mkfifo("pipe")
    for name, message in [(".", "not a file that"), ("pipe", "not a file that"), ("no", "No such")]:
        with pytest.raises(RenError, match=message):
            ckks.load(name)
    with pytest.raises(TypeError, match="save takes parameters, keys"):
        ckks.save("path", PARAMS)


def test_an_oversized_file_is_refused_unread(monkeypatch):
    data = (SAMPLES / "ciphertext.safetensors").read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    header["parts"] |= {"shape": [2, 1, 1 << 32], "data_offsets": [0, 1 << 36]}
    text = json.dumps(header).encode()
    assert "is damaged or cut short" in refusal(len(text).to_bytes(8, "little") + text)
    os.truncate("bad", 8 + len(text) + (1 << 36))
    monkeypatch.delattr(files, "_checksum")
    with pytest.raises(RenError, match="its arrays are not those that its description calls for"):
        ckks.load("bad")


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("ciphertext", {"level": 9}, "its 'level' is missing or not valid"),
        ("ciphertext", {"length": 0}, "its 'length'"),
        ("ciphertext", {"noise": -1.0}, "its 'noise'"),
        ("ciphertext", {"kind": "poem"}, "its 'kind'"),
        ("ciphertext", {"params": {"security": 128}}, "128-bit security allows 0"),
        ("ciphertext", {"params": {"n": 1 << 40}}, "the degree must be a power of two"),
        ("ciphertext", {"parts": 2**63}, "outside [0, "),
        ("keys", {"relinearization": 2**63}, "outside [0, "),
        ("keys", {"seeds": {"rotation_0": "00" * 32}}, "a key of no known kind"),
        ("keys", {"seeds": {"encryption": ""}}, "its 'encryption'"),
        ("secret", {"coefficients": 2}, "the secret is not ternary"),
        ("secret", {"coefficients": 1}, "does not match its fingerprint"),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_contents(kind, changes, message):
    description, arrays = opened(SAMPLES / f"{kind}.safetensors")
    for name, value in changes.items():
        if name in arrays:
            arrays[name][...] = value
        else:
            description[name] = description[name] | value if isinstance(value, dict) else value
    assert message in refusal(sealed(description, arrays))


def test_a_later_version_is_named(keys):
    assert "version '2', but this Ren reads only version 1" in refusal(sealed({}, {}, version="2"))
    with pytest.raises(RenError, match="this pickle is of version '2'"):
        files._unpickle(2, {}, {})
