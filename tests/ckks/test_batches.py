"""`circuit.map` on threads, on processes, and on a Dask cluster that loses workers."""

import multiprocessing
import os
import pickle
import signal
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pytest

from ren import ckks
from ren.ckks import batches
from ren.ckks.batches import couriers, mapped, worker
from ren.runtime.threads import thread_count
from support.tools import missing

RNG = np.random.default_rng(0)
W, XS = RNG.uniform(-1, 1, (3, 4)), RNG.uniform(-1, 1, (24, 4))
SPAWN = multiprocessing.get_context("spawn")


def model(x):
    return W @ (x * x)


class Job(NamedTuple):
    circuit: ckks.Circuit
    secret: ckks.SecretKey
    keys: ckks.PublicKeys
    ciphertexts: list

    def check(self, executor):
        results = self.circuit.map(self.keys, iter(self.ciphertexts), executor=executor)
        found = np.array([self.secret.decrypt(each) for each in results])
        np.testing.assert_allclose(found, [model(x) for x in XS], 0, 2**-16)


@pytest.fixture
def job(monkeypatch):
    monkeypatch.setenv("REN_DEVICE", "python")  # Workers inherit it, and so compile nothing.
    circuit = ckks.compile(model, [(x,) for x in XS], security=None)
    secret = ckks.SecretKey(circuit.params)
    keys = secret.public_keys(circuit)
    return Job(circuit, secret, keys, [keys.encrypt(x) for x in XS])


def test_here_and_on_threads_nothing_is_pickled(job, monkeypatch):
    monkeypatch.delattr(pickle, "dumps")
    job.check(None)
    with ThreadPoolExecutor(3) as pool:
        job.check(pool)
        assert job.circuit.map(job.keys, [], pool) == []


def test_several_arguments_and_results_are_tuples(job):
    params = job.circuit.params
    circuit = ckks.compile(lambda x, y: (x - y, x * y), [tuple(XS[:2])], params=params)
    pairs = zip(job.ciphertexts[:3], job.ciphertexts[3:6], strict=True)
    with ThreadPoolExecutor(2) as pool:
        found = [[*map(job.secret.decrypt, each)] for each in circuit.map(job.keys, pairs, pool)]
    expected = np.stack([XS[:3] - XS[3:6], XS[:3] * XS[3:6]], 1)
    np.testing.assert_allclose(found, expected, 0, 2**-16)


