"""Opening GPUs, their memory, and the host side of CUDA."""

import gc
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import ren
from ren import Device, Domain, Poly, RenError, RingSpec, dtypes
from ren.backends.cuda.driver import CudaDriver
from ren.backends.gpu.backend import GpuBackend

RING = RingSpec(8, [17, 97])


@pytest.fixture
def api(mock_cuda):
    mock = Device.open(mock_cuda).driver.api
    yield mock
    mock.failures.clear()


def failure_of(device, prelude="", **environment):
    script = f"""{prelude}
import ren
try:
    ren.Poly([1, 2], ren.RingSpec(2, [5]), "{device}")
except ren.RenError as error:
    print(error)"""
    command, environment = [sys.executable, "-c", script], os.environ | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


@pytest.mark.parametrize("device", ["vulkan", "cuda"])
def test_a_missing_extra_says_what_to_install(device):
    message = failure_of(device, f"import sys; sys.modules['{device}'] = None")
    assert f"pip install 'ren-compiler[{device}]'" in message


def test_a_missing_vulkan_driver_says_what_to_install(vulkan, tmp_path):
    nowhere = dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), str(tmp_path / "none.json"))
    assert "apt install mesa-vulkan-drivers" in failure_of(vulkan, **nowhere)


def test_a_missing_vulkan_feature_is_named(vulkan, monkeypatch):
    from ren.backends.vulkan.adapter import Adapter, best_adapter

    monkeypatch.setattr(Adapter, "_ask_for_more", lambda adapter: None)
    with pytest.raises(RenError, match="lacks shaderInt64 and bufferDeviceAddress: install"):
        best_adapter()


def test_a_missing_cuda_device_says_what_to_install(api):
    assert "install NVIDIA's driver" in failure_of("cuda", CUDA_VISIBLE_DEVICES="")
    with pytest.raises(RenError, match="there is no device 'cuda:9': CUDA counts 4"):
        CudaDriver(api, 9)
    with pytest.raises(RenError, match="Mock GPU is sm_60, but Ren needs sm_75"):
        CudaDriver(api, 1)
    api.failures["cuInit"] = api.CUresult.CUDA_ERROR_NO_DEVICE
    with pytest.raises(RenError, match=r"CUDA_ERROR_NO_DEVICE\): install NVIDIA's driver"):
        CudaDriver(api, 0)


def test_a_cuda_driver_that_lacks_a_function_says_what_to_install(mock_cuda, api, monkeypatch):
    def lacking(mock, *arguments):
        raise RuntimeError('Function "cuGraphAddKernelNode_v2" not found')

    monkeypatch.setattr(type(api), "_cuGraphAddKernelNode", lacking)
    with pytest.raises(RenError, match=r"too old to have cuGraphAddKernelNode\): install NVIDIA"):
        ren.compile(ren.export(Poly.__neg__, Poly.const(1, RING, mock_cuda)))


@pytest.mark.parametrize("gpu", ["vulkan", "mock_cuda"], indirect=True)
def test_the_process_works_on_after_running_out_of_memory(gpu):
    with pytest.raises(MemoryError, match=r"out of (device )?memory") as caught:
        Device.open(gpu).allocate(2**40, dtypes.uint64)
    assert isinstance(caught.value, RenError)
    assert (Poly(list(range(8)), RING, gpu) + 1).tolist() == [1, *range(1, 8)]


def test_vulkans_heap_is_not_overdrawn_and_is_given_back(vulkan):
    backend = GpuBackend(Device.open(vulkan).driver)
    adapter, held = backend.driver.adapter, []
    if not adapter.cuts_loops:
        pytest.skip("this would fill a real GPU")
    size = adapter.memory.memoryHeaps[0].size // 3 // 8
    with pytest.raises(MemoryError):
        for _ in range(4):
            held.append(backend.allocate(size, dtypes.uint64))
    held.clear()
    assert backend.allocate(2 * size, dtypes.uint64).address


