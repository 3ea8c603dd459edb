"""Choosing a physical device, and calling Vulkan with its errors turned into ours."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import vulkan as vk

from ren.backends.gpu.driver import DeviceMemoryError
from ren.backends.spirv.numbers import Capability
from ren.errors import RenError

_VERSION = vk.VK_MAKE_VERSION(1, 2, 0)
_REQUIRED = (Capability.shaderInt64.name, Capability.bufferDeviceAddress.name)
_PREFERRED = [
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER,
]
_INSTALL = (
    "install your GPU's Vulkan driver, or Mesa's, which also runs on a CPU "
    "(on Debian, apt install mesa-vulkan-drivers)"
)


@contextmanager
def checked(doing: str) -> Iterator[None]:
    """The binding raises an exception for each status but success."""
    try:
        yield
    except (vk.VkErrorOutOfDeviceMemory, vk.VkErrorOutOfHostMemory, vk.VkErrorTooManyObjects):
        raise DeviceMemoryError(f"the Vulkan device is out of memory while {doing}") from None
    except (vk.VkError, vk.VkException) as error:
        raise RenError(f"Vulkan failed while {doing}: {type(error).__name__}") from None


def _chain(*structures: Any) -> tuple[Any, ...]:
    for structure, following in pairwise(structures):
        structure.pNext = vk.ffi.addressof(following)
    return structures


class Adapter:
    """A physical device, with what it says it can do."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.properties = vk.vkGetPhysicalDeviceProperties(handle)
        self.name: str = self.properties.deviceName
        self.limits = self.properties.limits
        self.memory = vk.vkGetPhysicalDeviceMemoryProperties(handle)
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(handle)
        computes = [bool(each.queueFlags & vk.VK_QUEUE_COMPUTE_BIT) for each in families]
        self.queue_family = computes.index(True) if any(computes) else None
        self.features: set[str] = set()
        if self.properties.apiVersion >= _VERSION:
            self._ask_for_more()

    def _ask_for_more(self) -> None:
        chain = self.feature_chain()
        vk.lib.vkGetPhysicalDeviceFeatures2(self.handle, vk.ffi.addressof(chain[0]))
        holders, names = (chain[0].features, *chain[1:]), Capability.__members__
        self.features = {name for name in names for each in holders if getattr(each, name, 0)}
        first, core, driver = _chain(
            vk.VkPhysicalDeviceProperties2(),
            vk.VkPhysicalDeviceVulkan11Properties(),
            vk.VkPhysicalDeviceDriverProperties(),
        )
        vk.lib.vkGetPhysicalDeviceProperties2(self.handle, vk.ffi.addressof(first))
        self.largest_allocation: int = core.maxMemoryAllocationSize
        self.subgroup_size: int = core.subgroupSize
        self.cuts_loops: bool = driver.driverID == vk.VK_DRIVER_ID_MESA_LLVMPIPE

    def feature_chain(self) -> tuple[Any, ...]:
        """Linked structures in which just `features` are set."""
        chain = _chain(
            vk.VkPhysicalDeviceFeatures2(),
            vk.VkPhysicalDeviceVulkan11Features(),
            vk.VkPhysicalDeviceVulkan12Features(),
        )
        for holder in (chain[0].features, *chain[1:]):
            for name in self.features.intersection(dir(holder)):
                setattr(holder, name, True)
        return chain

    def lacks(self) -> list[str]:
        if self.properties.apiVersion < _VERSION:
            return ["Vulkan 1.2"]
        queue = ["a compute queue"] if self.queue_family is None else []
        return queue + [name for name in _REQUIRED if name not in self.features]


def best_adapter() -> Adapter:
    application = vk.VkApplicationInfo(pApplicationName="ren", apiVersion=_VERSION)
    try:
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        adapters = list(map(Adapter, vk.vkEnumeratePhysicalDevices(instance)))
    except vk.VkError:
        adapters = []
    if usable := [each for each in adapters if not each.lacks()]:
        return min(usable, key=lambda each: _PREFERRED.index(each.properties.deviceType))
    found = "; ".join(f"{each.name} lacks {' and '.join(each.lacks())}" for each in adapters)
    raise RenError(f"{found or 'Vulkan finds no device'}: {_INSTALL}")
