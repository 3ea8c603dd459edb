"""What `ren-opt` does, as functions: read IR, verify it, run passes on it, print it.

Whatever is wrong with the input is raised as a `RenError`.
"""

from ren.driver.context import register_dialect
from ren.driver.pass_manager import Instrumentation, run_pipeline
from ren.driver.pipeline import Pass
from ren.driver.text import parse, parse_file, print_ir
from ren.driver.verify import verify
from ren.passes.registry import register_pass
from ren.plugins import load_plugin

__all__ = [
    "Instrumentation",
    "Pass",
    "load_plugin",
    "parse",
    "parse_file",
    "print_ir",
    "register_dialect",
    "register_pass",
    "run_pipeline",
    "verify",
]
