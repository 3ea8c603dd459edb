"""Sharing a poly's words with other CUDA libraries, through `__cuda_array_interface__`."""

from __future__ import annotations

from typing import Any, NamedTuple

from ren.backends.cuda.driver import CudaDriver
from ren.backends.gpu.backend import GpuBackend
from ren.backends.gpu.driver import Span
from ren.backends.gpu.memory import DeviceMemory
from ren.device import Buffer, Device
from ren.ring import RingSpec
from ren.runtime import residues


class _Foreign(NamedTuple):
    address: int


def describe(buffer: Buffer, ring: RingSpec) -> dict[str, Any]:
    """There is no stream to wait for. PyTorch refuses arrays that are marked as read-only."""
    assert isinstance(buffer.memory, DeviceMemory)
    buffer.memory.is_exported = True
    return {
        "shape": (len(ring.moduli), ring.n),
        "typestr": f"<u{ring.dtype.itemsize}",
        "data": (buffer.memory.address, False),
        "version": 3,
    }


def copy_of(array: object, ring: RingSpec, device: str) -> Buffer:
    """A copy, since a lazy graph may read the words long after their owner has changed them."""
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise TypeError(f"a {type(array).__name__} has no __cuda_array_interface__")
    shape, size = (len(ring.moduli), ring.n), ring.dtype.itemsize
    found = tuple(interface["shape"]), interface["typestr"]
    if found not in ((shape, f"<u{size}"), (shape, f"<i{size}")):
        raise ValueError(
            f"the ring needs {shape} words of type <u{size}, not {found[0]} of {found[1]}"
        )
    address, _ = interface["data"]
    strides = interface.get("strides") or (size * ring.n, size)
    is_dense = strides[1] == size and (strides[0] == size * ring.n or shape[0] == 1)
    if not is_dense or address % size or interface.get("mask") is not None:
        raise ValueError("the array must be C-contiguous and aligned, with no mask")
    backend = Device.open(device)
    if not (isinstance(backend, GpuBackend) and isinstance(driver := backend.driver, CudaDriver)):
        raise ValueError(f"'{device}' is not a CUDA device")
    attribute = driver.api.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    if (ordinal := driver.call("cuPointerGetAttribute", attribute, address)) != driver.ordinal:
        raise ValueError(f"the array is on 'cuda:{ordinal}', not on '{device}'")
    if stream := interface.get("stream"):
        driver.call("cuStreamSynchronize", stream)
    driver.wait_for_others()  # PyTorch names no stream, though its work may be under way.
    memory = backend.allocate(ring.storage_size, ring.dtype)
    driver.copy(memory.span, Span(_Foreign(address)), size * ring.storage_size, 1)
    residues.checked(memory.read().view(found[1]).reshape(shape), ring)
    return Buffer(device, ring.storage_size, ring.dtype, memory)