def test_a_forked_process_gets_an_error_and_does_not_hang(vulkan):
    poly = Poly(list(range(8)), RING, vulkan).realize()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            poly.tolist()
        except RenError as error:
            os._exit("'spawn'" not in str(error))
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert poly.tolist() == list(range(8))


def test_a_transfer_may_be_larger_than_the_staging_buffer(vulkan):
    words = np.arange(1_500_001, dtype=np.uint64)
    memory = Device.open(vulkan).allocate(words.size, dtypes.uint64)
    memory.write(words)
    assert np.array_equal(memory.read(), words)


def test_a_call_is_one_graph_launch_on_pooled_memory(mock_cuda, api):
    square = ren.jit(lambda x: x * x)
    x = square(square(Poly([0, 1, *[0] * 6], RING, mock_cuda)))
    x = square(x)
    before = api.calls.copy()
    for _ in range(5):
        x = square(x)
    calls = api.calls - before
    assert calls["cuGraphLaunch"] == 5
    assert not calls.keys() & {"cuMemAlloc", "cuMemcpyDtoH", "cuGraphInstantiate"}
    assert x.tolist() == [1, *[0] * 7]


def test_a_dropped_program_releases_its_graph_and_its_module(mock_cuda, api):
    text = ren.export(lambda x: x + x, Poly.const(1, RING, mock_cuda))
    gc.collect()
    before = api.calls.copy()
    ren.compile(text)
    gc.collect()
    calls = api.calls - before
    assert calls["cuGraphExecDestroy"] == calls["cuGraphDestroy"] == calls["cuModuleUnload"] == 1


@pytest.mark.parametrize(
    "name",
    [
        "cuCtxPushCurrent",
        "cuMemcpyHtoD",
        "cuMemcpyDtoH",
        "cuModuleLoadData",
        "cuModuleGetFunction",
        "cuGraphCreate",
        "cuGraphAddKernelNode",
        "cuGraphInstantiate",
        "cuGraphLaunch",
        "cuStreamSynchronize",
    ],
)
def test_every_status_is_checked(mock_cuda, api, name):
    text, words = ren.export(Poly.__neg__, Poly.const(1, RING, mock_cuda)), np.ones((2, 8), int)
    api.failures[name] = api.CUresult.CUDA_ERROR_UNKNOWN
    with pytest.raises(RenError, match=f"{name} failed with CUDA_ERROR_UNKNOWN"):
        ren.compile(text).run(words)
    api.failures.clear()
    assert ren.compile(text).run(words)[0].tolist() == [[16] * 8, [96] * 8]


@pytest.mark.parametrize("gpu", ["mock_cuda"], indirect=True)
def test_arrays_are_shared_without_a_copy(gpu):
    if gpu == "vulkan":
        pytest.skip("only CUDA shares arrays")
    poly = Poly(list(range(8)), RING, gpu) * 2
    interface = poly.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"], interface["version"]) == ((2, 8), "<u8", 3)
    shared = Poly.from_cuda_array(poly, RING, poly.domain, gpu)
    del poly
    Poly([9] * 8, RING, gpu)  # This would take the memory, had it been freed.
    assert shared.__cuda_array_interface__["data"] == interface["data"]
    assert (shared + 1).tolist() == [1, *range(2, 16, 2)]
    assert not hasattr(Poly.const(1, RING, "cpu"), "__cuda_array_interface__")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": (8, 2)}, r"needs \(2, 8\) words of type <u8"),
        ({"typestr": "<f8"}, "of <f8"),
        ({"strides": (8, 16)}, "C-contiguous"),
        ({"data": (64, False)}, "the array is on 'cuda:0', not on 'cuda:3'"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(mock_cuda, change, message):
    poly = Poly.const(1, RING, mock_cuda)
    array = SimpleNamespace(__cuda_array_interface__=poly.__cuda_array_interface__ | change)
    with pytest.raises(ValueError, match=message):
        Poly.from_cuda_array(array, RING, Domain.NTT, mock_cuda)
    with pytest.raises(TypeError, match="ndarray has no __cuda_array_interface__"):
        Poly.from_cuda_array(np.zeros((2, 8)), RING, Domain.NTT, mock_cuda)
