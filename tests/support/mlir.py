"""MLIR's own tools as judges. Each takes many inputs in one process."""

import re
import subprocess

from support.tools import require

_CUT = "// -----\n"


def mlir_opt(texts, *flags):
    """What `mlir-opt` prints for each text, or None where it refuses one."""
    command = [require("mlir-opt-19"), "--split-input-file", "--allow-unregistered-dialect"]
    done = subprocess.run(
        [*command, "--mlir-disable-threading", *flags],
        input=f"\n{_CUT}".join(texts),
        capture_output=True,
        text=True,
        timeout=120,
    )
    outputs = re.split(f"(?m)^{_CUT}", done.stdout)
    assert len(outputs) == len(texts), done.stderr[-3000:]
    return [output.strip() or None for output in outputs]


def mlir_run(text):
    """What `@main` prints, compiled by MLIR's own lowering."""
    lowering = ("scf-to-cf", "arith-to-llvm", "func-to-llvm", "cf-to-llvm")
    flags = [f"--convert-{each}" for each in lowering]
    (lowered,) = mlir_opt([text], "--arith-expand", *flags, "--reconcile-unrealized-casts")
    command = [require("mlir-cpu-runner-19"), "-O0", "--entry-point-result=void"]
    done = subprocess.run(command, input=lowered, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout
