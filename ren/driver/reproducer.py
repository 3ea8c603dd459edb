"""Reproducer files: some IR, and after it the pipeline to run on it, in MLIR's format."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ren.errors import RenError

_METADATA_START = re.compile(r"^[ \t]*\{-#", re.MULTILINE)
_PIPELINE = re.compile(r'\bmlir_reproducer\s*:\s*\{.*?\bpipeline\s*:\s*"((?:\\.|[^"\\])*)"', re.S)
_MLIR_CANONICALIZE_DEFAULTS = re.compile(
    r"(?<=\bcanonicalize)\{\s*max-iterations=10 max-num-rewrites=-1 region-simplify=\w+ "
    r"test-convergence=false top-down=true\}"
)
"""mlir-opt writes these out even if nobody chose them. Our pass has no such options."""


@dataclass(frozen=True)
class Reproducer:
    ir: str
    pipeline: str
    verify_each: bool

    @staticmethod
    def read(text: str) -> Reproducer:
        ir = without_metadata(text)
        metadata = text[len(ir) :]
        found = _PIPELINE.search(metadata)
        if found is None:
            raise RenError("the input is not a reproducer: it has no 'mlir_reproducer' pipeline")
        pipeline = re.sub(r"\\([0-9A-Fa-f]{2}|.)", _unescaped, found[1])
        pipeline = _MLIR_CANONICALIZE_DEFAULTS.sub("", pipeline)
        return Reproducer(ir, pipeline, not re.search(r"\bverify_each\s*:\s*false", metadata))

    def __str__(self) -> str:
        pipeline = self.pipeline.replace("\\", "\\\\").replace('"', "\\22")
        ir = self.ir if "dialect_resources" in self.ir else without_metadata(self.ir)
        return (
            f"{ir.rstrip()}\n\n"
            "{-#\n"
            "  external_resources: {\n"
            "    mlir_reproducer: {\n"
            f'      pipeline: "{pipeline}",\n'
            "      disable_threading: false,\n"
            f"      verify_each: {str(self.verify_each).lower()}\n"
            "    }\n"
            "  }\n"
            "#-}\n"
        )


def without_metadata(text: str) -> str:
    start = _METADATA_START.search(text) if "{-#" in text else None
    return text[: start.start()] if start else text


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 16)) if len(code) == 2 else {"n": "\n", "t": "\t"}.get(code, code)
