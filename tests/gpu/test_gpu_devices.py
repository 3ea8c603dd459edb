"""Opening GPUs, their memory, and the host side of CUDA."""

import gc
import os
import pickle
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


def forget_kernels(device):
    backend = Device.open(device)
    backend._compiler = type(backend._compiler)(backend.driver)
    gc.collect()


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
    api.failures["cuInit"] = api.CUresult.CUDA_ERROR_NOT_INITIALIZED
    with pytest.raises(RenError, match=r"a fork of a process that used it; .* 'spawn'"):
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


def test_mapped_memory_is_cached_if_the_device_has_that_kind(vulkan, monkeypatch):
    """The kinds are in the order in which discrete GPUs list them."""
    import vulkan as vk

    driver, chosen = Device.open(vulkan).driver, []
    kinds = [SimpleNamespace(propertyFlags=flags, heapIndex=0) for flags in (1, 2 | 4, 2 | 4 | 8)]
    heaps = driver.adapter.memory.memoryHeaps
    memory = SimpleNamespace(memoryTypes=kinds, memoryTypeCount=3, memoryHeaps=heaps)
    needs = SimpleNamespace(size=64, memoryTypeBits=0b111)

    def refuse(device, wishes, allocator):
        chosen.append(wishes.memoryTypeIndex)
        raise vk.VkErrorOutOfDeviceMemory

    monkeypatch.setattr(driver.adapter, "memory", memory)
    monkeypatch.setattr(vk, "vkGetBufferMemoryRequirements", lambda *_: needs)
    monkeypatch.setattr(vk, "vkAllocateMemory", refuse)
    for allocate in driver.allocate, driver.mapped:
        with pytest.raises(MemoryError):
            allocate(64)
    assert chosen == [0, 2]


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


def test_a_graph_goes_with_its_program_and_a_module_with_the_kernel_cache(mock_cuda, api):
    text = ren.export(lambda x: x + x, Poly.const(1, RING, mock_cuda))
    forget_kernels(mock_cuda)
    before = api.calls.copy()
    ren.compile(text)
    gc.collect()
    calls = api.calls - before
    assert calls["cuGraphExecDestroy"] == calls["cuGraphDestroy"] == 1
    assert (calls["cuModuleLoadData"], calls["cuModuleUnload"]) == (1, 0)
    forget_kernels(mock_cuda)
    assert (api.calls - before)["cuModuleUnload"] == 1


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
    forget_kernels(mock_cuda)
    api.failures[name] = api.CUresult.CUDA_ERROR_UNKNOWN
    with pytest.raises(RenError, match=f"{name} failed with CUDA_ERROR_UNKNOWN"):
        ren.compile(text).run(words)
    api.failures.clear()
    assert ren.compile(text).run(words)[0].tolist() == [[16] * 8, [96] * 8]


@pytest.mark.parametrize("gpu", ["mock_cuda"], indirect=True)
def test_arrays_go_to_and_from_other_libraries(gpu):
    if gpu == "vulkan":
        pytest.skip("only CUDA shares arrays")
    poly = Poly(list(range(8)), RING, gpu) * 2
    interface = poly.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"], interface["version"]) == ((2, 8), "<u8", 3)
    shared = Poly.from_cuda_array(poly, RING, poly.domain, gpu)
    del poly
    Poly([9] * 8, RING, gpu)
    assert (shared + 1).tolist() == [1, *range(2, 16, 2)]
    assert not hasattr(Poly.const(1, RING, "cpu"), "__cuda_array_interface__")


def test_ntt_words_are_shared_only_when_asked_for(mock_cuda):
    def back(poly, *domain):
        return Poly.from_cuda_array(poly, RING, *domain, device=mock_cuda).tolist()

    x, square = Poly([1, 1, *[0] * 6], RING, mock_cuda), [1, 2, 1, *[0] * 5]
    assert back(x * x) == back((x * x).ntt(), Domain.NTT) == square
    held = (x * x).realize()
    assert back(held.intt()) == back(held.ntt(), Domain.NTT) == square
    with ren.Device.scope(mock_cuda):
        loaded = pickle.loads(pickle.dumps(held))
    for poly in held, loaded:
        with pytest.raises(ValueError, match=r"held as NTT words.*share poly\.intt"):
            back(poly)


def foreign_array(api, **entries):
    """Zeros that another library holds, and a view of their words."""
    address = int(api._cuMemAlloc(128))
    (words := api.bytes_at(address, 128).view(np.int64).reshape(2, 8)).fill(0)
    interface = {"shape": (2, 8), "typestr": "<i8", "data": (address, False), "version": 2}
    return SimpleNamespace(__cuda_array_interface__=interface | entries), words


@pytest.mark.parametrize("entries", [{}, {"stream": None}, {"version": 3, "stream": 7}])
def test_an_import_waits_for_the_work_of_other_libraries(mock_cuda, api, entries):
    array, words = foreign_array(api, **entries)
    api.queued.append(lambda: words.fill(5))
    assert Poly.from_cuda_array(array, RING, device=mock_cuda).tolist() == [5] * 8


def test_an_imported_poly_keeps_its_value_when_the_array_changes(mock_cuda, api):
    array, words = foreign_array(api)
    later = Poly.from_cuda_array(array, RING, device=mock_cuda) + 1
    words.fill(5)
    assert later.tolist() == [1, *[0] * 7]


@pytest.mark.parametrize("word", [97, -1])
def test_an_imported_word_must_be_a_residue(mock_cuda, api, word):
    array, words = foreign_array(api)
    words[1, 3] = word
    with pytest.raises(ValueError, match=rf"\[1, 3\] is {word}, outside \[0, 97\)"):
        Poly.from_cuda_array(array, RING, device=mock_cuda)


def test_an_exported_block_is_not_reused_while_another_library_may_read_it(mock_cuda, api):
    poly, seen = Poly([3] * 8, RING, mock_cuda), []
    address, _ = poly.__cuda_array_interface__["data"]
    api.queued.append(lambda: seen.extend(api.bytes_at(address, 128).view(np.uint64)))
    del poly
    gc.collect()
    others = [Poly([9] * 8, RING, mock_cuda) for _ in range(1000)]
    assert seen == [3] * 16
    assert address in [each.__cuda_array_interface__["data"][0] for each in others]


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
