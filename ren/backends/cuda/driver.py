"""What the shared GPU runtime asks of a driver, done in CUDA's primary context and null stream."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import llvmlite

from ren.backends.gpu.driver import DeviceMemoryError, Span, Start, by_step
from ren.backends.gpu.ownership import Owner, on_release
from ren.device import FORK_ADVICE
from ren.errors import RenError
from ren.passes.gpu.dispatch import MAX_THREADS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ren.dialects.low.ops import KernelOp

_STREAM = 0
_OLDEST = 75
_INSTALL = "install NVIDIA's driver: 580 or later, or 525 or later with cuda-bindings 12"


class _Handle:
    """Something of the driver's, which is released when the last reference goes."""

    def __init__(self, driver: CudaDriver, value: Any, release: str) -> None:
        self.value, self.address = value, int(value)
        on_release(self, driver.release, release, value)


class _Kernel(NamedTuple):
    function: Any
    module: _Handle


class CudaDriver:
    most_threads = MAX_THREADS

    def __init__(self, api: Any, ordinal: int) -> None:
        self.api, self.ordinal, self._owner = api, ordinal, Owner()
        self.code_key: object = "ptx", llvmlite.__version__
        status = self._raw("cuInit", 0)[0]
        if status == api.CUresult.CUDA_ERROR_NOT_INITIALIZED:
            problem = f"CUDA does not start ({status.name}), as in a fork of a process that used it"
            raise RenError(f"{problem}; {FORK_ADVICE}")
        if status != api.CUresult.CUDA_SUCCESS:
            raise RenError(f"the device 'cuda' finds no GPU ({status.name}): {_INSTALL}")
        if ordinal >= (count := self._check("cuDeviceGetCount")):
            raise RenError(f"there is no device 'cuda:{ordinal}': CUDA counts {count}")
        device, attributes = self._check("cuDeviceGet", ordinal), api.CUdevice_attribute
        self.description: str = (
            self._check("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
        )
        major, minor = (
            self._check("cuDeviceGetAttribute", attribute, device)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        if 10 * major + minor < _OLDEST:
            raise RenError(f"{self.description} is sm_{major}{minor}, but Ren needs sm_{_OLDEST}")
        self._context = self._check("cuDevicePrimaryCtxRetain", device)

    def _raw(self, name: str, *arguments: object) -> Any:
        """Every call goes through here. The binding raises if the driver lacks the function."""
        self._owner.check()
        try:
            return getattr(self.api, name)(*arguments)
        except (RuntimeError, OSError):
            problem = f"libcuda is missing, or too old to have {name}"
            raise RenError(f"the device 'cuda' finds no driver ({problem}): {_INSTALL}") from None

    def _check(self, name: str, *arguments: object) -> Any:
        status, *results = self._raw(name, *arguments)
        if status == self.api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise DeviceMemoryError(f"the CUDA device is out of memory in {name}")
        if status != self.api.CUresult.CUDA_SUCCESS:
            raise RenError(f"{name} failed with {status.name}")
        return results[0] if results else None

    @contextmanager
    def _in_context(self) -> Iterator[None]:
        """On any thread, and leaving its current context as it was."""
        self._check("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._check("cuCtxPopCurrent")

    def call(self, name: str, *arguments: object) -> Any:
        with self._in_context():
            return self._check(name, *arguments)

    def release(self, name: str, value: Any) -> None:
        """The collector has nobody to tell, and an error that matters fails the next call too."""
        with suppress(RenError):
            self.call(name, value)

    def _finish(self) -> None:
        self.call("cuStreamSynchronize", _STREAM)

    def wait_for_others(self) -> None:
        self.call("cuCtxSynchronize")

    def allocate(self, size: int) -> _Handle:
        return _Handle(self, self.call("cuMemAlloc", size), "cuMemFree")

    def upload(self, target: Span, data: NDArray[Any]) -> None:
        self.call("cuMemcpyHtoD", target.address, data.ctypes.data, len(data))
        self._finish()

    def download(self, source: Span, data: NDArray[Any]) -> None:
        self.call("cuMemcpyDtoH", data.ctypes.data, source.address, len(data))

    def copy(self, target: Span, source: Span, size: int, times: int) -> None:
        with self._in_context():  # Once, or the host would be slower than the copies it times.
            for _ in range(times):
                self._check("cuMemcpyDtoDAsync", target.address, source.address, size, _STREAM)
        self._finish()

    def translate(self, kernels: Sequence[KernelOp]) -> bytes:
        from ren.backends.cuda.ptx import emit_ptx

        return emit_ptx(kernels).encode()

    def load(self, code: bytes, names: Sequence[str]) -> list[_Kernel]:
        module = _Handle(self, self.call("cuModuleLoadData", code + b"\0"), "cuModuleUnload")
        found = (self.call("cuModuleGetFunction", module.value, name.encode()) for name in names)
        return [_Kernel(function, module) for function in found]

    def record(self, starts: Sequence[Start]) -> Callable[[], None]:
        """A graph, in which each kernel waits for those of the step before."""
        graph = _Handle(self, self.call("cuGraphCreate", 0), "cuGraphDestroy")
        awaited: list[Any] = []
        for step in by_step(starts):
            awaited = [self._add_node(graph.value, awaited, start) for start in step]
        ready = _Handle(self, self.call("cuGraphInstantiate", graph.value, 0), "cuGraphExecDestroy")

        def run(kernels_in_use: object = starts) -> None:
            self.call("cuGraphLaunch", ready.value, _STREAM)
            self._finish()

        return run

    def _add_node(self, graph: Any, awaited: list[Any], start: Start) -> Any:
        values = [ctypes.c_uint64(argument) for argument in start.arguments]
        places = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        node = self.api.CUDA_KERNEL_NODE_PARAMS()
        node.func, node.kernelParams = start.kernel.function, ctypes.addressof(places)
        node.gridDimX, node.gridDimY, node.gridDimZ = *start.grid, 1
        node.blockDimX, node.blockDimY, node.blockDimZ = start.threads, 1, 1
        return self.call("cuGraphAddKernelNode", graph, awaited, len(awaited), node)
