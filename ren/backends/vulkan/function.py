"""Runs a hand-written `low` function on one Vulkan thread, with every access checked."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from ren.backends.gpu.backend import GpuBackend
from ren.backends.low_program import inputs_of
from ren.backends.spirv.emit import emit_shader
from ren.backends.spirv.memory import Guards
from ren.device import Device
from ren.dialects.low.arithmetic import Value, from_bits, to_bits
from ren.dialects.low.descriptors import layout_of
from ren.dialects.low.ops import FunctionLike
from ren.errors import RenError

if TYPE_CHECKING:
    from ren.backends.vulkan.driver import VulkanDriver

_MARGIN = 4096
"""After each buffer, so that an overrun does not land in the next."""


class VulkanCall:
    """The function's arguments may hold `addresses`, at which lie copies of `buffers`."""

    def __init__(self, function: FunctionLike, buffers: Sequence[bytearray]) -> None:
        self._driver = cast("VulkanDriver", cast(GpuBackend, Device.open("vulkan")).driver)
        self._function, self._buffers = function, buffers
        self._copies = [self._driver.mapped(len(each) + _MARGIN) for each in buffers]
        self.addresses = [copy.address for copy in self._copies]

    def __call__(self, arguments: Sequence[Value]) -> list[Value]:
        driver, function = self._driver, self._function
        slots = struct.Struct(f"<{1 + len(arguments) + len(function.return_types)}Q")
        frame = driver.mapped(slots.size)
        pairs = list(zip(self._buffers, self._copies, strict=True))
        spans = [range(copy.address, copy.address + len(buffer)) for buffer, copy in pairs]
        guards = Guards(driver.iterations(1), spans)
        shader = emit_shader(function, guards, as_kernel=False)
        driver.check_fits(function, shader, (1, 1, 1))
        patterns = map(to_bits, arguments, (layout_of(each.type) for each in inputs_of(function)))
        slots.pack_into(frame.bytes, 0, 0, *patterns, *[0] * len(function.return_types))
        for buffer, copy in pairs:
            copy.bytes[: len(buffer)] = buffer
        driver.run_once(shader, frame.address)
        status, *words = slots.unpack_from(frame.bytes)
        for buffer, copy in pairs:
            buffer[:] = copy.bytes[: len(buffer)]
        if status:
            raise RenError(shader.traps[status - 1])
        return list(map(from_bits, words[len(arguments) :], map(layout_of, function.return_types)))
