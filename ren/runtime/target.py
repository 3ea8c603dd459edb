"""The machine that code is compiled for."""

from __future__ import annotations

import os
import re
import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from threading import RLock
from typing import Any

from ren.errors import RenError, did_you_mean
from ren.runtime.x86_cpus import X86_CPUS, lost_with
from ren.support.forks import fork_safe

_redirecting = fork_safe(RLock())


@cache
def llvm() -> Any:
    """`llvmlite.binding`, which is slow to import, with every target ready."""
    from llvmlite import binding

    fork_safe(binding.ffi.lib._lock._lock)  # Every call into LLVM holds it.
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding


@dataclass(frozen=True)
class Target:
    """Make one with `host`, `default` or `named`, which check what they are given."""

    triple: str
    cpu: str
    features: str = ""
    """Changes to the CPU's own, as LLVM writes them: `+avx2,-fma`."""

    @staticmethod
    @cache
    def host() -> Target:
        binding = llvm()
        try:
            features = binding.get_host_cpu_features().flatten()
        except RuntimeError:  # Some systems do not tell.
            features = ""
        return Target(binding.get_process_triple(), binding.get_host_cpu_name(), features)

    @staticmethod
    def default() -> Target:
        """The host, or the CPU that `REN_CPU` names."""
        return Target.named(os.environ.get("REN_CPU") or None)

    @staticmethod
    @cache
    def named(cpu: str | None = None, triple: str | None = None, features: str = "") -> Target:
        """Without a CPU, the host's or, for another architecture, the baseline."""
        host = Target.host()
        if features and not re.fullmatch(r"[+-][\w.-]+(,[+-][\w.-]+)*", features):
            raise RenError(f"CPU features are written like +avx2,-fma, not '{features}'")
        if cpu == "native" or (cpu is None and triple is None):
            merged = ",".join(filter(None, (host.features, features)))
            target = Target(triple or host.triple, host.cpu, merged)
            if target.architecture != host.architecture:
                raise RenError(f"the native CPU, {host.cpu}, cannot run code for {triple}")
            return target
        target = Target(triple or host.triple, cpu or "", features)
        if not cpu:
            baseline = {"x86_64": "x86-64", "aarch64": "generic"}.get(target.architecture, "")
            target = Target(target.triple, baseline, features)
        target._check_known()
        return target

    @property
    def architecture(self) -> str:
        name = self.triple.partition("-")[0]
        return {"amd64": "x86_64", "arm64": "aarch64"}.get(name, name)

    @cached_property
    def enabled_features(self) -> frozenset[str]:
        """Those known to be there. Outside x86-64, only those that `features` lists."""
        enabled = set(X86_CPUS.get(self.cpu, ()) if self.architecture == "x86_64" else ())
        for change in filter(None, self.features.split(",")):
            if change[0] == "+":
                enabled.add(change[1:])
            else:
                enabled -= lost_with(change[1:])
        return frozenset(enabled)

    @property
    def vector_bits(self) -> int:
        """Of a register that holds integers or floats. 64 where we know of no vectors."""
        if self.architecture == "x86_64":
            has = self.enabled_features
            return 512 if {"avx512f", "avx512dq"} <= has else 256 if "avx2" in has else 128
        return 128 if self.architecture == "aarch64" else 64

    @property
    def vector_registers(self) -> int:
        return 32 if self.architecture == "aarch64" or self.vector_bits == 512 else 16

    @property
    def has_fma(self) -> bool:
        """Without it `fma` is still exact, but a call into the C library."""
        return self.architecture == "aarch64" or "fma" in self.enabled_features

    @property
    def has_ifma(self) -> bool:
        """AVX-512's products of 52 bits. Without them `madd52lo` and `madd52hi` are slow."""
        return self.vector_bits == 512 and {"avx512ifma", "avx512vl"} <= self.enabled_features

    def check_runs_here(self) -> None:
        """Raise `RenError` unless this process can execute code compiled for the target."""
        host = Target.host()
        if self == host:
            return
        if self.architecture != host.architecture:
            raise RenError(f"code for {self.triple} cannot run on this machine, {host.triple}")
        if missing := sorted(self.enabled_features - host.enabled_features):
            raise RenError(
                f"code for {self.cpu} cannot run on this CPU, {host.cpu}, "
                f"which lacks {', '.join(missing)}"
            )
        if self.architecture != "x86_64" and self.cpu not in ("", "generic", host.cpu):
            raise RenError(f"cannot tell whether code for {self.cpu} runs on this {host.cpu}")

    def check_little_endian(self) -> None:
        if str(self.machine().target_data).startswith("E"):
            raise RenError(f"{self.triple} is big-endian, and ring programs need little-endian")

    def machine(self) -> Any:
        """An llvmlite `TargetMachine`, for position-independent code."""
        try:
            architecture = llvm().Target.from_triple(self.triple)
        except RuntimeError:
            raise RenError(f"unknown target triple '{self.triple}'") from None
        return architecture.create_target_machine(
            cpu=self.cpu, features=self.features, opt=2, reloc="pic", codemodel="small"
        )

    def _check_known(self) -> None:
        is_x86 = self.architecture == "x86_64"
        if is_x86 and self.cpu not in X86_CPUS and self.cpu != Target.host().cpu:
            raise RenError(f"unknown x86-64 CPU '{self.cpu}'{did_you_mean(self.cpu, X86_CPUS)}")
        if not re.fullmatch(r"[\w.-]*", self.cpu) or self.cpu == "help":
            raise RenError(f"unknown CPU '{self.cpu}' for {self.triple}")
        if is_x86 and not self.features:
            return
        unknown = re.search(r"'(.*)' is not a recognized (processor|feature)", self._warnings())
        if unknown:
            what = "CPU" if unknown[2] == "processor" else "CPU feature"
            raise RenError(f"unknown {what} '{unknown[1]}' for {self.triple}")

    def _warnings(self) -> str:
        """LLVM says that it does not know a name only on standard error."""
        with _redirecting, tempfile.TemporaryFile() as log:
            saved = os.dup(2)
            os.dup2(log.fileno(), 2)
            try:
                self.machine()
            finally:
                os.dup2(saved, 2)
                os.close(saved)
            log.seek(0)
            return log.read().decode(errors="replace")
