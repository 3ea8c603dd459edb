"""Device "vulkan": `low` as SPIR-V, through PyPI's `vulkan` binding."""

from __future__ import annotations

from ren.backends.gpu.backend import GpuBackend
from ren.errors import RenError


def open_vulkan(name: str) -> GpuBackend:
    try:
        import vulkan  # noqa: F401
    except ImportError:
        advice = "pip install 'ren-compiler[vulkan]'"
        raise RenError(f"the device 'vulkan' needs the package vulkan: {advice}") from None
    except OSError:
        advice = "on Debian, apt install libvulkan1 mesa-vulkan-drivers"
        raise RenError(f"the device 'vulkan' needs the Vulkan loader: {advice}") from None
    from ren.backends.vulkan.driver import VulkanDriver

    return GpuBackend(VulkanDriver())
