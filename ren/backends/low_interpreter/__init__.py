"""Runs `low` on Python values, with every access to memory checked."""

from ren.backends.low_interpreter.interpreter import STEP_LIMIT, Interpreter, Trapped
from ren.backends.low_interpreter.memory import Memory

__all__ = ["STEP_LIMIT", "Interpreter", "Memory", "Trapped"]
