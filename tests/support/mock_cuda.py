"""A stand-in for `cuda.bindings.driver`, whose graphs run their PTX on `ptx_machine`.

Its types are the real binding's. Where there is no NVIDIA driver, the real function also gets the
first call of each kind, so that it can refuse the arguments.
"""

import ctypes
import threading
from collections import Counter
from itertools import count

import numpy as np
import pytest
from cuda.bindings import driver as real

from support.ptx_machine import Grid, kernels_of

ORDINAL = 3
_SPACING = 36


def has_real_driver():
    try:
        real.cuInit(0)
    except RuntimeError:
        return False
    return True


class MockCuda:
    def __init__(self):
        self.calls = Counter()
        self.failures = {}
        """The status that a function is to give instead of working."""
        self.capacity = 1 << 30
        self.memory, self.objects = {}, {}
        self.queued = []
        """Another library's work on a stream of its own, which is put off as long as it may be."""
        self._numbers, self._thread = count(1), threading.local()
        self._checks_arguments = not has_real_driver()

    def __getattr__(self, name):
        if not name.startswith("cu"):
            return getattr(real, name)

        def call(*arguments):
            if self._checks_arguments and not self.calls[name]:
                with pytest.raises(RuntimeError, match=r"(?i)driver|libcuda|not found"):
                    getattr(real, name)(*arguments)
            self.calls[name] += 1
            if not name.startswith(("cuInit", "cuDevice", "cuCtxPush")):
                assert self._thread.depth > 0, f"{name} has no current context"
            if name in self.failures:
                return self.failures[name], None
            result = getattr(MockCuda, f"_{name}")(self, *arguments)
            if isinstance(result, real.CUresult):
                return result, None
            return (real.CUresult.CUDA_SUCCESS, *([] if result is None else [result]))

        return call

    def _new(self, kind, value):
        self.objects[number := next(self._numbers)] = value
        return kind(number)

    def _destroy(self, handle):
        del self.objects[int(handle)]

    _cuModuleUnload = _cuGraphDestroy = _cuGraphExecDestroy = _destroy

    def _nothing(self, argument):
        return None

    _cuInit = _nothing

    def _cuStreamSynchronize(self, stream):
        if stream:
            self._cuCtxSynchronize()

    def _cuCtxSynchronize(self):
        while self.queued:
            self.queued.pop(0)()

    def _cuDeviceGetCount(self):
        return ORDINAL + 1

    def _cuDeviceGet(self, ordinal):
        return real.CUdevice(ordinal)

    def _cuDeviceGetName(self, size, device):
        return b"Mock GPU".ljust(size, b"\0")

    def _cuDeviceGetAttribute(self, attribute, device):
        """Device 1 is too old."""
        return (6 if int(device) == 1 else 9) if attribute.name.endswith("MAJOR") else 0

    def _cuDevicePrimaryCtxRetain(self, device):
        return self._new(real.CUcontext, device)

    def _cuCtxPushCurrent(self, context):
        self._thread.depth = getattr(self._thread, "depth", 0) + 1

    def _cuCtxPopCurrent(self):
        self._thread.depth -= 1
        return real.CUcontext(1)

    def _cuPointerGetAttribute(self, attribute, address):
        return ORDINAL if address >> _SPACING in self.memory else 0

    def _cuMemAlloc(self, size):
        if size + sum(map(len, list(self.memory.values()))) > self.capacity:
            return real.CUresult.CUDA_ERROR_OUT_OF_MEMORY
        self.memory[number := next(self._numbers)] = np.full(size, 0xCD, np.uint8)
        return real.CUdeviceptr(number << _SPACING)

    def _cuMemFree(self, address):
        del self.memory[int(address) >> _SPACING]

    def bytes_at(self, address, size):
        number, offset = divmod(address, 1 << _SPACING)
        assert offset + size <= len(self.memory[number])
        return self.memory[number][offset : offset + size]

    def _cuMemcpyHtoD(self, target, source, size):
        ctypes.memmove(self.bytes_at(target, size).ctypes.data, source, size)

    def _cuMemcpyDtoH(self, target, source, size):
        ctypes.memmove(target, self.bytes_at(source, size).ctypes.data, size)

    def _cuMemcpyDtoDAsync(self, target, source, size, stream):
        self.bytes_at(target, size)[:] = self.bytes_at(source, size)

    def _cuModuleLoadData(self, image):
        assert image.endswith(b"\0")
        return self._new(real.CUmodule, kernels_of(image[:-1].decode()))

    def _cuModuleGetFunction(self, module, name):
        return self._new(real.CUfunction, (int(module), name.decode()))

    def _kernel(self, function):
        module, name = self.objects[function]
        return self.objects[module][name]

    def _cuGraphCreate(self, flags):
        return self._new(real.CUgraph, [])

    def _cuGraphAddKernelNode(self, graph, awaited, awaited_count, node):
        kernel, nodes = self._kernel(int(node.func)), self.objects[int(graph)]
        assert (node.blockDimX, node.blockDimY, node.blockDimZ) == (kernel.threads, 1, 1)
        assert node.gridDimY < 2**16 and node.gridDimZ == 1 and awaited_count == len(awaited)
        places = (ctypes.c_void_p * len(kernel.parameters)).from_address(node.kernelParams)
        arguments = [ctypes.c_uint64.from_address(place).value for place in places]
        depth = max((nodes[int(other) - 1][0] + 1 for other in awaited), default=0)
        nodes.append((depth, -len(nodes), int(node.func), node.gridDimX, node.gridDimY, arguments))
        return real.CUgraphNode(len(nodes))

    def _cuGraphInstantiate(self, graph, flags):
        """Nodes run in the reverse of their order, as far as their edges allow."""
        return self._new(real.CUgraphExec, sorted(self.objects[int(graph)]))

    def _cuGraphLaunch(self, graph, stream):
        for _, _, function, columns, rows, arguments in self.objects[int(graph)]:
            for row in range(rows):  # Each limb's arrays may lie in other allocations.
                Grid(self._kernel(function), columns, row, arguments, self._find).run()

    def _find(self, addresses, size):
        number = int(addresses[0]) >> _SPACING
        offsets = addresses - (number << _SPACING)
        assert offsets.min() >= 0 and offsets.max() + size <= len(self.memory[number])
        return self.memory[number], offsets
