"""Device "cuda": `low` as PTX, through `cuda-bindings`. It has never run on NVIDIA hardware."""

from __future__ import annotations

from ren.backends.gpu.backend import GpuBackend
from ren.errors import RenError


def open_cuda(name: str) -> GpuBackend:
    try:
        from cuda.bindings import driver as api
    except ImportError:
        advice = "pip install 'ren-compiler[cuda]'"
        raise RenError(f"the device 'cuda' needs the package cuda-bindings: {advice}") from None
    from ren.backends.cuda.driver import CudaDriver

    return GpuBackend(CudaDriver(api, int(name.partition(":")[2] or 0)))
