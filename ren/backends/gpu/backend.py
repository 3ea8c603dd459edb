"""A GPU as one of Ren's devices."""

from __future__ import annotations

from weakref import WeakValueDictionary

from ren.backends.cpu.tables import contents
from ren.backends.gpu.driver import Driver
from ren.backends.gpu.memory import DeviceMemory, Pool
from ren.backends.gpu.program import GpuProgram
from ren.backends.job import Job, Lowered
from ren.runtime import cache
from ren.runtime.manifest import Artifact
from ren.runtime.tables import Table
from ren.support.dtype import DType
from ren.support.progress import progress


class GpuBackend:
    def __init__(self, driver: Driver) -> None:
        self.driver, self.pool = driver, Pool(driver)
        self._tables: WeakValueDictionary[Table, DeviceMemory] = WeakValueDictionary()

    def allocate(self, size: int, dtype: DType) -> DeviceMemory:
        return DeviceMemory(self.pool, size, dtype)

    def compile(self, job: Job) -> GpuProgram:
        key = job.key and cache.key_of(job.key, self.driver.code_key)
        stored = cache.load(key) if key else None
        artifact = Artifact.from_bytes(stored) if stored else None
        if artifact is None:
            artifact = self._build(job)
            if key:
                cache.save(key, artifact.to_bytes())
        tables = list(map(self._table, artifact.manifest.tables))
        keeps_setup = not isinstance(job.source, Lowered)
        return GpuProgram(self.pool, artifact, tables, keeps_setup=keeps_setup)

    def _build(self, job: Job) -> Artifact:
        from ren.backends.gpu.lowering import kernels_for

        kernels, manifest = kernels_for(job, self.driver.most_threads)
        progress("machine code")
        return Artifact(manifest, self.driver.translate(kernels))

    def _table(self, table: Table) -> DeviceMemory:
        """Programs share their tables."""
        if (memory := self._tables.get(table)) is None:
            memory = self._tables[table] = DeviceMemory.holding(self.pool, contents(table))
        return memory