def test_a_task_has_one_thread_unless_the_user_says(monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        assert mapped(pool, thread_count, [], [()]) == [1]
        monkeypatch.setenv("REN_THREADS", "3")
        assert mapped(pool, thread_count, [], [()]) == [3]


class Watched(ProcessPoolExecutor):
    """Notes what its tasks carry. If `remote`, its workers find other files than were written."""

    def __init__(self, workers, remote=False):
        super().__init__(workers, SPAWN)
        self.remote, self.files, self.enclosed, self.sent = remote, {}, [], b""

    def submit(self, function, task):
        self.sent += pickle.dumps(task)
        for source in task.parcels.values():
            if isinstance(source, worker.File):
                self.files.setdefault(source.path, source.path.read_bytes())
                if self.remote:
                    source.path.write_bytes(pickle.dumps("another machine's file"))
            elif source:
                self.enclosed.append(source)
        return super().submit(function, task)


def test_processes_read_keys_and_code_from_files_once_and_get_no_secret(job, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with Watched(1) as pool:
        job.check(pool)
        job.check(pool)
        assert not list(tmp_path.iterdir())
        kinds = [type(pickle.loads(data)) for data in pool.files.values()]
        assert (kinds, pool.enclosed) == ([ckks.Circuit, ckks.PublicKeys], [])
        everything = pool.sent + b"".join(pool.files.values())
        limb = job.keys.encryption[0].residues("ntt")[0]
        assert limb.tobytes() in everything
        for secret in job.secret._coefficients, job.secret.poly.residues("ntt")[0]:
            assert secret.tobytes() not in everything

        other_keys = job.secret.public_keys(job.circuit)
        job._replace(keys=other_keys).check(pool)
        assert len(pool.files) == 3, "the circuit is still there"

        with pytest.raises(BrokenProcessPool, match="at item 0"):
            mapped(pool, os._exit, [], [(1,)])


def test_a_worker_that_shares_no_disk_gets_them_with_a_task(job):
    with Watched(1, remote=True) as pool:
        job.check(pool)
        job.check(pool)
    assert [type(pickle.loads(data)) for data in pool.enclosed] == [ckks.Circuit, ckks.PublicKeys]


@contextmanager
def cluster(folder):
    if not find_spec("distributed"):
        missing("the dask extra")
    from distributed import Client, LocalCluster

    # Neither the scheduler nor a worker may listen beyond the loopback.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **local) as started,
        Client(started) as client,
    ):
        yield client


def test_a_dask_cluster_survives_a_killed_worker(job, tmp_path, monkeypatch):
    monkeypatch.setattr(couriers, "PIECE_BYTES", 1000)
    deliveries, workers, killed = [], [], []
    deliver, submit = couriers.DaskCourier.deliver, couriers.DaskCourier.submit
    reply_of = batches._reply_of

    def delivering(self, name, data, asking):
        deliveries.append((asking.process, name))
        deliver(self, name, data, asking)

    def submitting(self, task):
        assert not any(task.parcels.values())
        return submit(self, task)

    def receiving(future, place):
        """The kill comes when a worker has done some items, and holds more."""
        if not (reply := reply_of(future, place)).missing:
            workers.append(reply.process)
        if len(workers) == 6 and not killed:
            killed.append(workers[-1])
            os.kill(int(workers[-1].split()[1]), signal.SIGKILL)
        return reply

    monkeypatch.setattr(couriers.DaskCourier, "deliver", delivering)
    monkeypatch.setattr(couriers.DaskCourier, "submit", submitting)
    monkeypatch.setattr(batches, "_reply_of", receiving)
    with cluster(tmp_path) as client:
        job.check(client)
        assert killed and len(workers) == len(XS)
        client.wait_for_workers(2, timeout=300)
        gather = client._gather

        async def losing(futures):
            """As when a worker dies just after it has sent a result."""
            results = await gather(futures)
            futures[0]._state.lose()
            return results

        monkeypatch.setattr(client, "_gather", losing)
        for address in client.nthreads():
            job.check(client.get_executor(workers=[address]))
        with pytest.raises(ValueError, match=r"(?s)invalid literal.* at item 1"):
            mapped(client, int, [], [("1",), ("x",)])
    assert len(set(workers)) == 3, "the dead worker's successor took part"
    assert len(deliveries) == len(set(deliveries)) == 3 * 2


def test_a_bad_batch_is_refused_before_any_work(job):
    circuit, secret, keys, good = job
    stranger = ckks.SecretKey(circuit.params).encrypt(XS[0])
    (closed := ThreadPoolExecutor(1)).shutdown()
    for arguments, error, words in [
        ((secret, good, closed), TypeError, "public keys first, not SecretKey"),
        ((secret.public_keys(), good, closed), ValueError, "no key for rotation"),
        ((keys, good[0], closed), TypeError, "a list of ciphertexts"),
        ((keys, [good[0], secret], closed), TypeError, "item 1 .* is SecretKey, not a Ciphertext"),
        ((keys, [*good, stranger], closed), ValueError, "item 24 .* another secret key"),
        ((keys, [tuple(good[:2])], closed), TypeError, "item 0 .* has 1 arguments, not 2"),
        ((keys, good, 4), TypeError, "Executor or a Dask client, not int"),
    ]:
        with pytest.raises(error, match=words):
            circuit.map(*arguments)
