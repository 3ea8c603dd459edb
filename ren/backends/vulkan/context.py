"""A logical Vulkan device: its buffers, its pipelines and its one queue."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import vulkan as vk

from ren.backends.gpu.driver import DeviceMemoryError
from ren.backends.gpu.ownership import OwnersLock, on_release
from ren.backends.spirv.numbers import PUSH_WORDS
from ren.backends.vulkan.adapter import Adapter, checked

_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)
_MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_CACHED = vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_WORK = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT


class Context:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.lock = OwnersLock()
        """Of the queue."""
        self.allocations: dict[Any, tuple[int, int]] = {}
        """The heap and the size of each that is alive."""
        features, family = adapter.feature_chain(), adapter.queue_family
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
        wishes = vk.VkDeviceCreateInfo(pNext=features[0], pQueueCreateInfos=[queue])
        pushed = vk.VkPushConstantRange(vk.VK_SHADER_STAGE_COMPUTE_BIT, 0, 8 * PUSH_WORDS)
        with checked(f"opening {adapter.name}"):
            self._device = vk.vkCreateDevice(adapter.handle, wishes, None)
            self.queue = vk.vkGetDeviceQueue(self.device, family, 0)
            layout = vk.VkPipelineLayoutCreateInfo(pPushConstantRanges=[pushed])
            self.layout = vk.vkCreatePipelineLayout(self.device, layout, None)

    @property
    def device(self) -> Any:
        self.lock.check()
        return self._device


class Buffer:
    def __init__(self, context: Context, size: int, *, mapped: bool = False) -> None:
        device, adapter = context.device, context.adapter
        if size > adapter.largest_allocation:
            most = f"{adapter.name} allocates at most {adapter.largest_allocation}"
            raise DeviceMemoryError(f"out of device memory: {size} bytes are needed, but {most}")
        with checked(f"allocating {size} bytes"):
            wishes = vk.VkBufferCreateInfo(size=size, usage=_USAGE)
            self.handle = vk.vkCreateBuffer(device, wishes, None)
            on_release(self, vk.vkDestroyBuffer, device, self.handle, None)
            memory = self._allocate(context, mapped)
            vk.vkBindBufferMemory(device, self.handle, memory, 0)
            self.bytes = memoryview(vk.vkMapMemory(device, memory, 0, size, 0) if mapped else b"")
        which = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
        self.address: int = vk.lib.vkGetBufferDeviceAddress(device, vk.ffi.addressof(which))

    def _allocate(self, context: Context, mapped: bool) -> Any:
        """A driver need not refuse to go past the limits that it states, so we do."""
        device, adapter = context.device, context.adapter
        needs = vk.vkGetBufferMemoryRequirements(device, self.handle)
        wanted = _MAPPABLE if mapped else vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
        kinds = adapter.memory.memoryTypes
        fitting = [  # Vulkan promises that there is one.
            i
            for i in range(adapter.memory.memoryTypeCount)
            if needs.memoryTypeBits >> i & 1 and kinds[i].propertyFlags & wanted == wanted
        ]
        # The host reads uncached memory one word at a time.
        kind = max(fitting, key=lambda i: mapped and kinds[i].propertyFlags & _CACHED)
        heap, alive = kinds[kind].heapIndex, list(context.allocations.values())
        left = adapter.memory.memoryHeaps[heap].size - sum(s for h, s in alive if h == heap)
        if len(alive) >= adapter.limits.maxMemoryAllocationCount:
            raise vk.VkErrorTooManyObjects
        if needs.size > left:
            raise vk.VkErrorOutOfDeviceMemory
        flags = vk.VkMemoryAllocateFlagsInfo(flags=vk.lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        wishes = vk.VkMemoryAllocateInfo(
            pNext=flags, allocationSize=needs.size, memoryTypeIndex=kind
        )
        memory = vk.vkAllocateMemory(device, wishes, None)
        context.allocations[memory] = heap, needs.size
        on_release(self, vk.vkFreeMemory, device, memory, None)
        on_release(self, context.allocations.pop, memory)
        return memory


class Pipeline:
    def __init__(self, context: Context, code: bytes) -> None:
        device = context.device
        with checked("compiling a shader"):
            source = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
            module = vk.vkCreateShaderModule(device, source, None)
            try:
                stage = vk.VkPipelineShaderStageCreateInfo(
                    stage=vk.VK_SHADER_STAGE_COMPUTE_BIT, module=module, pName="main"
                )
                wishes = vk.VkComputePipelineCreateInfo(stage=stage, layout=context.layout)
                self.handle = vk.vkCreateComputePipelines(device, None, 1, [wishes], None)[0]
            finally:
                vk.vkDestroyShaderModule(device, module, None)
        on_release(self, vk.vkDestroyPipeline, device, self.handle, None)


class Commands:
    """A command buffer that sees all earlier work, and whose own work the host sees.

    It has a pool of its own, which the collector may then destroy from any thread.
    """

    def __init__(self, context: Context, write: Callable[[Commands], None]) -> None:
        self._context, device = context, context.device
        self._used: list[object] = []
        with checked("recording commands"):
            wishes = vk.VkCommandPoolCreateInfo(queueFamilyIndex=context.adapter.queue_family)
            pool = vk.vkCreateCommandPool(device, wishes, None)
            on_release(self, vk.vkDestroyCommandPool, device, pool, None)
            wishes = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
            self._handle = vk.vkAllocateCommandBuffers(device, wishes)[0]
            vk.vkBeginCommandBuffer(self._handle, vk.VkCommandBufferBeginInfo())
            write(self)
            self.barrier(vk.VK_PIPELINE_STAGE_HOST_BIT)
            vk.vkEndCommandBuffer(self._handle)
        self._submission = vk.VkSubmitInfo(pCommandBuffers=[self._handle])

    def barrier(self, waiting: int = _WORK) -> None:
        written = vk.VK_ACCESS_MEMORY_WRITE_BIT
        order = vk.VkMemoryBarrier(
            srcAccessMask=written, dstAccessMask=written | vk.VK_ACCESS_MEMORY_READ_BIT
        )
        vk.vkCmdPipelineBarrier(self._handle, _WORK, waiting, 0, 1, [order], 0, None, 0, None)

    def copy(self, target: Buffer, at: int, source: Buffer, start: int, size: int) -> None:
        self.barrier()
        region = vk.VkBufferCopy(start, at, size)
        vk.vkCmdCopyBuffer(self._handle, source.handle, target.handle, 1, [region])

    def dispatch(self, pipeline: Pipeline, grid: tuple[int, int], arguments: list[int]) -> None:
        self._used.append(pipeline)
        words = vk.ffi.new(f"uint64_t[{PUSH_WORDS}]", arguments)
        stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
        vk.vkCmdBindPipeline(self._handle, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle)
        vk.vkCmdPushConstants(self._handle, self._context.layout, stage, 0, 8 * PUSH_WORDS, words)
        vk.vkCmdDispatch(self._handle, *grid, 1)

    def run(self) -> None:
        context = self._context
        with context.lock, checked("running commands"):
            try:
                vk.vkQueueSubmit(context.queue, 1, self._submission, None)
            finally:  # Not even an interrupt may free memory that the device is using.
                vk.vkQueueWaitIdle(context.queue)
